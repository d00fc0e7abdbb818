"""The store's records, in SQLite or PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Connection, create_engine, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from findling.library.disk import FULL, READ_ONLY
from findling.library.reports import StoreDownError, StoreError
from findling.library.schema import REVISION
from findling.shared.errors import InputError

LOCK_WAIT = 120  # Seconds that SQLite waits for another command's transaction.
CONNECT_WAIT = 10

# What takes the store's lock until the end of the transaction. The number is arbitrary.
_LOCKS = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "SELECT pg_advisory_xact_lock(7381504227)"}
# Failures that waiting does not cure, by SQLite's name or PostgreSQL's code.
_REFUSALS = {
    "SQLITE_FULL": FULL,
    "53100": FULL,
    "SQLITE_READONLY": READ_ONLY,
    "25006": READ_ONLY,
    "SQLITE_IOERR_WRITE": "the disk takes no more: it may be full, or failing",
    "SQLITE_CANTOPEN": "it cannot be opened: its folder is read-only, full or missing",
    "SQLITE_CORRUPT": "the database is damaged; put back a copy of it",
}
_migrating = threading.Lock()  # Alembic keeps its context in globals.


class Database:
    """A database whose tables are brought up to date as it is opened."""

    def __init__(self, url: str | URL) -> None:
        url = _checked(url)
        self._lock = _LOCKS[url.get_backend_name()]
        if url.get_backend_name() == "sqlite":
            self._name, options = url.database, {"timeout": LOCK_WAIT}
        else:
            self._name, options = (
                url.set(query={}).render_as_string(hide_password=True),
                {"connect_timeout": CONNECT_WAIT},
            )
        try:
            self._engine = create_engine(url, connect_args=options, pool_pre_ping=True, pool_timeout=None)
        except (ImportError, ArgumentError) as error:
            raise StoreError(f"{self._name}: {error}; install findling[postgresql]") from error
        self._migrate()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            code = (
                getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", None) or ""
            )
            if refusal := next((text for start, text in _REFUSALS.items() if code.startswith(start)), None):
                raise StoreError(f"{self._name}: {refusal}") from error
            cause = str(error.orig).partition("\n")[0]
            kind = StoreDownError if isinstance(error, OperationalError) else StoreError
            raise kind(f"{self._name}: {cause}") from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction in which FOR UPDATE holds. SQLite cannot lock rows, so there it locks them all."""
        with self.locked() if self._engine.name == "sqlite" else self.transaction() as connection:
            yield connection

    @contextmanager
    def locked(self) -> Iterator[Connection]:
        """A transaction that no other locked one overlaps, in any process. It dies with its process."""
        with self.transaction() as connection:
            connection.exec_driver_sql(self._lock)
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        with self.transaction() as connection:
            if self._is_current(connection):
                return
            is_old = inspect(connection).has_table("alembic_version")
        from findling.library.migrations import upgrade

        try:
            with _migrating, self.locked() as connection:
                if not self._is_current(connection):
                    upgrade(connection)
        except StoreError as error:
            if not is_old:
                raise
            raise type(error)(
                f"this store is from an older Findling, and cannot be upgraded: {error}"
            ) from error

    def _is_current(self, connection: Connection) -> bool:
        if not inspect(connection).has_table("alembic_version"):
            return False
        revision: str = connection.scalar(text("SELECT version_num FROM alembic_version")) or ""
        if revision > REVISION:
            raise StoreError(
                f"{self._name}: this store is from a newer Findling (its format is {revision}, "
                f"and this one reads up to {REVISION}); upgrade Findling to use it"
            )
        return revision == REVISION


def _checked(given: str | URL) -> URL:
    try:
        url = make_url(given)
    except (ArgumentError, ValueError):
        raise InputError("the database must be a URL, such as postgresql://USER@HOST/NAME") from None
    if url.get_backend_name() not in _LOCKS:
        raise InputError(f"the database must be SQLite or PostgreSQL, not {url.get_backend_name()}")
    if url.get_backend_name() == "sqlite":
        if url.database in (None, "", ":memory:"):
            raise InputError("an SQLite database must be a file, such as sqlite:///findling.db")
    elif "@" in f"{url.host}{url.database}":  # The rest of a password, which messages would then show.
        raise InputError("in the database's URL, write an @ in the password as %40")
    # Before 2.1, SQLAlchemy's default driver is not the one that Findling installs.
    return url.set(drivername="postgresql+psycopg") if url.drivername == "postgresql" else url
