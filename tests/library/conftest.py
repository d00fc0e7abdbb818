import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine

from findling.client import open_library
from findling.library.store import Store
from findling.pipeline.operators import Operator
from findling.pipeline.recogniser import Recogniser
from tests.library import toys
from tests.servers import PostgreSQL


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def home(request, monkeypatch):
    """The folder of the store that the environment names, with its records in each kind of database."""
    if request.param == "postgresql":
        url = request.getfixturevalue("postgresql").url
        with create_engine(url, poolclass=NullPool).begin() as connection:  # Far quicker than a new database.
            connection.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        monkeypatch.setenv("FINDLING_DATABASE", url)
    return Path(os.environ["FINDLING_STORE"])


@pytest.fixture
def work(monkeypatch):
    """Loads the toy stages, and counts the views "enrolled" and the models "compiled"."""
    enrol = Recogniser.enrol

    def counted(self, view, context):
        toys.work.update(["enrolled"])
        return enrol(self, view, context)

    monkeypatch.setattr(Operator, "load", toys.load)
    monkeypatch.setattr(Recogniser, "enrol", counted)
    toys.work.clear()
    return toys.work


@pytest.fixture
def library(home, work):
    with open_library(route=toys.ROUTE) as library:
        yield library


@pytest.fixture(params=["local", "remote"])
def either(request, work):
    """A library of the toy stages: on this machine, and behind a gateway."""
    from tests.gateway.conftest import gateway_on_threads

    with ExitStack() as stack:
        where = {"route": toys.ROUTE}
        if request.param == "remote":
            where = {"server": stack.enter_context(gateway_on_threads())}
        yield stack.enter_context(open_library(**where))


@pytest.fixture
def folder_of_blobs():
    return Path(os.environ["FINDLING_STORE"], "blobs")


@pytest.fixture
def store(home):
    store = Store.open()
    yield store
    store.database.close()
