import json
from pathlib import Path

from tests.pictures import save, textured_object


def test_a_catalog_is_added_to_searched_listed_and_removed(findling):
    assert findling("add", "shop", "objects").stdout == "shop: 2 views added\n"
    assert findling("list").stdout.split() == [
        "catalog",
        "objects",
        "views",
        "version",
        "shop",
        "2",
        "2",
        "1",
    ]
    assert findling("detect", "shop", "scenes/b.png").stdout.startswith("scenes/b.png: 1 x soap, 1 x tea\n")
    findling("remove", "shop", "tea")
    assert json.loads(findling("list", "shop", "--json").stdout) == {"name": "soap", "views": ["front"]}
    assert findling("detect", "shop", "scenes/b.png").stdout.startswith("scenes/b.png: 1 x soap\n")
    findling("remove", "shop")
    assert findling("list").stdout == ""


def test_adding_again_reports_what_changed(findling):
    findling("add", "shop", "objects")
    save(Path("objects/tea.png"), textured_object(3))
    Path("objects/broken.jpg").touch()
    outcome = findling("add", "shop", "objects", status=3)
    assert outcome.stdout == "shop: 0 views added, 1 replaced, 1 unchanged, 1 failed\n"
    assert outcome.stderr == "findling: objects/broken.jpg: the file is empty\n"


def test_pictures_become_views_of_a_named_object(findling):
    findling("add", "shop", "objects/tea.png", "objects/soap/front.png", "--object", "[b]茶")
    assert findling("list", "shop").stdout.splitlines() == [
        "object  views  names",
        "[b]茶       2  front, tea",
    ]


def test_what_does_not_exist_is_bad_input(findling):
    for arguments in (
        ["list", "gone"],
        ["remove", "gone"],
        ["detect", "gone", "scenes"],
        ["add", "x", "gone"],
    ):
        assert "gone" in findling(*arguments, status=2).stderr
