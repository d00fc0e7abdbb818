import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from findling.client import Example, InputError, StoreError, open_library
from findling.library import schema
from findling.library.backend.schema import metadata
from findling.library.catalogs import Catalogs
from findling.library.versions import Original, Version
from tests.library import toys


def test_the_migrations_make_the_schema(store):
    with store.database.transaction() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, metadata) == []


def test_a_store_from_a_newer_version_is_refused(store):
    with store.database.transaction() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match=r"from a newer Findling .* upgrade Findling"):
        open_library()


def test_a_change_that_loses_the_race_is_made_again(store):
    catalogs, seen = Catalogs(store.database), []
    mug, tin = (Original.read(Example(toys.tile(0), name)).entry for name in ("mug", "tin"))

    def add_tin(old):
        seen.append(old and list(old.objects))
        if old is None:
            catalogs.change("shop", lambda _: Version.of([mug]))
        return Version.of([*(old.entries.values() if old else ()), tin])

    catalogs.change("shop", add_tin)
    assert seen == [None, ["mug"]]
    assert list(catalogs.head("shop").objects) == ["mug", "tin"]


def test_the_environment_places_records_and_blobs(tmp_path, monkeypatch, work):
    monkeypatch.setenv("FINDLING_STORE", str(tmp_path / "unused"))
    monkeypatch.setenv("FINDLING_DATABASE", f"sqlite:///{tmp_path}/records.db")
    monkeypatch.setenv("FINDLING_BLOBS", str(tmp_path / "pool"))
    with open_library(route=toys.ROUTE) as library:
        library.add("shop", Example(toys.tile(0), "mug"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["pool", "records.db"]


def test_a_folder_that_is_named_holds_the_whole_store(tmp_path, monkeypatch, work):
    monkeypatch.setenv("FINDLING_BLOBS", str(tmp_path / "pool"))
    folder = tmp_path / "50% é?#[x]"
    with open_library(folder, route=toys.ROUTE) as library:
        library.add("shop", Example(toys.tile(0), "mug"))
    with open_library(folder.rename(tmp_path / "moved"), route=toys.ROUTE) as library:
        assert len(library.finder("shop").find(toys.shelf(0))) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["moved"]
    assert work == {"enrolled": 1, "compiled": 1}


def test_what_is_not_a_store_is_left_alone(tmp_path):
    file = tmp_path / "findling.db"
    file.write_text("These are my notes. " * 9)
    with pytest.raises(StoreError, match="it is not a folder"):
        open_library(file)
    with pytest.raises(StoreError, match=r"findling\.db: file is not a database"):
        open_library(tmp_path)
    assert file.read_text() == "These are my notes. " * 9


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("DATABASE", "hunter2", "must be a URL"),
        ("DATABASE", "mysql://me:hunter2@/shop", "SQLite or PostgreSQL, not mysql"),
        ("DATABASE", "postgresql://me:hunter2@/shop?host={folder}&password=hunter2", "me:\\*\\*\\*@/shop"),
        ("DATABASE", "postgresql://me:x@hunter2@/shop?host={folder}", "as %40"),
        ("DATABASE", "postgresql://me:x@/hunter2@/shop?host={folder}", "as %40"),
        ("DATABASE", "sqlite://", "must be a file"),
        ("BLOBS", "ftp://me:hunter2@/blobs", "a folder, or a URL such as s3://"),
    ],
)
def test_a_wrong_setting_gets_one_line_with_no_secret(tmp_path, monkeypatch, name, value, message):
    monkeypatch.setenv(f"FINDLING_{name}", value.format(folder=tmp_path))
    with pytest.raises((InputError, StoreError), match=message) as raised:
        open_library()
    assert "hunter2" not in str(raised.value)
    assert "\n" not in str(raised.value)
