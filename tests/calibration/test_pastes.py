"""The default calibrator's own decisions, on results that the tests make up."""

import math
from dataclasses import replace

import numpy as np
import pytest

from findling.calibration.pastes import PasteCalibrator
from findling.calibration.pastes.fitting import fit_score, thresholds
from findling.calibration.pastes.marking import marked
from findling.calibration.pastes.notes import MISSED, Fit, Notes, Paste, Stray
from findling.calibration.pastes.scenes import TROUBLES, Placement, trial_scene
from findling.calibration.pastes.spares import spare_views
from findling.shared.backgrounds import background
from findling.shared.calibration import Brief, Listing
from findling.shared.geometry import translation
from findling.shared.model import Model
from findling.shared.pasting import outline_box, paste, pose
from findling.shared.scoring import calibrated
from findling.shared.views import View
from tests.library.toys import detection
from tests.pictures import flat, textured_object

CALIBRATOR = PasteCalibrator()


def view(seed, name="front", size=(120, 90), gain=1.0):
    picture = textured_object(seed, size)
    return View.cut(f"object {seed}", name, (picture[..., :3] * gain).astype(np.uint8), picture[..., 3] > 127)


def pasted(object, odds, held_out=False):
    return Paste(object, held_out, "plain", 100, 1, 0, odds, 0.5, 0.01, 1)


def brief(*objects, **options):
    return Brief(tuple(Listing(name, str(n), f"{name}{n}") for name in objects for n in range(4)), **options)


def outcome(brief, earlier=None, spare=(), missed=(), strays=()):
    """The end of a calibration in which only the `missed` views are not found; and whose views it pasted."""
    first = CALIBRATOR.start(brief, earlier)
    if not first.tasks:
        return first.state, set()
    comparisons = [{"spare": np.isin(task.views, spare)} for task in first.tasks]
    trials = CALIBRATOR.advance(brief, first.state, comparisons)
    results = [
        Notes(
            pastes=[
                pasted(key[0], MISSED if key in missed else 8, bool(out))
                for key, out in zip(task.views, task.inputs.get("held out", ()), strict=True)
            ],
            strays=strays if task.kind == "empty" and task.seed < 5 else (),
        ).record()
        for task in trials.tasks
    ]
    end = CALIBRATOR.advance(brief, trials.state, results)
    assert not end.tasks
    return end.state, {key[0] for task in trials.tasks for key in task.views}


def scored(state, brief, *objects):
    """The log-odds that shipped ones of 1 become, and the thresholds."""
    model = Model(CALIBRATOR.tuning(state, brief.views)["verification"].arrays)
    return np.array(calibrated(np.ones(len(objects)), objects, model, 0.77)).tolist()


@pytest.mark.parametrize(("scale", "angle", "size"), [(1, 0, (120, 90)), (0.5, 90, (45, 60))])
def test_a_paste_lies_where_its_pose_says(scale, angle, size):
    canvas, one = flat((0, 0, 0), (200, 200)), view(1)
    transform = translation(100, 100) @ pose(one, scale, angle)
    covered = paste(canvas, one, transform)
    assert outline_box(one, transform) == pytest.approx((100 - size[0] / 2, 100 - size[1] / 2, *size))
    assert covered.sum() == pytest.approx(one.mask.sum() * scale**2, rel=0.03)
    assert canvas[covered].mean(axis=0) == pytest.approx(one.pixels[one.mask].mean(axis=0), abs=4)


def test_backgrounds_are_seeded_and_come_from_the_users_scenes_if_there_are_any():
    first, again, other = (background((90, 60), [], np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert (first.shape, (first == again).all(), (first == other).all()) == ((60, 90, 3), True, False)
    assert (background((90, 60), [flat((9, 8, 7), (3, 1))], np.random.default_rng(0)) == (9, 8, 7)).all()


@pytest.mark.parametrize("size", [(120, 90), (6, 5), (700, 8)])
def test_a_trial_has_each_trouble_once_and_inside_the_scene(size):
    _, placements = trial_scene([view(1, size=size)] * 4, [], np.random.default_rng(3))
    assert tuple(one.trouble for one in placements) == TROUBLES
    assert all(outline_box(one.view, one.transform).clipped(640, 480).width > 0 for one in placements)


def test_detections_are_marked_against_the_pastes():
    one = view(1)
    placements = [Placement(one, "plain", translation(x, 0)) for x in (0, 300)]
    right = replace(detection("object 1", (3, 4, 120, 90), 0.5, (640, 480)), scale=1.1, angle=-2.0)
    others = [("object 1", 0), ("mug", 300), ("mug", 500)]
    wrong = [detection(name, (x, 0, 120, 90), 0.5, (640, 480)) for name, x in others]
    notes = marked((right, *wrong), placements, [False, True])
    assert notes.pastes[0][3:] == pytest.approx((120, 1, 0, 0, 5, 0.1, 2))
    assert (notes.pastes[1].held_out, notes.pastes[1].odds) == (True, MISSED)
    assert notes.strays == [("object 1", 0, "object 1"), ("mug", 0, "object 1"), ("mug", 0, "")]


def test_only_a_view_that_looks_like_a_kept_one_of_its_size_is_spare():
    views = [view(1), view(1, gain=0.97), view(2), view(1, size=(60, 45))]
    assert spare_views(views).tolist() == [False, True, False, False]


def test_easy_pastes_leave_a_score_alone_and_sure_mistakes_lower_it():
    easy = Notes(pastes=[pasted("a", 9)] * 24)
    assert fit_score("a", easy, 100)[1:3] == pytest.approx((0, 1), abs=0.001)
    fit = fit_score("a", replace(easy, strays=[Stray("a", 2, "")] * 10), 100)
    assert (fit.offset, fit.slope) == pytest.approx((-0.33, 0.985), abs=0.02)


def test_the_threshold_follows_the_rate_and_falls_only_on_the_users_own_backgrounds():
    notes = Notes(fits=[Fit("a", 0, 1, 150), Fit("flattered", 0.5, 1, 150)])
    assert thresholds(notes, brief()) == pytest.approx({"a": 0, "flattered": 0.5})
    assert thresholds(notes, brief(false_hits=0.002))["a"] == pytest.approx(math.log(10))
    assert thresholds(notes, brief(backgrounds=("x",)))["a"] == pytest.approx(0, abs=0.01)
    many = tuple(map(str, range(150)))
    assert thresholds(notes, brief(backgrounds=many))["a"] == pytest.approx(-math.log(2))


def test_an_object_that_a_background_passes_for_is_shut_out_there_and_reported():
    state, _ = outcome(brief("a", "b"), strays=[Stray("b", 5, ""), Stray("b", 3, "a")])
    (odds_a, odds_b), (least_a, least_b) = scored(state, brief("a", "b"), "a", "b")
    assert (odds_a, least_a) == pytest.approx((1, 0.5), abs=0.01)
    assert odds_b < 0.7 < 0.95 < least_b
    (advice,) = CALIBRATOR.findings(brief("a", "b"), state).advice
    assert advice.problem == "b is too unspecific: it was seen 5 times where nothing is."


def test_confused_and_weak_objects_are_reported():
    state, _ = outcome(brief("a", "b"), missed=["a3"], strays=[Stray("b", 6, "a")])
    assert [advice.problem for advice in CALIBRATOR.findings(brief("a", "b"), state).advice] == [
        "a is found in 0% of the pastes of its held-out views.",
        "a is taken for b in 5 of 24 pastes.",
    ]


def test_spare_views_leave_only_the_index_and_only_if_they_are_not_missed():
    state, _ = outcome(brief("a", "b"), spare=["a1", "a2", "b1"], missed=["b1"])
    tuning = CALIBRATOR.tuning(state, brief("a", "b").views)
    assert {stage: one.left_out for stage, one in tuning.items()} == {
        "matching": {"a1", "a2"},
        "grouping": {"a1", "a2"},
        "verification": set(),
    }


def test_only_new_and_changed_objects_are_tried_again():
    state, _ = outcome(brief("a", "b"), spare=["b1"], strays=[Stray("a", 2, "")])
    changed = replace(brief("a", "b", "c"), views=brief("a", "b", "c").views[:7] + brief("c").views)
    before = scored(state, changed, "a", "b", "c")
    assert [row[1:] for row in before] == [[1, 1], [0.77, 0.77]]
    assert not CALIBRATOR.tuning(state, changed.views)["matching"].left_out
    after, tried = outcome(changed, state, strays=[Stray("a", 9, "")])
    assert (tried, scored(after, changed, "a")[0][0]) == ({"b", "c"}, before[0][0])
    assert outcome(replace(changed, false_hits=0.5), after)[1] == set()
    assert outcome(replace(changed, backgrounds=("x",)), after)[1] == {"a", "b", "c"}


def test_a_catalog_that_is_never_found_still_gets_its_findings():
    state, _ = outcome(brief("a"), missed=["a0", "a1", "a2", "a3"])
    figures = dict(CALIBRATOR.findings(brief("a"), state).figures)
    assert (figures["Recall of known views"], figures["Found reliably"]) == ("0% of 12 pastes", "at no size")
