import numpy as np
import pytest
from PIL import Image

from findling.client import Example, InputError, NotFoundError, examples_in
from tests import pictures
from tests.library.toys import shelf, tile


def found(library, *seeds, catalog="shop"):
    return library.finder(catalog).find(shelf(*seeds)).objects.tolist()


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(["mug/front.png", "mug/back.png", "tin.png"]):
        pictures.save(tmp_path / name, tile(seed))
    return tmp_path


def test_adding_leaves_a_catalog_ready(library, folder, work):
    steps = []
    report = library.add("shop", examples_in(folder), on_progress=lambda *step: steps.append(step))
    assert report.added == (("mug", "back"), ("mug", "front"), ("tin", "tin"))
    assert steps == [(1, 3), (2, 3), (3, 3)]
    assert library.catalogs() == [("shop", 2, 3, 1)]
    assert library.objects("shop") == [("mug", ("back", "front")), ("tin", ("tin",))]
    assert library.finder("shop").objects == ("mug", "tin")
    assert found(library, 2, 9, 0) == ["tin", "mug"]
    assert work == {"enrolled": 3, "compiled": 1}


def test_adding_again_does_nothing(library, folder, work):
    library.add("shop", examples_in(folder))
    report = library.add("shop", examples_in(folder))
    assert (len(report.added), len(report.replaced), len(report.unchanged)) == (0, 0, 3)
    assert library.catalogs()[0].version == 1
    assert work == {"enrolled": 3, "compiled": 1}


def test_only_what_changed_is_enrolled(library, folder, work):
    library.add("shop", examples_in(folder))
    pictures.save(folder / "tin.png", tile(5))
    pictures.save(folder / "cap.png", tile(6))
    report = library.add("shop", examples_in(folder))
    assert (report.added, report.replaced) == ((("cap", "cap"),), (("tin", "tin"),))
    assert found(library, 2, 5, 6) == ["tin", "cap"]
    assert work == {"enrolled": 5, "compiled": 2}


def test_removal_takes_effect_at_once_but_spares_open_finders(library, folder, work):
    library.add("shop", examples_in(folder))
    earlier = library.finder("shop")
    library.remove("shop", "mug")
    assert found(library, 0, 2) == ["tin"]
    assert earlier.find(shelf(0, 2)).objects.tolist() == ["mug", "tin"]
    assert work["enrolled"] == 3


def test_a_catalog_outlives_its_last_object(library):
    library.add("shop", Example(tile(0), "mug"))
    library.remove("shop", "mug")
    assert library.catalogs() == [("shop", 0, 0, 2)]
    with pytest.raises(InputError, match="'shop' has no objects"):
        library.finder("shop")
    library.remove("shop")
    assert library.catalogs() == []


def test_catalogs_with_the_same_contents_stay_apart(library, folder):
    for name in ("shop", "depot"):
        library.add(name, examples_in(folder))
    library.remove("depot")
    assert found(library, 1, 2) == ["mug", "tin"]


def test_what_does_not_exist_is_named(library):
    library.add("shop", Example(tile(0), "mug"))
    for call in (library.finder, library.objects, library.remove, lambda name: library.remove(name, "mug")):
        with pytest.raises(NotFoundError, match="no catalog named 'shoo'"):
            call("shoo")
    with pytest.raises(NotFoundError, match="no object named ''"):
        library.remove("shop", "")
    assert library.catalogs() == [("shop", 1, 1, 1)]


def test_a_bad_example_fails_alone_and_replaces_nothing(library, folder):
    library.add("shop", examples_in(folder))
    (folder / "tin.png").write_text("no picture")
    blank = pictures.save(folder / "blank.png", pictures.flat())
    examples = [folder / "tin.png", Example(tile(7), "cap"), folder / "gone.png", blank, tile(8)]
    report = library.add("shop", examples)
    assert [name.object for name in report.added] == ["cap"]
    assert [failure.reason.removeprefix(f"{folder}/")[:31] for failure in report.failed] == [
        "tin.png: not a picture in a for",
        "gone.png: no such file or direc",
        "blank.png: the example is blank",
        "example: a picture that is not ",
    ]
    assert found(library, 2, 7) == ["tin", "cap"]


def test_failures_alone_create_no_catalog(library, tmp_path):
    assert len(library.add("shop", tmp_path / "gone.png").failed) == 1
    assert library.catalogs() == []


def test_pictures_in_memory_are_named_by_their_contents(library):
    library.add("shop", Example(tile(0)[..., ::-1], "mug", bgr=True))
    report = library.add("shop", [Example(Image.fromarray(tile(0)), "mug"), Example(tile(1), "mug")])
    assert (len(report.unchanged), len(report.added)) == (1, 1)
    assert found(library, 0, 1) == ["mug", "mug"]


def test_masks_and_boxes_are_kept_with_the_picture(library, home):
    photo, mask = shelf(0, 1), np.zeros((60, 100), bool)
    mask[20:38, 40:64] = True
    library.add("shop", [Example(photo, "mug", box=(10, 20, 24, 18)), Example(photo, "tin", mask=mask)])
    for derived in [*home.glob("blobs/enrolled/*"), *home.glob("blobs/models/*")]:
        derived.unlink()
    assert found(library, 1, 0) == ["tin", "mug"]
    assert len(list(home.glob("blobs/files/*"))) == 2


def test_names_stay_text(library, home):
    names = ["../x", "=1+1", "007", "<b>x</b>", 'a,"b"', "'; DROP TABLE entries; --", "茶碗 ☕"]
    library.add("../é", [Example(tile(seed), name, name) for seed, name in enumerate(names)])
    assert found(library, *range(len(names)), catalog="../é") == names
    assert all(path.name.isalnum() and path.name.isascii() for path in home.glob("blobs/**/*"))


@pytest.mark.parametrize("name", ["", "a\0b", "caf\udce9", "x" * 501])
def test_names_that_cannot_be_stored_are_refused(library, name):
    with pytest.raises(InputError, match="a catalog's name must be"):
        library.add(name, Example(tile(0), "mug"))
    assert "an object's name must be" in library.add("shop", Example(tile(0), name)).failed[0].reason
