import os
from pathlib import Path

import pytest
from sqlalchemy import create_engine

from findling.client import open_library
from findling.library.store import Store
from findling.pipeline.operators import Operator
from findling.pipeline.recogniser import Recogniser
from tests.library import toys
from tests.servers import PostgreSQL


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        engine = create_engine(server.url, isolation_level="AUTOCOMMIT")
        with engine.connect() as connection:  # Else it takes long to write every test's database at the end.
            connection.exec_driver_sql("ALTER SYSTEM SET fsync = off")
            connection.exec_driver_sql("SELECT pg_reload_conf()")
        engine.dispose()
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def home(request, monkeypatch):
    """The folder of the store that the environment names, with its records in each kind of database."""
    if request.param == "postgresql":
        monkeypatch.setenv("FINDLING_DATABASE", request.getfixturevalue("postgresql").new_database())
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


@pytest.fixture
def store(home):
    store = Store.open()
    yield store
    store.database.close()
