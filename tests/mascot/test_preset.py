import numpy as np
import pytest

from findling.client import Example, Finder, open_library
from findling.pipeline.conformance import check
from findling.pipeline.recogniser import Recogniser
from findling.pipeline.route_file import preset_route, read_route
from findling.pipeline.routes import DEFAULT_ROUTE, Step, named_step
from findling.shared.context import Context
from findling.shared.errors import InputError, NotFoundError
from findling.shared.products import Scene
from findling.shared.views import View
from tests import pictures
from tests.pipeline.rig import models_of, same, served

ROUTE = preset_route("mascot")
PACKETS = {f"packet {seed}": pictures.textured_object(seed) for seed in range(4)}
EXAMPLES = [Example(pixels, name) for name, pixels in PACKETS.items()]
PACKET = PACKETS["packet 2"]
VIEW = View.cut("packet", "front", PACKET[..., :3], PACKET[..., 3] > 127)
SCENE = pictures.paste(pictures.background(), PACKET, (300, 200), 1.2, 3)


@pytest.fixture(scope="module")
def finder():
    return Finder(EXAMPLES, preset="mascot")


@pytest.mark.parametrize(("scale", "angle"), [(0.6, 0), (1, -5), (1.8, 5)])
def test_it_finds_the_object_and_its_pose(finder, scale, angle):
    (found,) = finder.find(pictures.paste(pictures.background(), PACKET, (300, 200), scale, angle))
    assert found.object == "packet 2"
    assert found.center == pytest.approx((300, 200), abs=2)
    assert found.scale == pytest.approx(scale, rel=0.04)
    assert found.angle == pytest.approx(angle, abs=2)


def test_it_finds_a_half_hidden_object(finder):
    scene = SCENE.copy()
    scene[:, :295] = pictures.background(1)[:, :295]
    (found,) = finder.find(scene)
    assert (found.object, found.center) == ("packet 2", pytest.approx((300, 200), abs=3))


def test_it_finds_every_copy(finder):
    scene, centres = pictures.background(), [(100, 100), (230, 330), (360, 120), (520, 350)]
    for centre in centres:
        scene = pictures.paste(scene, PACKET, centre)
    assert np.array(sorted(one.center for one in finder.find(scene))) == pytest.approx(
        np.array(centres), abs=2
    )


def test_it_finds_nothing_in_clutter_or_turned_far(finder):
    assert not list(finder.find(pictures.background()))
    assert not list(finder.find(pictures.paste(pictures.background(), PACKET, (300, 200), 1, 90)))


def test_a_view_without_points_finds_nothing():
    sliver = View.cut("sliver", "front", np.full((1, 30, 3), 128, np.uint8), np.ones((1, 30), bool))
    recogniser = Recogniser(ROUTE)
    assert recogniser.detect(Scene(SCENE), models_of(recogniser, sliver), Context()) == ()


@pytest.mark.parametrize("step", ROUTE[:2], ids=lambda step: step.stage)
def test_its_stages_keep_their_contracts(step):
    assert [finding.problem for finding in check(step, ROUTE) if finding.problem] == []


def test_over_grpc_it_gives_the_same_detections():
    def detect(route):
        recogniser = Recogniser(route)
        return recogniser.detect(Scene(SCENE), models_of(recogniser, VIEW), Context())

    with served(*ROUTE[:3]) as address:
        remote = detect(tuple(named_step(step.stage, address) for step in ROUTE[:3]))
    assert len(remote) == 1
    assert same(remote, detect(ROUTE))


def test_a_stored_catalog_is_enrolled_again_for_other_resolutions(tmp_path):
    with open_library(tmp_path, preset="mascot") as library:
        library.add("packets", EXAMPLES[2:3])
        assert len(library.finder("packets").find(SCENE)) == 1
    with open_library(
        tmp_path, route=(Step("encoding", "mascot", {"resolutions": [4]}), *ROUTE[1:])
    ) as library:
        assert len(library.finder("packets").find(SCENE)) == 0


def test_a_pipeline_file_changes_a_preset(tmp_path):
    file = tmp_path / "pipeline.toml"
    changes = "[matching.settings]\ntheta = 12\n[verification.settings]\nmax_overlap = 0.3"
    wanted = (
        ROUTE[0],
        Step("matching", "mascot", {"theta": 12}),
        Step("verification", "none", {"min_score": 0.6, "max_overlap": 0.3}),
        Step("calibration", "none"),
    )
    file.write_text(changes)
    assert read_route(file, "mascot") == wanted
    file.write_text(f'preset = "mascot"\n{changes}')
    assert read_route(file) == read_route(file, "mascot") == wanted
    with pytest.raises(InputError, match="starts from the preset 'mascot', not from 'memori'"):
        read_route(file, "memori")
    file.write_text('preset = "mascot"\nverification.implementation = "dense"')
    assert read_route(file)[2] == Step("verification", "dense")


def test_wrong_choices_are_explained():
    with pytest.raises(NotFoundError, match="no preset 'mascott'; the presets are mascot"):
        Finder(EXAMPLES, preset="mascott")
    with pytest.raises(InputError, match="a route or a preset, not both"):
        Finder(EXAMPLES, route=DEFAULT_ROUTE, preset="mascot")
