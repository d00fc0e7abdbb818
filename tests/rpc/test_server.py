import subprocess
import threading
import urllib.request

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from findling.pipeline.errors import BusyError, UnauthenticatedError, UnavailableError
from findling.pipeline.operators import Operator
from findling.pipeline.routes import Step, named_step
from findling.pipeline.rpc.channel import MESSAGE_LIMITS, connect
from findling.pipeline.rpc.products import pack_scene
from findling.pipeline.rpc.server import Listener, Service, serving
from findling.pipeline.rpc.status import translated
from findling.shared.errors import InputError
from findling.v1.encoding_pb2 import EncodeRequest
from findling.v1.encoding_pb2_grpc import EncodingServiceStub
from tests.pipeline.rig import RAISE, TOY_ROUTE, StageProcess, served, square_scene, until
from tests.servers import free_ports
from tests.tools import program

ENCODER = TOY_ROUTE[0]
REQUEST = EncodeRequest(scene=pack_scene(square_scene()))


def encode(address, request=REQUEST, **options):
    with connect(address, **options) as channel, translated("it"):
        return EncodingServiceStub(channel).Encode(request).features.points.shape


def health(address, service=""):
    with connect(address) as channel:
        status = HealthStub(channel).Check(HealthCheckRequest(service=service), timeout=5).status
    return HealthCheckResponse.ServingStatus.Name(status)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "example.com"])
def test_beyond_loopback_a_token_is_required(host):
    with pytest.raises(InputError, match="set FINDLING_TOKEN"):
        Listener(host, token="")
    assert "sesame" not in repr(Listener(host, token="sesame"))


def test_calls_need_the_token_and_health_does_not():
    with served(ENCODER, listener=Listener(token="sesame")) as address:
        assert encode(address, token="sesame") == [1600, 2]
        assert health(address) == health(address, "findling.v1.EncodingService") == "SERVING"
        for token in (None, "barley"):
            with pytest.raises(UnauthenticatedError, match="it: the token is missing or wrong"):
                encode(address, token=token)
        listing = [program("grpcurl"), "-plaintext", "-H", "authorization: Bearer sesame", address, "list"]
        assert "findling.v1.EncodingService" in subprocess.check_output(listing, text=True)


def test_a_remote_stage_is_not_given_our_own_token(monkeypatch):
    monkeypatch.setenv("FINDLING_TOKEN", "sesame")
    with served(ENCODER, listener=Listener(token="sesame")) as address:
        with pytest.raises(UnauthenticatedError):
            Operator.load(named_step("encoding", address))
        step = Step("encoding", "remote", {"address": address, "token_env": "FINDLING_TOKEN"})
        assert Operator.load(step).name == "toy"


def test_tls(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    with served(ENCODER, listener=Listener(token="t", certificate=certificate, private_key=key)) as address:
        assert encode(address, token="t", ca=certificate) == [1600, 2]
        for untrusting in (address, f"grpcs://{address}"):
            with pytest.raises(UnavailableError):
                encode(untrusting, token="t")


def test_a_port_is_never_shared():
    with served(ENCODER) as address:
        taken = Listener(port=int(address.rpartition(":")[2]))
        with pytest.raises(InputError, match="the port is taken"), served(ENCODER, listener=taken):
            pass


def test_health_answers_while_every_handler_is_busy(tmp_path):
    slow = Step("encoding", "toy", {"seconds": 30, "diary": str(tmp_path / "diary")})
    with served(slow, handlers=1) as address, connect(address) as channel:
        call = EncodingServiceStub(channel).Encode.future(REQUEST)
        until((tmp_path / "diary").exists)
        assert (health(address), call.done()) == ("SERVING", False)


def test_health_follows_readiness_while_the_process_stays_healthy():
    ready = threading.Event()
    with serving([Service("a.B", lambda _: None)], Listener(), ready=ready.is_set) as address:
        assert [health(address, name) for name in ("", "a.B", "process")] == [*2 * ["NOT_SERVING"], "SERVING"]
        with connect(address) as channel:
            news = HealthStub(channel).Watch(HealthCheckRequest(), timeout=60)
            assert next(news).status == HealthCheckResponse.NOT_SERVING
            ready.set()
            assert next(news).status == HealthCheckResponse.SERVING


@pytest.mark.parametrize("method", ["findling.v1.EncodingService/Encode", "grpc.health.v1.Health/Check"])
def test_a_garbled_request_is_the_callers_fault(method, caplog):
    refused = pytest.raises(InputError, match="not a message of this method's type")
    with served(ENCODER) as address, connect(address) as channel, refused, translated("it"):
        channel.unary_unary(f"/{method}")(b"\xff\xff\xff")
    assert not [record for record in caplog.records if record.exc_info]


@pytest.mark.parametrize("side", ["server", "channel"])
def test_a_request_past_the_limit_is_refused_for_good(side, monkeypatch):
    small = [(option, 1000) for option, _ in MESSAGE_LIMITS]
    monkeypatch.setattr(f"findling.pipeline.rpc.{side}.MESSAGE_LIMITS", small)
    with served(ENCODER) as address, pytest.raises(InputError, match=r"limit is 1,024 MiB .* vs. 1000\)"):
        encode(address)


def test_a_stream_of_another_service_gets_the_same_token_and_codes():
    def echo(requests, call):
        yield from requests
        raise BusyError("full")

    handler = grpc.method_handlers_generic_handler(
        "a.B", {"Echo": grpc.stream_stream_rpc_method_handler(echo)}
    )
    service = Service("a.B", lambda server: server.add_generic_rpc_handlers([handler]))
    with serving([service], Listener(token="t")) as address, connect(address, token="t") as channel:
        replies = channel.stream_stream("/a.B/Echo")(iter([b"one"]))
        assert next(replies) == b"one"
        with pytest.raises(BusyError, match="it: full"), translated("it"):
            next(replies)


def test_a_stage_process_has_metrics_keeps_secrets_and_finishes_its_call_on_sigterm(tmp_path):
    diary, (port,) = tmp_path / "diary", free_ports(1)
    slow = Step("encoding", "toy", {"seconds": 1, "diary": str(diary)})
    with StageProcess(slow, tmp_path / "log", token="sesame", metrics_port=port) as server:
        stub = EncodingServiceStub(connect(server.address, token="sesame"))
        with pytest.raises(grpc.RpcError):
            stub.Encode(EncodeRequest(scene=pack_scene(square_scene(order=RAISE))))
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        metrics = direct.open(f"http://127.0.0.1:{port}/metrics").read().decode()
        call = stub.Encode.future(REQUEST)
        until(diary.exists)
        server.process.terminate()
        assert (call.result().features.points.shape, server.process.wait(30)) == ([1600, 2], 0)
    labels = 'implementation="toy",outcome="RuntimeError",stage="encoding",transport="grpc"'
    assert f"findling_stage_runs_total{{{labels}}} 1.0" in metrics
    assert server.entries[1]["traceback"].endswith("RuntimeError: amqp://user:***@broker is in this text")
    assert "sesame" not in (tmp_path / "log").read_text()
