"""A disk that is full or read-only gives one clear line, and leaves the catalog as it was."""

import errno
import os
import resource
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import Engine, event

from findling.client import Example, FindlingError, StoreError, UnavailableError, open_library
from findling.library.blobs import Blobs
from findling.library.disk import RESERVE
from findling.shared.model import Model
from tests.library import toys
from tests.library.toys import shelf, tile

NOBODY = 65534
MUG, TIN = Example(tile(0), "mug", "front"), Example(tile(1), "tin", "front")


def noise(seed, side):
    return Example(np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8), f"noise {seed}")


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def assert_as_before(library, work):
    work.clear()
    assert library.catalogs() == [("shop", 1, 1, 1)]
    assert library.finder("shop").find(shelf(0, 1)).objects.tolist() == ["mug"]
    assert not work


@contextmanager
def no_file_over(size):
    """The kernel refuses the write, even for root."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def read_only(*paths):
    """Root may write anywhere, so it becomes somebody else meanwhile."""
    user, modes = (
        os.geteuid(),
        {one: one.stat().st_mode for path in paths for one in (path, *path.rglob("*"))},
    )
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)
        for path, mode in modes.items():
            path.chmod(mode)


@pytest.fixture
def public(work):
    """A store with one object, in a folder that any user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        with open_library(folder, route=toys.ROUTE) as library:
            library.add("shop", MUG)
            library.finder("shop")
            library.export_catalog("shop", Path(folder, "shop.findling"))
        yield Path(folder)


@pytest.mark.parametrize(
    "examples", [[noise(0, 340)], [noise(seed, 200) for seed in range(3)]], ids=["a view", "the model"]
)
def test_a_blob_that_does_not_fit_changes_nothing(either, work, folder_of_blobs, examples):
    either.add("shop", MUG)
    before = contents(folder_of_blobs)
    with no_file_over(300_000), pytest.raises(FindlingError, match="the disk takes no file this large"):
        either.add("shop", examples)
    assert contents(folder_of_blobs) == before
    assert_as_before(either, work)


def test_a_database_that_cannot_be_written_changes_nothing(either, work):
    either.add("shop", MUG)
    with no_file_over(0), pytest.raises(FindlingError, match="it may be full") as raised:
        either.add("shop", TIN)
    assert not isinstance(raised.value, UnavailableError)  # Clients would wait for it to come back.
    assert_as_before(either, work)
    assert len(either.add("shop", TIN).added) == 1


def test_a_full_database_says_so(public, work):
    def cap(connection, _):
        connection.execute("PRAGMA max_page_count = 1")

    event.listen(Engine, "connect", cap)
    try:
        with open_library(public, route=toys.ROUTE) as library:
            with pytest.raises(StoreError, match=r"findling\.db: the disk is full"):
                library.add("shop", [Example(tile(seed), f"tin {seed}") for seed in range(60)])
            assert_as_before(library, work)
    finally:
        event.remove(Engine, "connect", cap)


def test_blobs_leave_the_last_of_the_disk_to_the_database(either, work, monkeypatch):
    either.add("shop", MUG)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: (10**12, 0, RESERVE))
    with pytest.raises(FindlingError, match="blobs: the disk is full"):
        either.add("shop", TIN)
    assert_as_before(either, work)
    either.remove("shop")
    assert either.catalogs() == []


def test_a_read_only_store_is_searched_and_exported_but_not_changed(public, work):
    before = contents(public)
    with read_only(public), open_library(public, route=toys.ROUTE) as library:
        assert_as_before(library, work)
        with tempfile.TemporaryDirectory() as elsewhere:
            library.export_catalog("shop", copy := Path(elsewhere, "copy"))
            assert copy.read_bytes() == before[public / "shop.findling"]
        for change in (lambda: library.add("shop", TIN), lambda: library.remove("shop")):
            with pytest.raises(StoreError, match="read-only"):
                change()
    assert contents(public) == before


def test_read_only_blobs_are_named(public, work):
    for path in public, public / "findling.db":
        path.chmod(0o777)
    with read_only(public / "blobs"), open_library(public, route=toys.ROUTE) as library:
        with pytest.raises(StoreError, match="blobs: this place is read-only"):
            library.add("shop", TIN)
        assert_as_before(library, work)


def test_a_read_only_store_of_an_older_format_says_what_it_needs(public):
    shutil.unpack_archive(Path(__file__).parent / "stores/0001.zip", public)
    with read_only(public), pytest.raises(StoreError, match=r"from an older Findling.*read-only"):
        open_library(public)


def test_a_damaged_database_is_named_and_left_alone(public):
    (file := public / "findling.db").write_bytes(file.read_bytes()[:5000])
    before = contents(public)
    with pytest.raises(StoreError, match="the database is damaged"):
        open_library(public)
    assert contents(public) == before


def test_views_whose_pictures_are_lost_can_be_removed_one_by_one(either, folder_of_blobs):
    either.add("shop", [MUG, TIN])
    shutil.rmtree(folder_of_blobs)
    with pytest.raises(FindlingError, match=r"picture of \w+/front is missing or damaged"):
        either.finder("shop")
    either.remove("shop", "mug")
    either.add("shop", TIN)
    assert either.finder("shop").find(shelf(0, 1)).objects.tolist() == ["tin"]


def test_a_picture_is_on_the_disk_before_the_catalog_names_it(public, monkeypatch):
    flushed, fsync = {}, os.fsync
    with open_library(public, route=toys.ROUTE) as library:

        def noting(descriptor):
            flushed[os.fstat(descriptor).st_ino] = library.catalogs()[0].views
            fsync(descriptor)

        monkeypatch.setattr(os, "fsync", noting)
        before = set(public.glob("blobs/files/*"))
        library.add("shop", TIN)
    (file,) = set(public.glob("blobs/files/*")) - before
    assert flushed == {file.stat().st_ino: 1, file.parent.stat().st_ino: 1}


def test_a_model_in_use_holds_up_no_change_and_is_deleted_later(public, monkeypatch):
    """As on Windows, which deletes no file that is mapped."""
    delete, earlier = Blobs.delete, set(public.glob("blobs/models/*"))

    def sparing_models(blobs, keys):
        if any(key.startswith("models/") for key in keys):
            raise StoreError("access is denied")
        delete(blobs, keys)

    with open_library(public, route=toys.ROUTE) as library:
        with monkeypatch.context() as patch:
            patch.setattr(Blobs, "delete", sparing_models)
            library.add("shop", TIN)
            library.remove("shop", MUG.object)
            assert library.finder("shop").objects == (TIN.object,)
            assert len(list(public.glob("blobs/files/*"))) == 1
        assert earlier < set(public.glob("blobs/models/*"))
        library.remove("shop")
    assert earlier
    assert not list(public.glob("blobs/models/*"))


def test_a_model_that_another_command_wrote_first_need_not_be_replaced(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "access is denied")

    blobs, model = Blobs(tmp_path), Model({"a": np.arange(3)})
    blobs.put_model("models/mapped", model)
    monkeypatch.setattr(Path, "replace", refuse)
    blobs.put_model("models/mapped", model)
    with pytest.raises(StoreError):
        blobs.put_model("models/new", model)
