from itertools import product

import cv2
import numpy as np
import pytest

from findling.calibration.memori import MemoriCalibrator, exploration, invariance, paths, view_selection
from findling.calibration.memori.report import parameters
from findling.calibration.memori.segmentation_noise import best_regions, least_scale
from findling.pipeline.calibration.loose import LooseViews
from findling.pipeline.calibration.report import report_of
from findling.pipeline.calibration.rounds import Calibration
from findling.pipeline.recogniser import Recogniser
from findling.pipeline.route_file import preset_route
from findling.pipeline.routes import Step
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.products import Scene
from tests.memori.drawn import OBJECTS, VIEWS, model_of, scene_of, view_of


def calibrate(views, earlier=None, context=None, **settings):
    """The outcome, its findings, a function that detects with it, and the number of tasks of each round."""
    steps = [step for step in preset_route("memori") if step.stage != "calibration"]
    recogniser = Recogniser((*steps, Step("calibration", "memori", {"pastes": 3, "scenes": 0} | settings)))
    calibration, supplies, tasks = Calibration(recogniser), LooseViews(recogniser, views, [], Context()), {}
    brief, context = supplies.brief(), context or Context()
    outcome = calibration.outcome(
        brief, earlier, supplies, context, lambda title, _, n: tasks.update({title: n})
    )
    models = supplies.models(calibration.calibrator.tuning(outcome, brief.views), context)
    findings = calibration.calibrator.findings(brief, outcome)
    assert "<svg" in report_of("Report", findings, lambda key: supplies.view(key, context)).html
    return (
        outcome,
        findings,
        lambda scene: recogniser.detect(Scene(scene), models, context),
        list(tasks.values()),
    )


def test_one_view_stands_for_each_distinct_side():
    def sides(object, gain):
        """Four takes of each of three sides."""
        takes = [
            OBJECTS[f"packet {side}"] * gain * (1 - take / 400) for side in range(3) for take in range(4)
        ]
        return [view_of(pixels.astype(np.uint8), object, f"{n:02}") for n, pixels in enumerate(takes)]

    model = model_of([*sides("box", 1), *sides("can", 0.9), VIEWS[3]])
    views = view_selection.select(np.array(["box", "can", "part 0"]), model.arrays, tau_a=0.01, h=10)
    assert views["left_out"].all()
    assert views["replaced"].all()
    assert views["relevant"][:24].reshape(6, 4).sum(axis=1).tolist() == [1] * 6
    assert view_selection.recognised_by_reduced(views).all()


def test_the_domain_is_where_errors_are_rare():
    rho = np.ones((11, 11))
    rho[:2], rho[10] = 0.9, 0.985
    assert invariance.scale_range(rho, 0.01) == {"alpha_1": 0.56, "alpha_2": 1.82}
    assert invariance.scale_range(rho, 0.02) == {"alpha_1": 0.56, "alpha_2": 2.0}
    assert invariance.scale_range(rho / 2, 0.01) == {"alpha_1": 0.56, "alpha_2": 2.0}


def test_the_chosen_regions_maximise_the_overlap_index():
    labels = np.kron(np.arange(9).reshape(3, 3), np.ones((10, 10), int))
    for x, y, radius in (15, 15, 9), (11, 13, 10), (20, 9, 7):
        truth = cv2.circle(np.zeros((30, 30), np.uint8), (x, y), radius, 1, -1)
        depths = sum(cv2.distanceTransform(side, cv2.DIST_L1, 3) for side in (truth, 1 - truth))

        def index(chosen, truth=truth > 0, depths=depths):
            covered = np.array(chosen)[labels]
            return (covered & truth).sum() / ((covered & truth).sum() + depths[covered != truth].sum())

        assert tuple(best_regions(labels, truth > 0)) == max(product((False, True), repeat=9), key=index)


@pytest.mark.parametrize(("lost_below", "alpha_1"), [(0, 0.2), (0.35, 0.38), (1, 0.56)])
def test_segmentation_narrows_the_domain(lost_below, alpha_1):
    scales, names = np.linspace(0.2, 2, 500), np.full(500, "box")
    noise = {"added": np.zeros(500), "subtracted": np.where(scales < lost_below, 50, 0)}
    assert least_scale({"scale": scales, "object": names, "taken_for": names} | noise, 0.2, 0.01) == alpha_1


def test_k_counts_worse_ancestors_in_a_row():
    assert paths.k_b(np.array([1, 2, 3, 2, 1.2, 2, 1, 2.5]), 2).tolist() == [0, 1, 2, 0, 0]


def test_the_least_effort_that_does_well_is_chosen():
    overlaps = np.full((len(exploration.VARIANTS), 4), 0.8)
    assert exploration.estimate(overlaps, 40) == {"s": 43, "N_s": 1, "M": 15, "M_o": 20, "K": 50}
    overlaps[2] = 0.8, 0.85, 0.9, 0.901
    assert exploration.estimate(overlaps, 40) == {"s": 43, "N_s": 1, "M": 30, "M_o": 20, "K": 80}


def test_a_calibrated_catalog_finds_its_objects():
    outcome, findings, detect, _ = calibrate(VIEWS, pastes=10, scenes=1)
    p = parameters(outcome)
    assert 0 < p.d_o < p.d_g < p.D_g < 0.6
    assert p.alpha_1 <= 0.56
    assert p.A_max == 4 * max(view.mask.sum() for view in VIEWS)
    assert 10 < p.L <= p.K
    assert dict(findings.figures)["Relevant views"] == "5 of 5"
    found = detect(scene_of(("packet 1", (110, 150), 1.1, 30), ("part 0", (290, 150), 1.2, -70)))
    assert sorted(one.object for one in found) == ["packet 1", "part 0"]


def test_adding_an_object_measures_only_that_one():
    before, *_, tasks = calibrate(VIEWS[3:], context=Context(threads=1))
    after, *_, more = calibrate(VIEWS[2:], before)
    assert (tasks, more) == ([1, 2, 2], [1, 1, 1])
    assert sorted(after["pastes.D"]) == sorted(calibrate(VIEWS[2:])[0]["pastes.D"])
    assert set(calibrate(VIEWS[4:], after)[0]["pastes.object"]) == {"part 1"}


def test_twins_are_reported():
    _, findings, *_ = calibrate([view_of(OBJECTS["part 0"], name) for name in ("left", "right")])
    assert findings.advice[0].problem == "right is taken for left in 100% of its trials."


def test_a_sliver_can_be_calibrated():
    outcome, *_ = calibrate([view_of(np.full((2, 30, 4), 200, np.uint8))], scenes=1)
    assert parameters(outcome).alpha_2 == 2


@pytest.mark.parametrize("settings", [{"epsilon": 2}, {"d_g_percentile": 101}, {"pastes": 2.5}])
def test_wrong_settings_are_refused(settings):
    with pytest.raises(InputError, match="must be"):
        MemoriCalibrator(**settings)
