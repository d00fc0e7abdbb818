"""Rounds of a toy calibrator: in a store, on a gateway, and called alone."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import grpc
import pytest

from findling.client import Example, FindlingError, InputError, NotFoundError, open_library
from findling.library.store import Store
from findling.pipeline.calibration.rounds import Calibration
from findling.pipeline.calibration.service import calibration_service
from findling.pipeline.recogniser import Recogniser
from findling.pipeline.route_file import read_route
from findling.pipeline.routes import Step
from findling.pipeline.rpc.channel import connect
from findling.pipeline.rpc.models import pack_view
from findling.pipeline.rpc.server import Listener, serving
from findling.shared.views import View
from findling.v1.calibration_pb2 import CalibrateRequest
from findling.v1.calibration_pb2_grpc import CalibrationServiceStub
from tests.calibration.tally import ROUTE, Tally
from tests.gateway.conftest import gateway_on_threads
from tests.library import toys
from tests.library.toys import shelf, tile
from tests.pictures import flat
from tests.pipeline.rig import until

EXAMPLES = [Example(tile(1), "a", "front"), Example(tile(2), "a", "spare"), Example(tile(3), "b", "front")]


@pytest.fixture(params=["local", "remote"])
def library(request, ran):
    with ExitStack() as stack:
        remote = request.param == "remote"
        place = {"server": stack.enter_context(gateway_on_threads(ROUTE))} if remote else {"route": ROUTE}
        library = stack.enter_context(open_library(**place))
        library.add("shop", EXAMPLES)
        yield library


def found(library, *seeds):
    return [detection.object for detection in library.finder("shop").find(shelf(*seeds))]


def test_each_round_sees_its_own_tuning_and_the_outcome_reaches_the_catalog(home, library):
    before, news = library.finder("shop"), []
    report = library.calibrate("shop", on_progress=lambda *one: news.append(one))
    assert dict(report.figures) == {"found": "[3, 2]", "builds on": "False"}
    assert report.html.count("data:image/jpeg") == 3
    assert news[-1][1] == news[-1][2]
    assert found(library, 1, 2, 3) == ["a", "b"]
    assert library.objects("shop")[0].views == ("front", "spare")
    assert len(before.find(shelf(1, 2, 3))) == 3


def test_the_outcome_outlasts_changes_to_the_catalog(library, ran):
    library.calibrate("shop")
    library.add("shop", Example(tile(4), "c", "front"))
    library.remove("shop", "b")
    assert (found(library, 1, 2, 3, 4), len(ran)) == (["a", "c"], 6)
    assert dict(library.calibrate("shop").figures)["builds on"] == "True"


def test_tasks_get_the_users_backgrounds(library):
    report = library.calibrate("shop", backgrounds=[flat(size=(7, 5)), flat(size=(2560, 20))])
    assert dict(report.figures)["found"] == f"[{3 + 30 * (7 + 1280)}, {2 + 30 * (7 + 1280)}]"


def test_a_task_that_fails_leaves_the_catalog_as_it_was(library, monkeypatch):
    monkeypatch.setattr(Tally, "fails_at", 4)
    with pytest.raises(InputError, match="the trial went wrong"):
        library.calibrate("shop")
    assert found(library, 2) == ["a"]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"catalog": "shed"}, NotFoundError, "no catalog"),
        ({"false_hits": 0}, InputError, "above 0"),
        ({"false_hits": float("nan")}, InputError, "above 0"),
        ({"backgrounds": [b"text"]}, InputError, "scene: "),
        ({"backgrounds": "one.jpg"}, InputError, "in a list"),
    ],
)
def test_bad_requests_are_refused(ran, arguments, error, message):
    with open_library(route=ROUTE) as library, pytest.raises(error, match=message):  # noqa: PT012
        library.add("shop", EXAMPLES)
        library.calibrate(**{"catalog": "shop"} | arguments)


def test_an_interrupted_calibration_repeats_no_task_and_leaves_nothing_behind(ran, monkeypatch):
    with open_library(route=ROUTE) as library:
        library.add("shop", EXAMPLES)
        monkeypatch.setattr(Tally, "fails_at", 4)
        with pytest.raises(InputError):
            library.calibrate("shop")
        monkeypatch.setattr(Tally, "fails_at", None)
        assert dict(library.calibrate("shop").figures)["found"] == "[3, 2]"
        assert sorted(ran) == [0, 1, 2, 10, 11, 12]
        with closing((store := Store.open()).database):
            assert not store.blobs.objects.list("trials").collect()
            library.remove("shop")
            assert not store.blobs.objects.list().collect()


def test_an_outcome_is_only_for_the_stages_that_it_was_made_with(ran, monkeypatch, caplog):
    with open_library(route=ROUTE) as library:
        library.add("shop", EXAMPLES)
        library.calibrate("shop")
    other = (*toys.ROUTE, Step("calibration", "none"))
    with open_library(route=other) as library:
        assert found(library, 2) == ["a"]
        with pytest.raises(InputError, match="no calibration"):
            library.calibrate("shop")
    with open_library(route=ROUTE) as library:
        assert found(library, 2) == []
    monkeypatch.setattr(toys.Verifier, "version", "2")
    caplog.clear()
    with open_library(route=ROUTE) as library:
        assert found(library, 2) == ["a"]
    assert "calibrate it again" in caplog.text


def test_a_second_caller_joins_the_job_and_both_learn_that_it_is_cancelled(ran, monkeypatch):
    go, callers = threading.Event(), []
    monkeypatch.setattr(Tally, "run", lambda *_: go.wait(30) and {})

    def call():
        with pytest.raises(FindlingError) as caught:
            library.calibrate("shop", on_progress=lambda *_: callers.append(threading.get_ident()))
        assert "is cancelled" in str(caught.value)

    with gateway_on_threads(ROUTE) as address, open_library(server=address) as library:
        library.add("shop", EXAMPLES)
        with ThreadPoolExecutor(2) as pool:
            calls = [pool.submit(call), pool.submit(call)]
            until(lambda: len(set(callers)) == 2 and library.jobs()[0].doing == "Round 0")
            (job,) = library.jobs()
            with pytest.raises(InputError, match="is a calibration"):
                list(library.results(job.id))
            library.cancel(job.id)
            go.set()
            assert (job.total, [call.result() for call in calls]) == (3, [None, None])


def test_the_service_called_alone_streams_progress_and_then_the_adjustments(ran):
    views = [View.cut(one.object, one.view, one.picture, one.picture[..., 0] >= 0) for one in EXAMPLES]
    request = CalibrateRequest(views=map(pack_view, views))
    with serving([calibration_service(Calibration(Recogniser(ROUTE)))], Listener()) as address:
        stub = CalibrationServiceStub(connect(address))
        *news, last = stub.Calibrate(request)
        assert [(one.progress.title, one.progress.done) for one in news[2:5]] == [
            ("Round 0", 2),
            ("Round 0", 3),
            ("Round 1", 0),
        ]
        assert last.result.adjustments["matching"].left_out == [views[1].key]
        request.earlier.CopyFrom(last.result.outcome)
        assert [one.value for one in list(stub.Calibrate(request))[-1].result.report.figures] == [
            "[3, 2]",
            "True",
        ]
        for bad in CalibrateRequest(), CalibrateRequest(views=request.views, backgrounds=[b"text"]):
            with pytest.raises(grpc.RpcError) as caught:
                list(stub.Calibrate(bad))
            assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ('calibration = "none"', Step("calibration", "none")),
        ("[calibration.settings]\nempty_scenes = 5", Step("calibration", "pastes", {"empty_scenes": 5})),
    ],
)
def test_a_pipeline_file_names_the_calibration(tmp_path, text, step):
    (tmp_path / "pipeline.toml").write_text(text)
    assert read_route(tmp_path / "pipeline.toml")[-1] == step
