"""The manifests in deploy/, against the code that they describe."""

import re
import subprocess
from pathlib import Path

import pytest
import typer
import yaml

from findling.cli.app import app
from findling.pipeline.operators import Operator
from findling.pipeline.queue.tasks import step_of
from findling.pipeline.queue.topology import DEAD_LETTERS, LANES, RESULTS, new_reply_queue, task_queue
from findling.pipeline.queue.worker import TIME_LIMIT
from findling.pipeline.routes import DEFAULT_CALIBRATION, DEFAULT_ROUTE, STAGES
from findling.pipeline.rpc.health import PROCESS
from tests.tools import program

DEPLOY = Path(__file__).parents[2] / "deploy"
WORKERS = [*STAGES, "calibration"]
PARTS = ["gateway", *WORKERS]


@pytest.fixture(scope="module")
def built():
    """Each resource, by its kind and its name."""
    outcome = subprocess.run([program("kustomize"), "build", DEPLOY], capture_output=True, text=True)
    assert (outcome.returncode, outcome.stderr) == (0, "")
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(outcome.stdout)}


def pod(built, part):
    return built["Deployment", f"findling-{part}"]["spec"]["template"]


@pytest.mark.parametrize("part", PARTS)
def test_a_pod_serves_its_part_where_probes_and_clients_look(built, part):
    labels, (container,) = pod(built, part)["metadata"]["labels"], pod(built, part)["spec"]["containers"]
    (field,) = [
        one["valueFrom"]["fieldRef"]["fieldPath"] for one in container["env"] if one["name"] == "PART"
    ]
    name, *arguments = [text.replace("$(PART)", labels[field.split("'")[1]]) for text in container["args"]]
    parsed = typer.main.get_command(app).commands[name].make_context(name, arguments).params
    assert (name, parsed["part"], parsed["host"]) == ("serve", part, "0.0.0.0")

    probes = [container[f"{kind}Probe"]["grpc"] for kind in ("startup", "readiness", "liveness")]
    assert probes == [{"port": parsed["port"], "service": PROCESS}] * 3
    service = built["Service", f"findling-{part}"]["spec"]
    assert [port["port"] for port in service["ports"]] == [parsed["port"], parsed["http_port"]]
    assert [each for each in PARTS if pod(built, each)["metadata"]["labels"] == service["selector"]] == [part]
    assert ("FINDLING_DATABASE" in [one["name"] for one in container["env"]]) == (part == "gateway")


@pytest.mark.parametrize("stage", WORKERS)
def test_a_stage_scales_on_its_own_queues(built, stage):
    scaler = built["ScaledObject", f"findling-{stage}"]["spec"]
    (trigger,) = scaler["triggers"]
    assert scaler["scaleTargetRef"]["name"] == f"findling-{stage}"
    assert ("TriggerAuthentication", trigger["authenticationRef"]["name"]) in built

    steps = [step_of(Operator.load(step)) for step in (*DEFAULT_ROUTE, DEFAULT_CALIBRATION)]
    queues = [
        *(task_queue(s, lane) for s in steps for lane in LANES),
        RESULTS,
        DEAD_LETTERS,
        new_reply_queue(),
    ]
    watched = [queue for queue in queues if re.search(trigger["metadata"]["queueName"], queue.name)]
    assert watched == [task_queue(step, lane) for step in steps if step.stage == stage for lane in LANES]

    (settings,) = [one["data"] for (kind, _), one in built.items() if kind == "ConfigMap"]
    assert int(settings["FINDLING_WINDOW"]) > int(trigger["metadata"]["value"]) * scaler["maxReplicaCount"]
    assert pod(built, stage)["spec"]["terminationGracePeriodSeconds"] > TIME_LIMIT
