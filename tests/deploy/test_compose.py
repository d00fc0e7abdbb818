"""docker-compose.yml, as far as it can be tried with no Docker engine."""

import json
import os
import re
import subprocess
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest

from findling.cli.backend import Gateway
from findling.pipeline.routes import STAGES
from tests.cli.processes import Served
from tests.pipeline.rig import until
from tests.servers import HOST, S3, PostgreSQL, RabbitMQ, free_ports
from tests.tools import program

ROOT = Path(__file__).parents[2]
SECRETS = {
    "FINDLING_TOKEN": "token-secret",
    "POSTGRES_PASSWORD": PostgreSQL.password,
    "RABBITMQ_PASSWORD": RabbitMQ.password,
    "S3_PASSWORD": S3.password,
}


def config(variables, env_file=os.devnull):
    options = [f"--file={ROOT / 'docker-compose.yml'}", f"--env-file={env_file}"]
    command = [program("docker-compose"), *options, "config", "--format=json"]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    outcome = config(SECRETS)
    assert outcome.returncode == 0, outcome.stderr
    return json.loads(outcome.stdout)["services"]


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    outcome = config(SECRETS | {secret: ""})
    assert outcome.returncode != 0
    assert f"{secret} is missing a value: run `make .env` first" in outcome.stderr


def test_make_makes_the_secrets_up():
    subprocess.run(["make", "--silent", f"--file={ROOT / 'Makefile'}", ".env"], check=True)
    made = dict(line.split("=") for line in Path(".env").read_text().splitlines())
    assert made.keys() == SECRETS.keys()
    assert [len(value) for value in set(made.values())] == [48] * 4
    assert Path(".env").stat().st_mode & 0o077 == 0
    assert config({}, ".env").returncode == 0


def test_only_the_gateway_is_published_so_stages_can_be_scaled(services):
    published = {
        name: {port["host_ip"] for port in s["ports"]} for name, s in services.items() if "ports" in s
    }
    assert published == {"gateway": {"127.0.0.1"}}
    assert not any("container_name" in service for service in services.values())


def test_the_servers_are_given_the_passwords_that_findling_uses(services):
    assert services["postgres"]["environment"]["POSTGRES_PASSWORD"] == PostgreSQL.password
    assert services["rabbitmq"]["environment"]["RABBITMQ_DEFAULT_PASS"] == RabbitMQ.password
    assert services["s3"]["environment"]["AWS_SECRET_ACCESS_KEY"] == S3.password


class Container(Served):
    """A service's own command and settings, with its addresses moved to this machine's loopback."""

    def __init__(self, service, addresses, log):
        port, self.http_port = free_ports(2)
        moves = addresses | {"0.0.0.0": HOST, "50051": str(port), "8080": str(self.http_port)}

        def moved(text):
            return re.sub("|".join(map(re.escape, moves)), lambda match: moves[match[0]], text)

        self.health_check = list(map(moved, service["healthcheck"]["test"]))
        environment = {name: moved(value) for name, value in service["environment"].items()}
        super().__init__(map(moved, service["command"]), log, **environment)


@pytest.fixture
def containers(services, tmp_path):
    with ExitStack() as stack:
        broker, database, s3 = (stack.enter_context(server()) for server in (RabbitMQ, PostgreSQL, S3))
        addresses = {
            "rabbitmq:5672": f"{HOST}:{broker.port}",
            "postgres:5432/findling": database.new_database().partition("@")[2],
            "http://s3:8333": s3.environment["AWS_ENDPOINT"],
        }
        yield {
            name: stack.enter_context(Container(service, addresses, tmp_path / f"{name}.log"))
            for name, service in services.items()
            if service["image"] == "findling"
        }


def test_its_own_commands_and_settings_detect(containers, findling, monkeypatch, capsys):
    def printed(*command):
        return [json.loads(line) for line in findling(*command, "--json").stdout.splitlines()]

    findling("add", "shop", "objects")
    expected = [line["detections"] for line in printed("detect", "shop", "scenes")]
    assert list(map(len, expected)) == [2, 2, 0]

    assert containers.keys() == {"gateway", *STAGES, "calibration"}
    for container in containers.values():
        assert container.health_check[:3] == ["CMD", "findling", "health"]
        assert container.address == container.health_check[3]
        until(lambda check=container.health_check: findling(*check[2:], status=None).stdout == "SERVING\n")
    monkeypatch.setenv("FINDLING_SERVER", containers["gateway"].address)
    monkeypatch.setenv("FINDLING_TOKEN", SECRETS["FINDLING_TOKEN"])
    until(lambda: [stage["workers"] for stage in printed("status")[0]["stages"]] == [1] * 7)

    findling("add", "shop", "objects")
    job = findling("submit", "shop", "scenes").stdout.strip()
    assert [line["detections"] for line in printed("detect", "shop", "scenes")] == expected
    assert [line["detections"] for line in printed("results", job)] == expected

    with httpx.Client(trust_env=False, timeout=None) as client:
        answer = client.post(
            f"http://{HOST}:{containers['gateway'].http_port}/v1/detect",
            headers={"Authorization": f"Bearer {SECRETS['FINDLING_TOKEN']}"},
            data={"catalog": "shop"},
            files={"scene": Path("scenes/a.png").read_bytes()},
        )
    assert answer.json()["detections"] == expected[0]

    metrics = HTTPConnection(HOST, containers["matching"].http_port)
    metrics.request("GET", "/metrics")
    assert re.search(
        r'findling_stage_runs_total{.*transport="queue"} 7', metrics.getresponse().read().decode()
    )

    containers["grouping"].process.terminate()
    containers["grouping"].process.wait(60)
    monkeypatch.setattr("findling.cli.backend.LONG_WAIT", 0)
    with Gateway(containers["gateway"].address).library():
        assert until(lambda: capsys.readouterr().err).startswith("No worker runs grouping.")

    for container in containers.values():
        container.process.terminate()
    for container in containers.values():
        assert container.process.wait(60) == 0
        assert "-secret" not in container.log.read_text()
