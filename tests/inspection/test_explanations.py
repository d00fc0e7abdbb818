"""Each way in which an object can be missed gets its own explanation."""

import io

import numpy as np
import pytest
from PIL import Image

from findling.client import Example, Fate, Finder, Verdict
from findling.library.inspection.comparison import GAP
from findling.library.inspection.messages import pack_inspection, unpack_inspection
from findling.library.inspection.reckoning import all_fates, leading
from findling.shared.context import Context
from findling.shared.geometry import Box
from findling.shared.negatives import known_as
from findling.shared.products import Hypothesis
from findling.shared.query import Query
from findling.verification.clues import judged_clues
from findling.verification.competition import CONTEST
from findling.verification.judges import AGAINST, FOR
from findling.verification.rounds import JUDGED
from findling.verification.wordings import WORDINGS
from tests.pictures import background, flat, paste, textured_object

SIZE = (320, 240)
TEA, SOAP = textured_object(1), textured_object(2)
SCENE = paste(paste(background(1, SIZE), TEA, (80, 70)), SOAP, (230, 160), 1, 90)


@pytest.fixture(scope="module")
def finder():
    return Finder([Example(TEA, "tea", "front"), Example(SOAP, "soap", "front")])


def best(result, name):
    return next(fate for fate in result.explanation.candidates if fate.object == name)


def test_explaining_changes_no_result_and_tells_why_each_scored(finder):
    plain, explained = finder.find(SCENE), finder.find(SCENE, explain=True)
    assert plain.explanation is None
    assert explained.to_json()["detections"] == plain.to_json()["detections"]
    assert len(plain) == 2
    for fate, detection in zip(explained.explanation.candidates, plain, strict=False):
        assert (fate.verdict, fate.box, fate.score) == ("reported", detection.box, detection.score)
        assert 0 < fate.threshold <= fate.score
        assert sum(clue.weight for clue in fate.clues) > 2
        assert all(clue.words and "{" not in clue.words for clue in fate.clues)


@pytest.mark.parametrize(
    ("wishes", "verdict", "reason"),
    [
        ({"min_score": 1}, "too weak", "below the threshold"),
        ({"angle": (105, 115)}, "not asked for", "its angle, 90 degrees, is outside"),
        ({"scale": (1.15, 1.3)}, "not asked for", "its scale, 1.00, is outside"),
        ({"region": (240, 150, 40, 40)}, "not asked for", "its centre is outside"),
        ({"angle": (-10, 10)}, "not asked for", "its angle, "),
    ],
)
def test_a_miss_has_its_reason(finder, wishes, verdict, reason):
    fate = best(finder.find(SCENE, explain=True, **wishes), "soap")
    assert fate.verdict == verdict
    assert reason in fate.reason
    assert fate.box.center == pytest.approx((230, 160), abs=8)


def test_a_look_alike_is_beaten_by_name_and_its_difference_is_marked():
    twin = TEA.copy()
    twin[20:70, 10:45, :3] = 255 - twin[20:70, 10:45, :3]
    result = Finder([Example(TEA, "tea"), Example(twin, "twin")]).find(SCENE, explain=True)
    loser = best(result, "twin")
    assert (loser.verdict, loser.runner_up.object) == ("beaten", "tea")
    assert best(result, "tea").runner_up.object == "twin"

    def red_columns(fate):
        png = result.explanation.pictures[result.explanation.candidates.index(fate)]
        pixels = np.array(Image.open(io.BytesIO(png)), int)
        panel = pixels[:, 2 * (pixels.shape[1] - GAP) // 3 :]
        return np.nonzero(panel[..., 0] - panel[..., 1] > 80)[1] / panel.shape[1]

    assert len(red_columns(loser)) > 10 * len(red_columns(best(result, "tea"))) + 1000
    assert np.quantile(red_columns(loser), 0.9) < 0.5


def test_a_negative_that_was_only_proposed_explains_no_miss():
    proposal = Hypothesis(known_as("decoy", negative=True), Box(10, 10, 50, 50), 0.4)
    (fate,) = all_fates([], (proposal,), (), SIZE, Query())
    assert fate.verdict is Verdict.LOST


def test_a_negative_says_why_its_place_is_empty():
    finder = Finder([Example(SOAP, "soap"), Example(TEA, "decoy", negative=True)])
    candidates = finder.find(SCENE, explain=True).explanation.candidates
    assert (candidates[1].verdict, candidates[1].reason) == (
        "not asked for",
        "it is a negative, which is never reported",
    )


def test_of_very_many_the_surest_and_the_least_sure_are_shown():
    fates = [Fate("tea", Box(20 * n, 0, 9, 9), 1 - n / 200, Verdict.REPORTED, "") for n in range(100)]
    shown, others = leading(fates, Query())
    assert [fate.box.x / 20 for fate in shown] == [*range(5), *range(75, 100)]
    assert len(others) == 70


def test_a_mirror_image_is_explained_and_drawn_where_it_is_in_the_scene(finder):
    scene = paste(paste(flat((0, 0, 0), SIZE), TEA[:, ::-1], (80, 70)), SOAP, (80, 170))
    inspection = finder.inspect(scene, mirror=True)
    tea = next(fate for fate in inspection.explanation.candidates if fate.object == "tea")
    assert (tea.verdict, len(tea.clues) > 0) == ("reported", True)
    assert tea.box.center == pytest.approx((80, 70), abs=2)
    segments = np.array(Image.open(io.BytesIO(inspection.layers[0].png)))
    columns = (
        np.flatnonzero((np.ptp(segments[..., :3], axis=2) > 60).any(axis=0)) * SIZE[0] / segments.shape[1]
    )
    assert (columns.min(), columns.max()) == pytest.approx((20, 140), abs=6)


def test_an_empty_scene_says_that_nothing_was_proposed(finder):
    explanation = finder.find(flat((0, 0, 0), SIZE), explain=True).explanation
    assert explanation.fates == ()
    assert explanation.advice[0].startswith("Nothing was proposed")
    assert "--mirror" in " ".join(explanation.advice)


@pytest.mark.parametrize("size", [(1, 1), (3, 700), (40, 30)])
def test_any_scene_can_be_inspected(finder, size):
    assert len(finder.inspect(background(0, size)).layers) == 8


def test_a_verifier_that_tells_nothing_leaves_one_fate_for_each_place():
    places = [(0, 0.3), (5, 0.6), (200, 0.5), (900, 0.9)]
    hypotheses = tuple(Hypothesis("tea", Box(x, 0, 50, 50), score) for x, score in places)
    fates = all_fates([], hypotheses, (), SIZE, Query())
    assert [(fate.box.x, fate.verdict) for fate in fates] == [
        (5, "not followed up"),
        (200, "not followed up"),
    ]


def test_clues_add_up_to_the_odds_and_a_new_measure_goes_by_its_name():
    def odds(evidence):
        return evidence @ [8, 4, -3] - 5

    senses, evidence = {"gradients": FOR, "glow": FOR, "shear": AGAINST}, np.array([0.9, 0.1, 0.2])
    clues = judged_clues(odds, senses, evidence, np.zeros((3, 3)))
    assert sum(clue.weight for clue in clues) == pytest.approx(odds(evidence))
    assert [clue.weight > 0 for clue in clues] == [True, False, False]
    assert clues[1].words == "glow is 0.10"


def test_no_wording_has_outlived_its_measure():
    assert WORDINGS.keys() <= {*JUDGED, *CONTEST}


def test_only_a_trace_that_asks_is_answered():
    context = Context(trace={"asked": []})
    context.answer("asked", lambda: [1, 2])
    context.answer("other", lambda: pytest.fail("nobody asked"))
    assert context.trace == {"asked": [1, 2]}


def test_an_inspection_comes_back_from_its_message(finder):
    inspection = finder.inspect(SCENE)
    message = pack_inspection(inspection)
    back = unpack_inspection(message)
    assert pack_inspection(back) == message
    assert back.explanation.to_json() == inspection.explanation.to_json()
    assert (back.layers, back.timings) == (inspection.layers, inspection.timings)


@pytest.mark.parametrize(
    ("preset", "layers"),
    [
        (None, "segments saliency groups region-graph points graph rejected detections"),
        ("mascot", "saliency points graph rejected detections"),
        ("memori", "segments groups region-graph rejected detections"),
    ],
)
def test_each_preset_draws_its_own_layers_on_the_object(preset, layers):
    finder = Finder(Example(TEA, "tea"), preset=preset)
    inspection = finder.inspect(paste(flat((0, 0, 0), SIZE), TEA, (230, 70)))
    assert [layer.name for layer in inspection.layers] == layers.split()
    assert inspection.timings[-1].stage == "verification"
    assert inspection.explanation.candidates[0].threshold is not None
    for layer in inspection.layers:
        picture = Image.open(io.BytesIO(layer.png))
        assert picture.size == Image.open(io.BytesIO(inspection.backdrop)).size
        if layer.name in ("groups", "graph", "detections"):
            rows, columns = np.nonzero(np.array(picture)[..., 3])
            middle = np.median([columns, rows], axis=1) * SIZE / picture.size
            assert middle == pytest.approx((230, 70), abs=35), layer.name
