"""Export and import. Every damaged or hostile file is refused in one line, and changes nothing."""

import io
import json
import random
import shutil
import tempfile
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from findling.client import Example, FindlingError, InputError, NotFoundError, open_library
from findling.library.calibrating import last_calibration
from findling.library.versions import file_hash
from findling.pipeline.archive import pack_record, unpack_record
from findling.shared.context import Context
from tests.library import toys
from tests.library.toys import shelf, tile

EXAMPLES = [
    Example(tile(0), "../<b>茶", "/front"),
    Example(shelf(1, 2), "tin", "boxed", box=(10, 20, 24, 18)),
    Example(shelf(1, 2), "cap", "masked", mask=np.ones((18, 24), bool), box=(40, 20, 24, 18)),
    Example(tile(3), "tin", "boxed", negative=True),
]
ODD = [None, True, -1, 1e308, float("nan"), "", "../../x", "\0", "x" * 501, "0" * 64, [], [0] * 4, {}, [[]]]


@pytest.fixture
def local(work):
    with open_library(route=toys.ROUTE) as library:
        yield library


@cache
def export():
    with tempfile.TemporaryDirectory() as folder, open_library(folder, route=toys.ROUTE) as library:
        library.add("shop", EXAMPLES)
        library.calibrate("shop", false_hits=0.5)
        library.export_catalog("shop", file := Path(folder, "shop.findling"))
        return file.read_bytes()


@pytest.fixture
def exported(work, tmp_path):
    (file := tmp_path / "shop.findling").write_bytes(export())
    return file


def members(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def edited(files, edit):
    """With the manifest changed by `edit(manifest, add)`, where `add` stores a file and gives its hash."""
    files, manifest = dict(files), json.loads(files["catalog.json"])

    def add(data):
        files[f"files/{file_hash(data)}"] = data
        return file_hash(data)

    edit(manifest, add)
    return zipped(files | {"catalog.json": json.dumps(manifest)})


def with_outcome(files, edit):
    def change(manifest, add):
        ((route, hash),) = manifest["calibrations"].items()
        edit(record := unpack_record(files[f"files/{hash}"]))
        manifest["calibrations"][route] = add(pack_record(record))

    return edited(files, change)


def test_a_catalog_arrives_whole_and_leaves_as_it_came(either, exported, tmp_path):
    assert either.import_catalog(exported) == ("shop", 3, 3, 1)
    assert either.finder("shop").find(shelf(0, 1, 2, 3)).objects.tolist() == ["../<b>茶", "tin", "cap"]
    either.export_catalog("shop", tmp_path / "new/again")
    assert (tmp_path / "new/again").read_bytes() == exported.read_bytes()
    assert len(members(exported)) == 1 + 3 + 1 + 1  # The manifest, pictures, a mask and a calibration.


def test_its_calibration_is_used_and_reported_until_it_is_stale(local, exported):
    local.add("plain", EXAMPLES)
    assert last_calibration(local._curator, "plain", Context()) is None
    local.import_catalog(exported)
    _, models = local._curator.load("shop", Context())
    assert any("scoring.values" in model.arrays for model in models.values())
    report, stale = last_calibration(local._curator, "shop", Context())
    assert ("0.5 accepted" in dict(report.figures)["False hits a scene"], stale) == (True, False)
    assert dict(report.figures)["Objects"] == "3"
    assert "<b>茶" not in report.html
    local.remove("shop", "cap")
    assert last_calibration(local._curator, "shop", Context()).stale


def test_another_catalog_is_replaced_only_on_request(either, exported):
    either.add("shop", Example(tile(9), "mug"))
    with pytest.raises(InputError, match="a catalog named 'shop' exists"):
        either.import_catalog(exported)
    assert either.import_catalog(exported, "depot") == either.import_catalog(exported, "depot")
    assert either.catalogs() == [("depot", 3, 3, 1), ("shop", 1, 1, 1)]
    assert either.import_catalog(exported, replace=True) == ("shop", 3, 3, 2)


def test_an_export_overwrites_only_an_export_and_only_if_it_is_whole(
    either, exported, tmp_path, folder_of_blobs
):
    either.add("mugs", Example(tile(9), "mug", "front"))
    (notes := tmp_path / "notes.zip").write_bytes(before := zipped({"notes.txt": "mine"}))
    for taken in notes, tmp_path:
        with pytest.raises(InputError, match="exists and is no exported catalog"):
            either.export_catalog("mugs", taken)
    with pytest.raises(NotFoundError):
        either.export_catalog("gone", exported)
    either.export_catalog("mugs", exported)
    shutil.rmtree(folder_of_blobs)
    with pytest.raises(FindlingError, match="picture of mug/front is missing"):
        either.export_catalog("mugs", exported)
    assert (notes.read_bytes(), len(members(exported))) == (before, 2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.zip", "shop.findling"]


def test_one_that_was_packed_again_is_read_and_its_extras_are_not(local, exported, tmp_path):
    exported.write_bytes(zipped(members(exported) | {"../evil": "x", "/abs": "x"}, zipfile.ZIP_DEFLATED))
    assert local.import_catalog(exported).views == 3
    assert not list(tmp_path.parent.glob("**/evil"))


def test_what_is_wrong_with_a_file_is_said(either, exported, folder_of_blobs):
    files, whole = members(exported), exported.read_bytes()
    picture = f"files/{json.loads(files['catalog.json'])['views'][0]['picture']}"
    cases = {
        "not a catalog's file": [b"", b"notes", whole[:-30]],
        "lacks catalog.json": [zipped({"x": ""})],
        f"lacks {picture}": [zipped({name: data for name, data in files.items() if name != picture})],
        "does not have the hash": [zipped(files | {picture: b"other"})],
        "would unpack to more": [zipped(files | {picture: bytes(65_000_000)}, zipfile.ZIP_DEFLATED)],
        "compressed in a way": [zipped(files, zipfile.ZIP_BZIP2)],
        "from a newer Findling": [edited(files, lambda it, _: it.update(revision=2, more=1))],
        "views.0.picture": [edited(files, lambda it, _: it["views"][0].update(picture="../../x"))],
        "not a picture": [edited(files, lambda it, add: it["views"][0].update(picture=add(b"text")))],
        "a view twice": [edited(files, lambda it, _: it["views"].append(it["views"][0]))],
        "limit of 50,000 views": [edited(files, lambda it, _: it.update(views=[{"picture": 0}] * 50_001))],
        "calibration is damaged": [
            with_outcome(files, lambda it: it.update({"fits.slope": np.full(3, np.inf)})),
            with_outcome(files, lambda it: it.update({"fits.slope": np.zeros((10**12, 0))})),
            with_outcome(files, lambda it: it.pop("thresholds")),
        ],
    }
    for message, contents in cases.items():
        for data in contents:
            exported.write_bytes(data)
            with pytest.raises(InputError, match=f"^{exported}: .*{message}"):
                either.import_catalog(exported)
    assert either.catalogs() == []
    assert not list(folder_of_blobs.glob("*/*"))


def mutated(whole, files, seed):
    """Damage to the bytes, or a lie with the right hashes: in the manifest, a picture or an array."""
    rng = random.Random(seed)

    def scrambled(data, start=0):
        data = bytearray(data)
        for _ in range(rng.randint(1, 4)):
            place = rng.randrange(start, len(data))
            data[place : place + rng.choice([0, 1, 1, 1, 4])] = rng.choice(
                [b"\xff" * 4, b"\0", rng.randbytes(1)]
            )
        return bytes(data)

    def lie(manifest, add):
        record = rng.choice([manifest, manifest["calibrations"], *manifest["views"]])
        record[rng.choice(sorted(record))] = rng.choice(ODD)

    def spoil(manifest, add):
        view = rng.choice(manifest["views"])
        view[rng.choice(["picture", "mask"])] = add(scrambled(files[f"files/{view['picture']}"]))

    def forge(record):
        array = record[name := rng.choice(sorted(record))]
        odd = [np.full(array.shape, value) for value in (np.nan, -1e308, 0, "x", True)]
        record[name] = rng.choice([*odd, array[None], array.ravel()[1:], array.ravel()[::-1], np.array(1)])

    return rng.choice(
        [
            lambda: scrambled(whole),
            lambda: scrambled(whole, whole.index(b"PK\1\2")),
            lambda: edited(files, lie),
            lambda: edited(files, spoil),
            lambda: with_outcome(files, forge),
        ]
    )()


def fuzz(library, file, seeds):
    """How many of the mutated files were taken. Those must then work."""
    whole, files, taken = file.read_bytes(), members(file), 0
    for seed in seeds:
        file.write_bytes(mutated(whole, files, seed))
        try:
            library.import_catalog(file, "shop", replace=True)
        except InputError as error:
            assert "\n" not in str(error), seed  # noqa: PT017 - Most are refused, but not all.
            continue
        taken += 1
        last_calibration(library._curator, "shop", Context())
        with suppress(InputError):  # It may have no objects.
            library.finder("shop")
    return taken


def test_mutated_files_are_refused_or_work(local, exported):
    assert 0 < fuzz(local, exported, range(80)) < 40
