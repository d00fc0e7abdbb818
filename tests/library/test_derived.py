"""Derived data is rebuilt when it must be, and blobs last as long as they are needed."""

import os
from collections import Counter
from datetime import timedelta

import pytest

from findling.client import Example, NotFoundError, StoreError, open_library
from findling.library.curator import Curator
from findling.library.versions import Original
from findling.pipeline.routes import Step
from findling.shared.context import Context
from findling.shared.model import Model
from findling.shared.products import Scene
from tests.library import toys
from tests.library.toys import shelf, tile

PAIR = [Example(tile(0), "mug"), Example(tile(1), "tin")]


def blobs(home):
    return Counter(path.parent.name for path in home.glob("blobs/*/*"))


def found(route=toys.ROUTE):
    with open_library(route=route) as library:
        return library.finder("shop").find(shelf(0, 1)).objects.tolist()


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) * 3 // 4] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    "harm", [os.remove, flip_a_bit, lambda path: os.truncate(path, 0), lambda path: os.truncate(path, 9)]
)
def test_lost_or_damaged_derived_data_is_rebuilt(library, home, work, harm):
    library.add("shop", PAIR)
    for path in [*home.glob("blobs/models/*"), *home.glob("blobs/enrolled/*")]:
        harm(path)
    assert found() == found() == ["mug", "tin"]
    assert work == {"enrolled": 4, "compiled": 2}


def test_a_damaged_picture_is_named_and_adding_it_again_mends_it(library, home):
    library.add("shop", Example(tile(0), "mug", "front"))
    for path in home.glob("blobs/*/*"):
        flip_a_bit(path)
    with pytest.raises(StoreError, match="picture of mug/front is missing or damaged"):
        library.finder("shop")
    library.add("shop", Example(tile(0), "mug", "front"))
    for path in [*home.glob("blobs/models/*"), *home.glob("blobs/enrolled/*")]:
        path.unlink()
    assert found() == ["mug"]


@pytest.mark.parametrize(("stage", "enrolled"), [(toys.Encoder, 4), (toys.Matcher, 2)])
def test_an_upgrade_replaces_only_what_it_makes_stale(library, home, work, monkeypatch, stage, enrolled):
    library.add("shop", PAIR)
    monkeypatch.setattr(stage, "version", "2")
    assert found() == found() == ["mug", "tin"]
    assert work == {"enrolled": enrolled, "compiled": 2}
    assert blobs(home) == {"files": 2, "enrolled": 2, "models": 2}


def test_two_routes_keep_their_own_models(library, work):
    library.add("shop", PAIR)
    blind = (toys.ROUTE[0], Step("matching", "toy", {"tolerance": -1}), toys.ROUTE[2])
    assert [found(blind), found(), found(blind)] == [[], ["mug", "tin"], []]
    assert work == {"enrolled": 2, "compiled": 2}


def test_blobs_go_with_their_last_use(library, home):
    for example in PAIR:
        library.add("shop", example)
    assert blobs(home) == {"files": 2, "enrolled": 2, "models": 2}
    library.remove("shop", "mug")
    assert blobs(home) == {"files": 1, "enrolled": 1, "models": 2}
    library.remove("shop")
    assert blobs(home) == {}


def test_a_pinned_version_outlives_its_catalog(library, store, home):
    library.add("shop", PAIR)
    curator = Curator(store, toys.ROUTE)
    key = curator.catalogs.pin("shop", "job").key
    library.remove("shop")
    for path in [*home.glob("blobs/models/*"), *home.glob("blobs/enrolled/*")]:
        path.unlink()
    models = curator.derived.models(curator.catalogs.pinned(key), "job", Context())
    assert len(curator.derived.recogniser.detect(Scene(shelf(0, 1)), models, Context())) == 2
    store.release("job")
    store.sweep()
    assert blobs(home) == {}
    with pytest.raises(NotFoundError, match="no longer kept"):
        curator.catalogs.pinned(key)


def test_the_hold_of_a_dead_command_expires(library, store, home):
    library.add("shop", PAIR)
    Curator(store, toys.ROUTE).catalogs.pin("shop", "killed", timedelta(seconds=-1))
    library.remove("shop")
    assert blobs(home) == {}


def test_an_upload_that_finds_its_blobs_present_keeps_them(library, store, home):
    library.add("shop", PAIR)
    Curator(store, toys.ROUTE).derived.admit([Original.read(PAIR[0])], "upload")
    library.remove("shop")
    assert blobs(home) == {"files": 1, "enrolled": 1}


def test_only_old_unfinished_writes_are_deleted(store, home):
    store.blobs.put("models/kept", b"whole")
    for name in ("old#1", "new#1"):
        (home / "blobs/models" / name).write_bytes(b"half")
    for name in ("old#1", "kept"):
        os.utime(home / "blobs/models" / name, (0, 0))
    store.sweep()
    assert sorted(path.name for path in home.glob("blobs/models/*")) == ["kept", "new#1"]


def test_a_learner_is_given_only_the_points_that_it_reads(library, monkeypatch):
    given = {}

    def compile(self, views, context):
        given.update((one.view.object, len(one.features)) for one in views)
        return Model({})

    monkeypatch.setattr(toys.Matcher, "compile", compile)
    monkeypatch.setattr(toys.Matcher, "points_read", lambda self, views: 2 - views, raising=False)
    library.add("shop", [*PAIR, Example(tile(2), "tin")])
    assert given == {"mug": 1, "tin": 0}
