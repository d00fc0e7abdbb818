import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest
from sqlalchemy import create_engine

from findling.client import open_library
from findling.library.store import Store
from findling.pipeline.operators import Operator
from findling.pipeline.recogniser import Recogniser
from tests.library import toys


@pytest.fixture(scope="session")
def postgresql():
    """A server of our own, as the URL that a database's name completes."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=findling", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-k {folder} -c listen_addresses= -c fsync=off")
        yield lambda name: f"postgresql+psycopg://findling@/{name}?host={folder}"
        run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture(params=["sqlite", "postgresql"])
def home(request, monkeypatch):
    """The folder of the store that the environment names, with its records in each kind of database."""
    if request.param == "postgresql":
        url, name = request.getfixturevalue("postgresql"), f"store_{uuid.uuid4().hex}"
        engine = create_engine(url("postgres"), isolation_level="AUTOCOMMIT")
        with engine.connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {name}")
        engine.dispose()
        monkeypatch.setenv("FINDLING_DATABASE", url(name))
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
