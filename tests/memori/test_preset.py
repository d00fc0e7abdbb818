import cv2
import numpy as np
import pytest

from findling.client import Example, Finder, open_library
from findling.grouping.memori import MemoriGrouper
from findling.pipeline.conformance import check
from findling.pipeline.recogniser import Recogniser
from findling.pipeline.route_file import preset_route, read_route
from findling.pipeline.routes import Step, named_step
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.geometry import Box, box_overlaps, translation
from findling.shared.memori.parameters import Parameters, shipped
from findling.shared.products import Hypothesis, Scene
from findling.shared.views import EnrolledView
from findling.verification.memori import MemoriVerifier
from tests import pictures
from tests.memori.drawn import OBJECTS, VIEWS, model_of, scene_of
from tests.pipeline.rig import same, served

ROUTE = preset_route("memori")
STEPS = tuple(step for step in ROUTE if step.stage != "calibration")
EXAMPLES = [Example(pixels, name) for name, pixels in OBJECTS.items()]
SCENE = scene_of(("packet 1", (110, 150), 1.1, 30), ("part 0", (290, 150), 1.2, -70))


@pytest.fixture(scope="module")
def finder():
    return Finder(EXAMPLES, preset="memori")


def detect(route, scene=SCENE):
    recogniser = Recogniser(route)
    models = recogniser.compile([recogniser.enrol(view, Context()) for view in VIEWS], Context())
    return recogniser.detect(Scene(scene), models, Context())


@pytest.mark.parametrize("name", ["packet 2", "part 1"])
@pytest.mark.parametrize(("scale", "angle"), [(0.7, 100), (1, -5), (1.3, -160)])
def test_it_finds_the_object_and_its_pose(finder, name, scale, angle):
    (found,) = finder.find(scene_of((name, (200, 150), scale, angle)))
    assert found.object == name
    assert found.center == pytest.approx((200, 150), abs=3)
    box = pictures.pasted_box(OBJECTS[name], (200, 150), scale, angle)
    assert box_overlaps(np.array([found.box]), np.array([box])) > 0.8
    assert found.scale == pytest.approx(scale, rel=0.04)
    assert found.angle == pytest.approx(angle, abs=2)


def test_it_finds_every_copy(finder):
    found = finder.find(scene_of(("part 0", (90, 150), 1, 0), ("part 0", (290, 150), 1, 45)))
    assert np.array(sorted(one.center for one in found)) == pytest.approx(
        np.array([(90, 150), (290, 150)]), abs=2
    )


def test_it_finds_nothing_in_clutter_or_outside_the_domain(finder):
    assert not list(finder.find(scene_of()))
    assert not list(finder.find(scene_of(("part 0", (200, 150), 0.3, 0))))


def test_scale_is_relative_to_the_example_as_given():
    large = cv2.resize(OBJECTS["part 0"], None, fx=5, fy=5)
    scene = pictures.paste(pictures.flat(size=(1200, 900)), large, (600, 450), 1.3, 20)
    (found,) = Finder([Example(large, "part")], preset="memori").find(scene)
    assert (found.scale, found.angle) == (pytest.approx(1.3, rel=0.03), pytest.approx(20, abs=2))
    assert found.center == pytest.approx((600, 450), abs=7)  # A hundredth of its length.


@pytest.mark.parametrize("step", STEPS[1:], ids=lambda step: step.stage)
def test_its_stages_keep_their_contracts(step):
    assert [finding.problem for finding in check(step, ROUTE) if finding.problem] == []


def test_over_grpc_it_gives_the_same_detections():
    with served(*STEPS) as address:
        remote = detect(tuple(named_step(step.stage, address) for step in STEPS))
    assert len(remote) == 2
    assert same(remote, detect(ROUTE))


def test_a_stored_catalog_is_calibrated(tmp_path):
    route = (*STEPS, Step("calibration", "memori", {"pastes": 20, "scenes": 0}))
    with open_library(tmp_path, route=route) as library:
        library.add("parts", EXAMPLES[3:])
        report = library.calibrate("parts")
        assert dict(report.figures)["Relevant views"] == "2 of 2"
        (found,) = library.finder("parts").find(scene_of(("part 0", (290, 150), 1.2, -70)))
        assert (found.object, found.center) == ("part 0", pytest.approx((290, 150), abs=2))


def test_settings_overrule_calibration_which_overrules_what_is_shipped():
    arrays = {**model_of(VIEWS).arrays, "L": np.array(7), "K": np.array(9)}
    p = Parameters.of(arrays, {"K": 11, "L": None, "alpha_2": 3})
    assert (shipped()["d_g"], 7, 11) == (p.d_g, p.L, p.K)
    assert p.A_max == 9 * max(view.mask.sum() for view in VIEWS)


def test_a_pipeline_file_sets_a_parameter(tmp_path):
    file = tmp_path / "pipeline.toml"
    file.write_text('preset = "memori"\ngrouping.settings.L = 15')
    assert [one.object for one in detect(read_route(file))] == ["part 0"]


@pytest.mark.parametrize(
    "settings", [{"K": 0}, {"K": 1.5}, {"f": 0.5}, {"d_g": "x"}, {"alpha_1": 2, "alpha_2": 1}]
)
def test_wrong_settings_are_refused(settings):
    with pytest.raises(InputError, match=f"{next(iter(settings))} must"):
        MemoriGrouper(**settings)


@pytest.mark.parametrize("posed", [True, False])
def test_its_verification_takes_hypotheses_without_masks(posed):
    view, verifier = VIEWS[3], MemoriVerifier()
    box, model = Box(100, 80, *view.size), verifier.compile([EnrolledView(view)], Context())
    claim = Hypothesis(view.object, box, 0.9, *((view.key, translation(100, 80)) if posed else ()))
    scene, outside = Scene(scene_of((view.object, box.center))), Hypothesis(view.object, Box(900, 0, 9, 9), 1)
    (found,) = verifier.verify(scene, (claim, outside), model, Context())
    assert (found.scale, found.angle) == pytest.approx((1, 0), abs=0.3)
    assert found.center == pytest.approx(box.center, abs=1)
