import base64
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import grpc
import numpy as np
import pytest

from findling.pipeline.errors import ConflictError
from findling.pipeline.model_cache import ModelCache
from findling.pipeline.operators import Operator
from findling.pipeline.recogniser import Recogniser
from findling.pipeline.routes import DEFAULT_ROUTE, Step, named_step
from findling.pipeline.rpc.channel import connect
from findling.pipeline.rpc.models import pack_model
from findling.pipeline.rpc.products import pack_scene, unpack_features
from findling.pipeline.rpc.server import Listener
from findling.shared.context import Context
from findling.shared.errors import CancelledError
from findling.shared.model import Model
from findling.shared.pictures import encode_png
from findling.shared.products import Scene
from findling.shared.query import Query
from findling.shared.views import View
from findling.v1.encoding_pb2 import EncodeRequest
from findling.v1.encoding_pb2_grpc import EncodingServiceStub
from findling.v1.matching_pb2 import MatchingServiceCompileRequest, MatchRequest
from findling.v1.matching_pb2_grpc import MatchingServiceStub
from findling.v1.products_pb2 import Picture
from tests import pictures
from tests.pipeline.rig import RAISE, SQUARE, TOY_ROUTE, models_of, same, served, square_scene, until
from tests.tools import program


def remote(route, address):
    """A server offers each stage's first step."""
    firsts = {step.stage: step for step in reversed(route)}.values()
    return Recogniser(tuple(named_step(step.stage, address) if step in firsts else step for step in route))


def failure(method, request, **options):
    with pytest.raises(grpc.RpcError) as caught:
        method(request, **options)
    return f"{caught.value.code().name}: {caught.value.details()}"


def test_five_remote_stages_give_the_detections_of_one_process():
    things = {"packet": pictures.textured_object(), "part": pictures.plain_object()}
    views = [View.cut(name, "front", thing[..., :3], thing[..., 3] > 127) for name, thing in things.items()]
    pixels = pictures.paste(pictures.background(), things["packet"], (150, 140), 1.2, 40)
    scene = Scene(pictures.paste(pixels, things["part"], (450, 300), 0.9, -70))
    context = Context(Query(min_score=0))
    with served(*DEFAULT_ROUTE) as address:
        both = Recogniser(), remote(DEFAULT_ROUTE, address)
        here, there = (one.detect(scene, models_of(one, *views), context) for one in both)
    assert {found.object for found in here[:2]} == {"packet", "part"}
    assert same(here, there)


def test_grpcurl_gets_from_an_example_picture_to_a_detection():
    def call(method, **request):
        command = [program("grpcurl"), "-plaintext", "-d", "@", address, f"findling.v1.{method}"]
        return json.loads(subprocess.check_output(command, input=json.dumps(request), text=True))

    def picture(scene):
        return {"file": base64.b64encode(encode_png(scene.pixels)).decode()}

    example, scene = picture(square_scene(side=20, size=(80, 60), order=100)), picture(square_scene(x=90))
    with served(*TOY_ROUTE) as address:
        views = call("EncodingService/Enrol", views=[{"view": {"object": "tile", "picture": example}}])
        views = call("SegmentationService/Enrol", **views)
        matcher, verifier = (
            call(f"{stage}Service/Compile", **views) for stage in ("Matching", "Verification")
        )
        features = call("EncodingService/Encode", scene=scene)
        hypotheses = call("MatchingService/Match", **features, model_hash=matcher["model_hash"])["hypotheses"]
        reply = call(
            "VerificationService/Verify", scene=scene, hypotheses=hypotheses, model=verifier["model"]
        )
    (found,) = reply["detections"]
    assert (found["object"], found["box"]) == ("tile", {"x": 90, "y": 20, "width": 40, "height": 40})
    assert found["scale"] == pytest.approx(2, rel=0.11)


def test_a_48_megapixel_scene_goes_through_as_raw_pixels():
    scene = square_scene(x=7000, y=5000, side=2, size=(8000, 6000))
    with served(TOY_ROUTE[0]) as address, connect(address) as channel:
        reply = EncodingServiceStub(channel).Encode(EncodeRequest(scene=pack_scene(scene)))
    assert unpack_features(reply.features).points[0].tolist() == [7000.5, 5000.5]


def test_the_proxy_sends_a_model_again_when_the_server_has_let_it_go():
    with served(*TOY_ROUTE, models=ModelCache(capacity=0)) as address:
        recogniser = remote(TOY_ROUTE, address)
        models = models_of(recogniser, SQUARE)
        for x in (10, 50):
            assert recogniser.detect(square_scene(x=x), models, Context())[0].box == (x, 20, 40, 40)


def test_failures_have_canonical_codes_and_say_what_to_do():
    with served(*TOY_ROUTE) as address, connect(address) as channel:
        encode, matching = EncodingServiceStub(channel).Encode, MatchingServiceStub(channel)
        bare = {"view": {"object": "square", "picture": pack_scene(square_scene())}}
        foreign = pack_model(Model({}), "other")
        found = [
            failure(encode, EncodeRequest()),
            failure(encode, EncodeRequest(scene=Picture(file=b"text"))),
            failure(encode, EncodeRequest(scene=pack_scene(square_scene(order=RAISE)))),
            failure(matching.Match, MatchRequest()),
            failure(matching.Match, MatchRequest(model_hash="0")),
            failure(matching.Match, MatchRequest(model=foreign)).partition(",")[0],
            failure(matching.Compile, MatchingServiceCompileRequest()),
            failure(matching.Compile, MatchingServiceCompileRequest(views=[bare])),
        ]
    assert found == [
        "INVALID_ARGUMENT: EncodeRequest.scene is missing",
        "INVALID_ARGUMENT: not a picture in a format that Findling reads",
        "INTERNAL: failed with RuntimeError; the server's log has the details",
        "INVALID_ARGUMENT: the request needs a model or a model_hash: Compile gives both",
        "FAILED_PRECONDITION: the server does not hold that model: repeat the call with the model itself",
        "INVALID_ARGUMENT: the model is for version 'other'",
        "INVALID_ARGUMENT: the request needs at least one view",
        "INVALID_ARGUMENT: each view needs its features: pass the views through EncodingService.Enrol",
    ]


def test_a_deadline_stops_the_work(tmp_path):
    diary = tmp_path / "diary"
    with served(Step("encoding", "toy", {"seconds": 20, "diary": str(diary)})) as address:
        request = EncodeRequest(scene=pack_scene(square_scene()))
        assert "DEADLINE_EXCEEDED" in failure(
            EncodingServiceStub(connect(address)).Encode, request, timeout=1
        )
        until(lambda: diary.read_text().split() == ["began", "stopped"], timeout=10)


def test_cancelling_a_proxy_stops_the_servers_work(tmp_path):
    diary = tmp_path / "diary"
    slow = Step("encoding", "toy", {"seconds": 20, "diary": str(diary)})
    with served(slow, listener=Listener(token="t")) as address, pytest.MonkeyPatch.context() as patch:
        patch.setenv("THEIRS", "t")
        proxy = Operator.load(Step("encoding", "remote", {"address": address, "token_env": "THEIRS"}))
        with pytest.raises(CancelledError):
            proxy.run({"scene": square_scene()}, None, Context(cancelled=diary.exists))
        until(lambda: diary.read_text().split() == ["began", "stopped"], timeout=10)


def test_a_remote_key_follows_the_servers_settings_and_not_its_address():
    step = TOY_ROUTE[2]
    with served(step) as first, served(step) as second, served(replace(step, settings={"side": 5})) as third:
        keys = [Operator.load(named_step(step.stage, address)).key for address in (first, second, third)]
    assert keys[0] == keys[1] != keys[2]


def test_a_server_that_has_changed_version_refuses_an_old_proxy():
    step = TOY_ROUTE[2]
    with served(step) as address:
        proxy = Operator.load(named_step(step.stage, address))
    proxy.implementation._channel.close()
    with served(replace(step, settings={"side": 5})) as address:
        proxy.implementation._channel = connect(address)
        with pytest.raises(ConflictError, match="the server now runs version"):
            proxy.run({"scene": square_scene()}, None, Context())


def test_callers_side_by_side_get_their_own_results():
    with served(TOY_ROUTE[0]) as address, ThreadPoolExecutor(6) as pool:
        proxy, context = Operator.load(named_step("encoding", address)), Context(Query(saliency_map=True))
        found = list(pool.map(lambda x: proxy.run({"scene": square_scene(x=x)}, None, context), range(1, 25)))
    assert [np.argwhere(one.saliency_map)[0, 1] for one in found] == list(range(1, 25))
