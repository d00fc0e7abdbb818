import pytest
import sqlalchemy

from tests import tools
from tests.servers import PostgreSQL


def test_the_database_keeps_its_rows_across_a_restart():
    with PostgreSQL() as server:
        engine = sqlalchemy.create_engine(server.new_database(), poolclass=sqlalchemy.NullPool)
        with engine.begin() as connection:
            connection.exec_driver_sql("CREATE TABLE kept AS SELECT 7 AS number")
        server.restart()
        with engine.connect() as connection:
            assert connection.exec_driver_sql("SELECT number FROM kept").all() == [(7,)]


def test_a_missing_program_fails_the_test_and_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(tools, "search_path", lambda: str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="the tests need initdb"), PostgreSQL():
        pass
    with pytest.raises(SystemExit, match="Could not install rabbitmq-server, postgresql, seaweedfs"):
        tools.main()
