import pytest

from findling.client import Example, NotFoundError, examples_in
from findling.library.examples import gather
from tests import pictures
from tests.library.toys import tile


def names(examples):
    return [(example.object, example.view) for example in examples]


def test_a_folder_names_objects_and_views(tmp_path):
    for name in ["007.v2.JPG", "mug/a.jpg", "mug/a.png", "mug/mug.png", "mug/old/a.png", "mug.png"]:
        pictures.save(tmp_path / name, tile(0))
    (tmp_path / "mug/notes.txt").touch()
    assert names(examples_in(tmp_path)) == [
        ("007.v2", "007.v2"),
        ("mug", "a"),
        ("mug", "a.png"),
        ("mug", "mug"),
        ("mug", "old/a"),
        ("mug", "mug.png"),
    ]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(NotFoundError, match="gone: no such folder"):
        list(examples_in(tmp_path / "gone"))


def test_files_of_one_name_are_kept_apart():
    examples = gather([Example(f"{folder}/x.png", "mug") for folder in "abc"] + ["a/x.png"])
    assert names(examples) == [("mug", "x"), ("mug", "x (2)"), ("mug", "x (3)"), ("x", "x")]


@pytest.mark.parametrize("one", ["mug.png", b"bytes", tile(0), Example("mug.png")])
def test_one_picture_is_not_taken_for_many(one):
    assert len(gather(one)) == 1
