"""The options that narrow a search."""

import json

import pytest

from findling.client import Finder, InputError, NotFoundError


def found(outcome):
    """Each detection's scene, object and x."""
    lines = map(json.loads, outcome.stdout.splitlines())
    return sorted(
        f"{s['image'][-5]} {d['object']} {d['center'][0]:.0f}" for s in lines for d in s["detections"]
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--region 160,0,160,240", ["a tea 230", "b soap 230"]),
        ("--angle -10:10", ["a tea 80", "b soap 230", "b tea 80"]),
        ("--angle 90 --scale .9:1.1", ["a tea 230"]),
        ("--scale 2:3", []),
        ("--object soap", ["b soap 230"]),
        ("--object soap --object tea --region -10,-10,100,100", ["a tea 80", "b tea 80"]),
    ],
)
def test_only_what_is_asked_for_is_reported(findling, options, expected):
    assert found(findling("find", "objects", "scenes", "--json", *options.split())) == expected


def test_a_name_that_no_example_has_names_them_all(findling):
    named = findling("find", "objects/soap/front.png", "scenes", "--json", "--object", "bar")
    assert found(named) == ["b bar 230"]
    merged = findling("find", "objects", "scenes/b.png", "--json", "--object", "goods")
    assert found(merged) == ["b goods 230", "b goods 80"]
    assert "objects has no object named 'goods'" in merged.stderr


def test_a_catalog_gives_its_best_and_refuses_a_name_that_it_lacks(findling):
    findling("add", "shop", "objects")
    findling("detect", "shop", "scenes/a.png", "scenes/b.png", "--max", 1, "--expect", 1)
    complaint = findling("detect", "shop", "scenes", "--object", "Tee", status=2).stderr
    assert "there is no object named 'Tee'; the nearest names: 'tea', 'soap'" in complaint


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--scale 2:1", "the least first"),
        ("--scale 1:", "must be a number, or a range"),
        ("--region 0,0,0,5", "must have a width and a height"),
        ("--max 0", "--max"),
    ],
)
def test_the_impossible_is_refused_before_the_catalog_is_opened(findling, options, message):
    assert message in findling("detect", "absent", "scenes", *options.split(), status=2).stderr


def test_python_takes_the_same_as_keywords():
    finder = Finder("objects/tea.png")
    (turned,) = finder.find("scenes/a.png", scale=1, angle=[80, 100], objects="tea")
    assert turned.center == pytest.approx((230, 160), abs=0.5)
    results = finder.find_all(["scenes/a.png", "scenes/c.png"], region=(0, 0, 320, 240), most=1, trace=True)
    assert [(len(result), len(result.trace["hypotheses"])) for result in results] == [(1, 1), (0, 1)]
    with pytest.raises(NotFoundError, match="'soap'"):
        finder.find_all([], objects=["soap"])
    with pytest.raises(InputError, match="a region is x, y, width and height"):
        finder.find("scenes/a.png", region=(1, 2))
    with pytest.raises(TypeError, match="'regoin'"):
        finder.find("scenes/a.png", regoin=(0, 0, 9, 9))
