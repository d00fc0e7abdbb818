import cv2
import numpy as np
import pytest

from findling.client import Example
from findling.library import cautions
from tests.pictures import flat, plain_object, textured_object

TEA = textured_object(1)


def disc(colour):
    alpha = cv2.circle(np.zeros((80, 80), np.uint8), (40, 40), 36, 255, -1)
    return np.dstack([flat(colour, (80, 80)), alpha])


def reasons(library, *examples):
    return [caution.reason for caution in library.add("shop", examples).cautions]


@pytest.mark.parametrize(
    ("picture", "word"),
    [
        (textured_object(1, (14, 10)), "tiny"),
        (disc((200, 30, 30)), "plain"),
        (np.tile(np.linspace(90, 130, 120).astype(np.uint8), (90, 1)), "plain"),
        (cv2.GaussianBlur(TEA[..., :3], (0, 0), 4), "blurred"),
        (
            cv2.resize(textured_object(1, (16, 12))[..., :3], (800, 600), interpolation=cv2.INTER_CUBIC),
            "blurred",
        ),
    ],
)
def test_a_weak_view_is_added_with_a_word_of_warning(either, picture, word):
    report = either.add("shop", Example(picture, "mug", "front"))
    ((view, reason),) = report.cautions
    assert report.added == (view,)
    assert reason.startswith(f"mug/front is {word}")
    assert not reasons(either, Example(picture, "mug", "front"))


def test_good_views_draw_none(either):
    soft_but_large = cv2.resize(TEA, (1200, 900), interpolation=cv2.INTER_CUBIC)
    good = [
        soft_but_large,
        textured_object(2, (20, 16)),
        TEA[..., [2, 0, 1, 3]],
        *map(plain_object, range(8)),
    ]
    assert not reasons(either, *(Example(picture, f"object {n}") for n, picture in enumerate(good)))


def test_a_view_that_is_nearly_another_objects_is_named_with_it(either):
    darker = cv2.resize(np.dstack([TEA[..., :3] // 5 * 4, TEA[..., 3]]), (180, 135))
    assert not reasons(either, Example(TEA, "tea", "a"), Example(darker, "tea", "b"))
    (reason,) = reasons(either, Example(TEA, "coffee", "a"))
    assert reason.startswith("coffee/a is nearly the same as tea/a")
    assert len(reasons(either, *(Example(textured_object(2), name, "a") for name in ("jam", "ham")))) == 1


def test_a_negative_may_be_alike_but_not_the_same(either):
    either.add("shop", Example(TEA, "tea", "a"))
    assert not reasons(either, Example(TEA[1:], "tea", "b", negative=True))
    (reason,) = reasons(either, Example(TEA, "fake", "a", negative=True))
    assert reason.startswith("the negative fake/a is nearly the same as tea/a")


def test_twins_are_found_among_thousands_without_comparing_all_pairs():
    points = np.random.default_rng(0).normal(size=(4000, 8)).astype(np.float32)
    points[2000:] = points[:2000] * 1.01
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    cells = list(cautions._cells(points, np.arange(4000)))
    assert sum(len(rows) * len(columns) for rows, columns in cells) < 4000**2 / 10
    assert sum(np.isin(rows - 2000, columns).sum() for rows, columns in cells) == 2000
