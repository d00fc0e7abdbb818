import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from findling.pipeline.conformance import check
from findling.pipeline.model_cache import ModelCache
from findling.pipeline.operators import Operator
from findling.pipeline.recogniser import Recogniser
from findling.pipeline.route_file import read_route
from findling.pipeline.routes import DEFAULT_ROUTE, Step, named_step
from findling.shared.context import Context
from findling.shared.errors import FindlingError
from findling.shared.geometry import Box, rotation, scaling, translation
from findling.shared.model import Model
from findling.shared.products import Hypothesis, Scene
from findling.shared.query import Query
from findling.shared.views import EnrolledView, View
from tests import pictures
from tests.pipeline.rig import SQUARE, TOY_ROUTE, StageProcess, installed, models_of, same, square_scene

EXAMPLE = Path(__file__).parents[2] / "examples" / "findling-slic"


def problems(step, route=DEFAULT_ROUTE):
    return [finding.problem for finding in check(step, route) if finding.problem]


@pytest.mark.parametrize(
    "step", [*DEFAULT_ROUTE, Step("verification", "none")], ids=lambda s: s.implementation
)
def test_the_built_in_stages_keep_their_contracts(step):
    assert problems(step) == []


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("toy-random", "the regions differ on a second run"),
        ("toy-vandal", "it wrote to the scene"),
        ("toy-loner", "its 0 edges are not the 565 pairs of regions that touch"),
        ("toy-array", "returned ndarray, not Regions"),
        ("toy-mute", "segmentation 'toy-mute' lacks segment"),
    ],
)
def test_check_says_what_was_broken(name, problem):
    assert problems(Step("segmentation", name))[0] == problem


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (Step("segmentation", "other"), "no implementation 'other'; installed: felzenszwalb, toy"),
        (Step("segmentation", "toy", {"sied": 3}), "no setting 'sied'; it has side"),
        (Step("segmentation", "toy", {"side": "3"}), "side must be a value such as 20, not '3'"),
        (Step("segmentation", "toy-absent"), "cannot be loaded"),
        (Step("blending", "toy"), "no stage 'blending'"),
        (named_step("segmentation", "unix:/run/socket"), "must be HOST:PORT"),
    ],
)
def test_a_step_that_cannot_be_loaded_says_why(step, message):
    with pytest.raises(FindlingError, match=message):
        Operator.load(step)


def test_the_example_plug_in_gives_the_same_in_process_and_by_address(tmp_path):
    install = [
        "pip",
        "install",
        "--quiet",
        "--offline",
        "--no-cache",
        "--no-deps",
        "--python",
        sys.executable,
    ]
    subprocess.run([sys.executable, "-m", "uv", *install, "--target", tmp_path / "site", EXAMPLE], check=True)
    thing = pictures.plain_object()
    view = View.cut("part", "top", thing[..., :3], thing[..., 3] > 127)
    scene = Scene(pictures.paste(pictures.background(size=(320, 240)), thing, (200, 110), angle=30))
    local = read_route(EXAMPLE / "pipeline.toml")

    with installed(tmp_path / "site"), StageProcess(local[3], tmp_path / "log") as server:
        remote = (*local[:3], named_step("segmentation", server.address), *local[4:])
        recognisers = [Recogniser(route) for route in (local, remote)]
        here, there = (one.detect(scene, models_of(one, view), Context()) for one in recognisers)
        assert problems(local[3]) == problems(remote[3]) == []

    assert here[0].box == pytest.approx(pictures.pasted_box(thing, (200, 110), angle=30), abs=6)
    assert same(here, there)
    assert len({one.operators[3].key for one in (*recognisers, Recogniser())}) == 3


def test_a_setting_changes_the_keys_of_all_that_is_derived_from_it_and_no_others():
    other = (*TOY_ROUTE[:2], replace(TOY_ROUTE[2], settings={"side": 5}), *TOY_ROUTE[3:])
    before, after = (
        [one.model_key(op) for op in one.learners] for one in map(Recogniser, (TOY_ROUTE, other))
    )
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, True]


def test_the_sequence_keeps_the_engines_order_and_leaves_out_what_nothing_reads():
    route = (TOY_ROUTE[2], Step("matching", "toy-pixels"), TOY_ROUTE[4], TOY_ROUTE[1], TOY_ROUTE[0])
    steps = [operator.step for operator in Recogniser(route).sequence]
    assert steps == [route[1], TOY_ROUTE[0], TOY_ROUTE[1], TOY_ROUTE[4]]


def test_without_verification_the_best_hypothesis_of_each_place_is_a_detection():
    picture = np.zeros((30, 50, 3), np.uint8)
    view = View.cut("bar", "side", picture, np.pad(np.ones((10, 20), bool), ((5, 15), (10, 20))))
    pose = translation(100, 80) @ rotation(90) @ scaling(2, 2) @ translation(-10, -5)
    hypotheses = (
        Hypothesis("bar", Box(91, 60, 20, 40), 0.6),
        Hypothesis("bar", Box(90, 60, 20, 40), 0.8, view.key, pose),
        Hypothesis("bar", Box(-10, 0, 20, 10), 0.3),
        Hypothesis("bar", Box(500, 0, 20, 10), 0.9),
    )
    operator = Operator.load(Step("verification", "none"))
    model = operator.compile([EnrolledView(view)], Context())
    inputs = {"scene": square_scene(), "hypotheses": hypotheses}

    turned, cut_off = operator.run(inputs, model, Context(Query(min_score=0.1)))

    assert (turned.view, turned.score, turned.mask.to_array().sum()) == ("side", 0.8, 800)
    assert (*turned.center, turned.scale, turned.angle) == pytest.approx((100, 80, 2, 90))
    assert turned.transform @ [20, 10, 1] == pytest.approx([100, 80, 1])
    assert (cut_off.box, cut_off.visible, cut_off.mask.to_array().sum()) == ((0, 0, 10, 10), 0.5, 100)
    assert len(operator.run(inputs, model, Context())) == 1


def test_a_plug_ins_hypotheses_name_its_stage():
    segmenter, grouper = map(Operator.load, TOY_ROUTE[2:4])
    regions = segmenter.run({"scene": square_scene()}, None, Context())
    (found,) = grouper.run(
        {"regions": regions}, grouper.compile([EnrolledView(SQUARE)], Context()), Context()
    )
    assert (found.box, found.engine) == ((30, 20, 40, 40), "grouping")


def test_the_model_cache_lets_the_least_recently_used_go():
    cache = ModelCache(capacity=25_000)
    models = {name: Model({"a": np.zeros(10_000, np.uint8)}) for name in "abc"}
    cache.put("a", models["a"])
    cache.put("b", models["b"])
    assert cache.put("a", models["c"]) is models["a"]
    cache.put("c", models["c"])
    assert [cache.get(name) for name in "abc"] == [models["a"], None, models["c"]]
    large = cache.put("large", Model({"a": np.zeros(99_000, np.uint8)}))
    assert [cache.get(name) for name in ("a", "c", "large")] == [None, None, large]


def test_a_local_route_imports_no_transport():
    code = """
import sys, findling.pipeline.route_file
from findling.pipeline.recogniser import Recogniser
Recogniser()
print([name for name in ("grpc", "google.protobuf", "pika", "prometheus_client") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
