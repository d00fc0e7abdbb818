import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from findling.client import IndexReport, InputError, NotFoundError, StoreError, open_library
from findling.library.collections import keeper, stacks
from findling.library.collections.records import Shard
from findling.pipeline.indexing import index
from tests.collections.album import TIN, make_album, numbers_of, picture
from tests.pictures import flat, save


def shard_files():
    return set(Path(os.environ["FINDLING_STORE"]).glob("blobs/collections/*/shards/*"))


def test_a_second_run_does_only_what_has_changed(home, library, photos, digests, tmp_path):
    album = make_album(tmp_path, range(6))
    assert photos.index(album) == IndexReport(encoded=6)
    assert photos.index(album) == IndexReport(unchanged=6)
    before = (album / "0.jpg").stat()
    save(album / "0.jpg", picture(17), quality=92)
    os.utime(album / "0.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    (album / "3.jpg").unlink()
    (album / "4.jpg").touch()
    make_album(album / "more", [29])
    assert photos.index(album) == IndexReport(encoded=2, recognised=1, unchanged=3, forgotten=1)
    assert digests.total() == 8
    assert numbers_of(photos.search(TIN)) == [0, 29]
    assert [(one.name, one.pictures) for one in library.collections()] == [("photos", 6)]
    photos.remove()
    assert (library.collections(), shard_files()) == ([], set())


def test_a_folder_that_moved_is_not_encoded_again(photos, digests, tmp_path):
    photos.index(make_album(tmp_path / "old", range(4)))
    (tmp_path / "old").rename(tmp_path / "new")
    assert photos.index(tmp_path / "new") == IndexReport(recognised=4)
    assert digests.total() == 4
    assert photos.paths() == [str(tmp_path / "new" / f"{number}.jpg") for number in range(4)]


def test_names_that_were_swapped_are_not_encoded_again(photos, digests, tmp_path):
    photos.index(album := make_album(tmp_path, [2, 3]))
    for old, new in ("2", "x"), ("3", "2"), ("x", "3"):
        (album / f"{old}.jpg").rename(album / f"{new}.jpg")
    assert photos.index(album) == IndexReport(recognised=2)
    assert numbers_of(photos.search(TIN)) == [2]


@pytest.mark.parametrize("left", ["nothing", "mount point", "link"])
def test_a_folder_that_is_unmounted_is_kept(photos, tmp_path, left):
    root = disk = make_album(tmp_path / "disk", range(4))
    if left == "link":
        root = make_album(tmp_path / "home", [4])
        (root / "disk").symlink_to(disk)
    photos.index(root)
    disk.rename(tmp_path / "elsewhere")
    if left == "mount point":
        disk.mkdir()
    report = photos.index(root)
    assert (report.away, report.forgotten, report.failed) == (4, 0, ())
    hits = photos.search(TIN)
    assert (len(hits), numbers_of(hits.unverified)) == (0, [0, 1, 2, 3])
    shutil.copy(tmp_path / "elsewhere/1.jpg", save(tmp_path / "desk/9.png", flat()).parent)
    photos.index(tmp_path / "desk")
    assert photos.forget(root) == 4 + (left == "link")  # One copy elsewhere is no move.


def test_a_subfolder_that_was_deleted_is_forgotten(photos, tmp_path):
    make_album(tmp_path / "a", [0])
    photos.index([make_album(tmp_path / "a/b", [1, 2]), make_album(tmp_path / "ab", [3]), tmp_path / "a"])
    shutil.rmtree(tmp_path / "a/b")
    assert photos.index(tmp_path / "a") == IndexReport(unchanged=1, forgotten=2)
    assert len(photos.paths()) == 2


def test_broken_and_odd_files_cost_no_others(photos, tmp_path):
    album = make_album(tmp_path, [2, 3])
    photos.index(album)
    (album / "2.jpg").write_bytes((album / "2.jpg").read_bytes()[:500])
    os.mkfifo(album / "pipe.jpg")
    save(album / "4.png", flat(size=(1, 1)))
    save(album / "5.png", flat(size=(3000, 2)))
    shutil.copy(album / "3.jpg", odd := album / os.fsdecode(b"6.\xff%_.jpg"))
    report = photos.index([album, album / "absent"])
    assert sorted(Path(failure.example).name for failure in report.failed) == ["2.jpg", "absent", "pipe.jpg"]
    assert all(failure.reason.startswith(failure.example) for failure in report.failed)
    assert [hit.image for hit in photos.search(TIN)] == [str(album / "3.jpg"), str(odd)]
    assert len(photos.paths()) == 4


def test_nothing_to_index_makes_no_collection(library, photos, tmp_path):
    with pytest.raises(InputError, match="no pictures"):
        photos.index(tmp_path)
    with pytest.raises(NotFoundError, match="no collection named 'photos'"):
        photos.search(TIN)
    assert library.collections() == []


def test_it_resumes_and_can_be_searched_meanwhile(photos, digests, tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "COMMIT_PERIOD", -1)
    album, found = make_album(tmp_path, [3, 4, 6, 7, 8, 9]), []

    def interrupt(done, total):
        if done == 4:
            found.extend(photos.search(TIN))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        photos.index(album, on_progress=interrupt)
    assert numbers_of(found) == [3]
    assert photos.index(album) == IndexReport(encoded=2, unchanged=4)
    assert len(shard_files()) < 6


def test_adding_leaves_the_large_shards_alone_and_deleting_frees_space(library, photos, tmp_path):
    photos.index(album := make_album(tmp_path, range(20)))
    first, size = shard_files(), library.collections()[0].index_bytes
    assert size < 20 * 20_000
    photos.index(make_album(album, [20]))
    assert first < shard_files()
    for number in range(4, 21):
        (album / f"{number}.jpg").unlink()
    photos.index(album)
    assert library.collections()[0].index_bytes < size / 4
    assert numbers_of(photos.search(TIN)) == [3]


def test_two_commands_may_index_at_once(home, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "COMMIT_PERIOD", -1)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(photos.index, 2 * [make_album(tmp_path, range(10))]))
    assert (len(photos.paths()), numbers_of(photos.search(TIN))) == (10, [3])


@pytest.mark.parametrize("fault", ["damage", "upgrade"])
def test_a_faulty_index_is_refused_and_then_mended(photos, digests, tmp_path, monkeypatch, fault):
    photos.index(album := make_album(tmp_path, [2, 3]))
    if fault == "damage":
        shard_files().pop().write_bytes(b"rubbish")
    else:
        monkeypatch.setattr(index, "VERSION", "next")
    with open_library() as library:
        with pytest.raises(StoreError, match="run `findling index`"):
            library.collection("photos").search(TIN)
        assert library.collection("photos").index(album) == IndexReport(encoded=2)
        assert numbers_of(library.collection("photos").search(TIN)) == [3]


@given(st.lists(st.integers(10_000, 3 * stacks.FULL), max_size=40))
def test_merging_ends_with_few_small_shards(sizes):
    listed = {str(number): Shard(str(number), "", 1, size) for number, size in enumerate(sizes)}
    while keys := stacks.next_merge(list(listed.values()), dict.fromkeys(listed, 1)):
        merged = [listed.pop(key).bytes for key in keys]
        assert max(merged) < min(stacks.FULL, stacks.FAN_IN * min(merged) + 1)
        listed[keys[0]] = Shard(keys[0], "", 1, sum(merged))
    assert sum(shard.bytes < stacks.FULL for shard in listed.values()) <= 6 * (stacks.FAN_IN - 1)
