"""The commands that start a server and ask how it is: `serve`, `health` and `status`."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from findling.cli.backend import Gateway, route_of
from findling.cli.demo import DATA
from findling.cli.options import AsJson, Authority, PresetName, StageName
from findling.cli.terminal import Status, counted, emit, table

HEALTH_TIMEOUT = 5.0  # Seconds.


@dataclass(frozen=True)
class Listening:
    """Where a server listens."""

    host: Annotated[
        str, Option("--host", metavar="HOST", help="Any beyond loopback needs FINDLING_TOKEN.")
    ] = "127.0.0.1"
    port: Annotated[
        int, Option("--port", metavar="N", min=0, max=65535, help="For gRPC; 0 takes any that is free.")
    ] = 50051
    http_port: Annotated[
        int | None,
        Option("--http-port", metavar="N", min=0, max=65535, help="For metrics, and a gateway's console."),
    ] = None
    certificate: Annotated[
        Path | None, Option("--tls-cert", metavar="FILE", help="A PEM certificate chain. Switches TLS on.")
    ] = None
    private_key: Annotated[
        Path | None, Option("--tls-key", metavar="FILE", help="The certificate's PEM private key.")
    ] = None


def serve(
    part: Annotated[
        Literal[StageName, "calibration", "gateway", "all"], Argument(metavar="PART", help="What to serve.")
    ],
    at: Listening,
    preset: Annotated[
        PresetName | None,
        Option("--preset", envvar="FINDLING_PRESET", help="A paper's method, in place of the default."),
    ] = None,
    pipeline: Annotated[
        Path | None,
        Option("--pipeline", metavar="FILE", envvar="FINDLING_PIPELINE", help="What runs each stage."),
    ] = None,
) -> Status:
    """Serve a stage, the gateway, or all of them in one process.

    Given FINDLING_BROKER, a stage also works its queues, and the gateway hands its scenes to them.
    FINDLING_DATABASE and FINDLING_BLOBS say where records and blobs are kept, by default in
    FINDLING_STORE.

    Once it is ready, a gateway prints the address of its web console: on port 8080, or on another if
    that is taken. On Ctrl-C or SIGTERM it finishes the work in hand.
    """
    from findling.pipeline.rpc.server import Listener

    listener = Listener(at.host, at.port, os.environ.get("FINDLING_TOKEN"), at.certificate, at.private_key)
    route, broker = route_of(pipeline, preset), os.environ.get("FINDLING_BROKER") or None
    if part == "all":
        from findling.gateway import serve_all

        serve_all(route, listener, http_port=at.http_port, sample=DATA)
    elif part == "gateway":
        from findling.gateway import serve_gateway

        serve_gateway(route, listener, http_port=at.http_port, sample=DATA, broker_url=broker)
    else:
        from findling.library.blobs import Blobs
        from findling.pipeline.serve import serve_stage

        blobs = Blobs.open().objects if broker else None
        serve_stage(part, route, listener, broker_url=broker, blobs=blobs, metrics_port=at.http_port)
    return Status.DONE


def health(address: Annotated[str, Argument(metavar="HOST:PORT")], ca: Authority = None) -> Status:
    """Exit with 0 if a stage or a gateway is serving."""
    from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
    from grpc_health.v1.health_pb2_grpc import HealthStub

    from findling.pipeline.rpc.channel import connect
    from findling.pipeline.rpc.status import translated

    with connect(address, ca=ca) as channel, translated(f"the server at {address}"):
        ask = HealthStub(channel).Check  # type: ignore[attr-defined]  # Its stubs list no methods.
        state = ask(HealthCheckRequest(), timeout=HEALTH_TIMEOUT).status
    emit(HealthCheckResponse.ServingStatus.Name(state))
    return Status.DONE if state == HealthCheckResponse.SERVING else Status.FAILED


def status(gateway: Gateway, as_json: AsJson = False) -> Status:
    """Show each stage's workers, and the scenes that wait for them."""
    with gateway.library() as library:
        report = library.status()
    if as_json:
        emit(json.dumps(report._asdict() | {"stages": [stage._asdict() for stage in report.stages]}))
    else:
        heading = ("stage", "implementation", "workers", "interactive", "bulk")
        emit(*table([heading, *report.stages], "<<>>>"), "")
        emit(f"Jobs have {counted(report.backlog, 'scene')} left.")
        if not report.broker:
            emit("There is no broker: the gateway does the work itself.")
    return Status.DONE
