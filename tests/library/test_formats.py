"""Stores that earlier versions wrote open whole. `stores/make.py` says what each holds."""

import shutil
from pathlib import Path

import pytest

from findling.client import open_library
from findling.library.catalogs import Catalogs
from findling.library.store import Store
from findling.pipeline.archive import unpack_record
from tests.library.stores.make import SOAP, TEA, TIN, examples
from tests.pictures import background, paste

STORES = sorted(Path(__file__).with_name("stores").glob("*.zip"))


@pytest.fixture(params=STORES, ids=lambda file: file.stem)
def old(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_its_objects_are_found(old):
    scene = background(0, (320, 120))
    for place, object in enumerate([TEA, SOAP, TIN]):
        scene = paste(scene, object, (60 + 100 * place, 60))
    with open_library(old) as library:
        assert [(one.name, one.objects) for one in library.catalogs() if one.name != "later"] == [
            ("empty", 0),
            ("shop", 3),
        ]
        found = sorted(library.finder("shop").find(scene), key=lambda one: one.center)
    assert [(one.object, one.view) for one in found] == [(one.object, one.view) for one in examples()]


def test_its_calibration_is_kept(old):
    store = Store.open(old)
    (hash,) = Catalogs(store.database).head("shop").outcomes.values()
    store.sweep()
    store.database.close()
    assert unpack_record(store.blobs.get(f"outcomes/{hash}"))["thresholds"].shape == (3,)


@pytest.mark.parametrize("file", STORES[1:], ids=lambda file: file.stem)
def test_its_negatives_and_sketches_stay_so(file, tmp_path):
    shutil.unpack_archive(file, tmp_path)
    with open_library(tmp_path) as library:
        kinds = [view[:4] for view in library.contents("later")]
    assert kinds == [("sail", "drawn", False, True), ("tin", "boxed", True, False)]
