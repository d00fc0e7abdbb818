"""Negatives, sketches, and single views."""

from dataclasses import replace
from itertools import repeat

import cv2
import numpy as np
import pytest

from findling.client import Example, InputError, NotFoundError
from findling.library import examples
from findling.library.outlining import outlined
from findling.shared.negatives import known_as
from findling.shared.pictures import Picture, read_picture
from tests.library.toys import shelf, tile
from tests.pictures import background, flat, paste, plain_object

MUG, FAKE = Example(tile(0), "mug", "front"), Example(tile(1), "mug", "front", negative=True)


def found(library, *seeds, **wishes):
    return library.finder("shop").find(shelf(*seeds), **wishes).objects.tolist()


def names(library):
    return [view[:3] for view in library.contents("shop")]


def test_a_negative_is_neither_reported_nor_counted_and_displaces_no_view(either):
    report = either.add("shop", [MUG, FAKE, Example(tile(2), "other", "front", negative=True)])
    assert len(report.added) == 3
    assert found(either, 1, 2, 0) == found(either, 1, 2, 0, most=1) == ["mug"]
    assert either.finder("shop").objects == either.finder_of([MUG, FAKE]).objects == ("mug",)
    assert either.catalogs() == [("shop", 1, 1, 1)]
    assert either.objects("shop") == [("mug", ("front",))]
    assert [view.object for view in either.views("shop")] == ["mug"]
    assert names(either) == [("mug", "front", False), ("mug", "front", True), ("other", "front", True)]
    with pytest.raises(NotFoundError, match="no object named 'other'"):
        found(either, 2, objects=["other"])


def test_negatives_alone_are_nothing_to_look_for(either):
    either.add("shop", FAKE)
    for call in (
        lambda: either.finder("shop"),
        lambda: either.finder_of(FAKE),
        lambda: either.calibrate("shop"),
    ):
        with pytest.raises(InputError, match=r"no objects|no negative"):
            call()


def test_the_same_view_again_changes_sides(either):
    either.add("shop", [MUG, Example(tile(2), "tin", "front")])
    assert either.add("shop", replace(MUG, negative=True)).replaced == (("mug", "front"),)
    assert found(either, 0, 2) == ["tin"]
    either.add("shop", MUG)
    assert names(either) == [("mug", "front", False), ("tin", "front", False)]


def test_no_object_can_have_a_negatives_name(either):
    assert "reserved" in either.add("shop", Example(tile(0), known_as("mug", True))).failed[0].reason
    either.add("shop", Example(tile(0), "film (negative)"))
    assert found(either, 0) == ["film (negative)"]


@pytest.mark.parametrize(
    ("choice", "left"),
    [
        ({}, []),
        ({"negative": True}, [("mug", "back", False), ("mug", "front", False)]),
        ({"view": "front"}, [("mug", "back", False)]),
        ({"view": "front", "negative": False}, [("mug", "back", False), ("mug", "front", True)]),
    ],
)
def test_some_of_an_objects_views_are_removed(either, choice, left):
    either.add("shop", [MUG, FAKE, Example(tile(2), "mug", "back")])
    either.remove("shop", "mug", **choice)
    assert names(either) == left


def test_a_removal_that_names_nothing_removes_nothing(either):
    either.add("shop", MUG)
    with pytest.raises(NotFoundError, match="'mug' has no view named ''"):
        either.remove("shop", "mug", view="")
    with pytest.raises(NotFoundError, match="'mug' has no negative"):
        either.remove("shop", "mug", negative=True)
    with pytest.raises(InputError, match="name the object"):
        either.remove("shop", view="front")
    assert len(names(either)) == 1


def test_a_view_is_fetched_and_given_another_box(either):
    either.add("shop", [Example(shelf(0, 1), "mug", "front", box=(10, 20, 24, 18)), FAKE])
    kept = either.example("shop", "mug", "front")
    assert (read_picture(kept.picture).pixels == shelf(0, 1)).all()
    assert (kept.box, kept.mask) == ((10, 20, 24, 18), None)
    assert either.example("shop", "mug", "front", negative=True).negative
    either.remove("shop", "mug", negative=True)
    either.add("shop", replace(kept, box=(40, 20, 24, 18), mask=np.ones((18, 24), bool)))
    assert either.contents("shop") == [("mug", "front", False, False, True, (40, 20, 24, 18))]
    assert (found(either, 0), found(either, 1)) == ([], ["mug"])
    with pytest.raises(NotFoundError, match="no view named 'back'"):
        either.example("shop", "mug", "back")


def test_a_sketch_stays_one_and_is_not_calibrated(either):
    drawing = cv2.polylines(flat(size=(90, 70)), [np.array([[9, 9], [80, 20], [40, 60]])], True, (0, 0, 0), 2)
    either.add("shop", [Example(drawing, "sail", "drawn", sketch=True), MUG])
    assert [view.sketch for view in either.views("shop")] == [False, True]
    assert either.example("shop", "sail", "drawn").sketch
    either.remove("shop", "mug")
    with pytest.raises(InputError, match="no photos to calibrate"):
        either.calibrate("shop")


def test_too_many_views_are_refused_before_any_is_read(library, work, monkeypatch):
    with pytest.raises(InputError, match="limit of 50,000 views"):
        library.add("shop", repeat(MUG))
    monkeypatch.setattr(examples, "MAX_VIEWS", 2)
    library.add("shop", [MUG, FAKE])
    assert len(library.add("shop", MUG).unchanged) == 1
    with pytest.raises(InputError, match="limit of 2 views"):
        library.add("shop", Example(tile(2), "tin", "front"))
    assert work["enrolled"] == 2


@pytest.mark.parametrize("box", [(90, 65, 140, 110), (0, 0, 320, 240)])
def test_a_box_is_cut_down_to_its_object(box):
    part = plain_object(1)
    truth = paste(flat((0, 0, 0), (320, 240)), part | np.uint8([255, 255, 255, 0]), (160, 120))[..., 0] > 127
    mask = outlined(Picture(paste(background(0, (320, 240)), part, (160, 120))), box)
    assert (mask & truth).sum() / (mask | truth).sum() > 0.9
