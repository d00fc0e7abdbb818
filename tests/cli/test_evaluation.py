import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from findling.cli.exam import default_thresholds
from findling.cli.scoring import Verdict, judge, score
from findling.client import Result
from findling.shared.coco import Instance

TRUTH = {
    "images": [{"id": n, "file_name": f"{name}.png"} for n, name in enumerate("abc")],
    "categories": [{"id": 1, "name": "tea"}, {"id": 2, "name": "soap"}],
    "annotations": [
        {"image_id": 0, "category_id": 1, "bbox": [20, 25, 120, 90]},
        {"image_id": 0, "category_id": 1, "bbox": [185, 100, 90, 120], "ignore": 1},
        {"image_id": 1, "category_id": 1, "bbox": [20, 25, 120, 90]},
        {"image_id": 2, "category_id": 1, "bbox": [0, 0, 50, 50]},
    ],
}


def write(truth=TRUTH, encoding="utf-8"):
    Path("truth.json").write_text(json.dumps(truth), encoding)
    return Path("truth.json")


def test_a_catalog_is_scored(findling):
    findling("add", "shop", "objects")
    marks = json.loads(findling("evaluate", "shop", write(), "scenes", "--json").stdout)
    assert (marks["total"], marks["false_positives"], marks["f1"]) == (3, 1, 0.6667)
    assert (marks["objects"]["tea"]["ap50"], marks["objects"]["tea"]["f1"]) == (0.6667, 0.8)

    Path("scenes/b.png").unlink()
    outcome = findling("evaluate", "shop", "truth.json", "scenes", "--min-score", "0.5", status=3)
    assert outcome.stdout.splitlines()[2].split() == ["all", "3", "0.333", "0.500", "1.000", "0.333", "0"]
    assert "b.png: named in truth.json, but not among the scenes" in outcome.stderr


@pytest.mark.parametrize(("threshold", "least"), [(0, 0), (0.4305, 0.431), (0.5, 0.5), (1, float("inf"))])
def test_each_objects_default_threshold_is_found_from_a_few_scenes(threshold, least):
    def result(n):
        scores = [("tea", (n + 500) / 1000), ("tea", n / 1000), ("soap", n / 1000)]
        return Result(
            str(n), detections=[SimpleNamespace(object=name, score=score) for name, score in scores]
        )

    def find(image):
        searched.append(image)
        kept = [
            one for one in result(int(image)) if one.score >= {"tea": threshold, "soap": 0.25}[one.object]
        ]
        return Result(image, detections=kept)

    searched = []
    assert default_thresholds(find, list(map(result, range(500)))) == {"tea": least, "soap": 0.25}
    assert len(searched) <= 19


def test_ap50_is_the_area_under_the_envelope_and_ties_are_not_split():
    ranked = [
        Verdict("x", *each) for each in [(0.9, True), (0.8, True), (0.8, False), (0.5, False), (0.4, True)]
    ]
    scores = score(ranked, ranked[:3], total=4)
    assert scores.ap50 == round((1 + 2 / 3 + 3 / 5) / 4, 4)
    assert (scores.f1, scores.best_f1, scores.best_min_score) == (0.5714, 0.6667, 0.4)
    assert score([], [], total=0).ap50 == 0


def test_an_instance_is_claimed_once_and_a_crowd_any_number_of_times():
    instances = [Instance("x", (0, 0, 10, 10)), Instance("x", (100, 0, 90, 90), crowd=True)]
    places = [("y", 0), ("x", 1), ("x", 0), ("x", 110), ("x", 130), ("x", 50)]
    detections = [SimpleNamespace(object=name, score=0.5, box=(x, 0, 10, 10)) for name, x in places]
    assert [verdict.right for verdict in judge(detections, instances)] == [False, True, False, False]
