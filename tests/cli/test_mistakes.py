"""The causes of misses, and the page that shows them."""

import json
from pathlib import Path
from typing import NamedTuple

import pytest

from findling.cli import exam_report
from findling.cli.mistakes import Attempt, Mistakes
from findling.client import Box
from findling.shared.coco import Instance
from findling.shared.fates import Fate, by_winner
from tests.cli.test_evaluation import TRUTH, write

TEA = Instance("tea", (0, 0, 100, 100))


class Found(NamedTuple):
    object: str
    score: float
    x: float

    @property
    def box(self):
        return Box(self.x, 0, 100, 100)


def attempt(found, proposed, instances=(TEA,)):
    """`proposed` has the x of each rejected candidate of tea. The threshold is 0.5."""
    ranked = [Found(*one) for one in found]
    fates = [Fate("tea", Box(x, 0, 100, 100), 0.3, *by_winner("tea", "soap"), "fine") for x in proposed]
    return Attempt("a.png", instances, ranked, [one for one in ranked if one.score >= 0.5], fates)


@pytest.mark.parametrize(
    ("found", "proposed", "cause", "remark"),
    [
        ([], [], "never proposed", "no hypothesis of it is near"),
        ([("tea", 0.9, 300)], [90, 300], "never proposed", "no hypothesis of it is near"),
        ([], [50], "badly aligned", "proposed with an overlap of only 0.33"),
        ([("tea", 0.9, 50)], [0], "badly aligned", "found with an overlap of 0.33"),
        ([("tea", 0.2, 5)], [0], "outscored", "below the threshold"),
        ([], [50, 0], "outscored", "soap fits its place better (round: fine)"),
        ([("soap", 0.9, 5), ("tea", 0.2, 0)], [0], "wrong name", "taken for soap"),
    ],
)
def test_a_miss_is_traced_to_where_it_was_lost(found, proposed, cause, remark):
    assert [(why, miss.remark) for why, miss in attempt(found, proposed).misses()] == [(cause, remark)]


def test_a_touching_copy_explains_nothing():
    touching = attempt([("tea", 0.9, 45), ("tea", 0.8, 50)], [45], [TEA, Instance("tea", (45, 0, 100, 100))])
    mistakes = Mistakes.of([touching], 3, ["tea"])
    assert {cause: n for cause, n in mistakes.counts().items() if n} == {
        "never proposed": 1,
        "not searched": 1,
    }
    assert [hit.remark for hit in mistakes.false_hits] == ["found already"]


def test_the_page_is_bounded_and_keeps_names_as_text(findling, monkeypatch):
    monkeypatch.setattr(exam_report, "MOST_PICTURES", 2)
    name = "<script>soap"
    boxes = [(1, [170, 125, 120, 90]), (2, [0, 0, 9, 9]), (2, [900, 900, 50, 50]), (2, [5, 5, 0, 0])]
    others = [{"image_id": image, "category_id": 2, "bbox": box} for image, box in boxes]
    categories = [{"id": 1, "name": "tea"}, {"id": 2, "name": name}]
    write(TRUTH | {"categories": categories, "annotations": TRUTH["annotations"][:3] + others})
    findling("add", "shop", "objects")
    outcome = findling("evaluate", "shop", "truth.json", "scenes", "--json", "--report", "out/page.html")
    expected = {
        "never proposed": 0,
        "badly aligned": 0,
        "outscored": 0,
        "wrong name": 0,
        "not in the catalog": 4,
    }
    assert json.loads(outcome.stdout)["misses"] == expected
    page = Path("out/page.html").read_text(encoding="utf-8")
    assert (page.count("<img"), page.count("<svg"), page.count("and 2 more")) == (3, 2, 1)
    assert "&lt;script&gt;soap in b.png\n" in page
    assert "<script>" not in page
    refusal = findling("evaluate", "shop", "truth.json", "scenes", "--report", "truth.json", status=2)
    assert "--report writes .html" in refusal.stderr


def test_truth_that_is_not_asked_for_is_ignored(findling):
    findling("add", "shop", "objects")
    options = "--json", "--object", "tea", "--region", "40,40,200,200"
    marks = json.loads(findling("evaluate", "shop", write(), "scenes", *options).stdout)
    assert (marks["total"], marks["f1"]) == (2, 1)
