"""The commands against `findling serve all`, which runs with a token and TLS."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from findling.client.remote.finder import FEW
from tests.cli.processes import FINDLING, Served
from tests.cli.test_evaluation import write as write_truth
from tests.servers import free_ports
from tests.tools import program


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The variables that lead a client to it."""
    folder = tmp_path_factory.mktemp("server")
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    arguments = ["serve", "all", "--port", 0, "--tls-cert", certificate, "--tls-key", key]
    with Served(arguments, folder / "log", FINDLING_TOKEN="sesame", FINDLING_STORE=str(folder)) as served:
        yield {"FINDLING_SERVER": served.address, "FINDLING_CA": str(certificate), "FINDLING_TOKEN": "sesame"}
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(60) == 0


@pytest.fixture
def connect(server, monkeypatch):
    """From this call on, commands go to the server."""
    return lambda: [monkeypatch.setenv(name, value) for name, value in server.items()]


def said(outcome):
    """All that a command said, but for how long it took."""
    complaints = [line for line in outcome.stderr.splitlines() if not line.startswith("Compiling")]
    return re.sub(r'"elapsed_ms": [\d.]+', "", outcome.stdout), complaints


def test_a_server_says_what_this_machine_does(findling, connect):
    write_truth()
    Path("scenes/broken.png").write_text("no picture")
    Path("objects/empty.png").touch()
    Path("many").mkdir()
    for number in range(FEW + 1):  # Enough to make a job.
        Path(f"many/{number}.png").symlink_to("../scenes/a.png" if number < 2 else "../scenes/broken.png")
    session = {
        "add shop objects": 3,
        "add shop objects/tea.png": 0,
        "list": 0,
        "list shop --json": 0,
        "detect shop scenes --draw drawn": 3,
        "detect shop many --json": 3,
        "detect shop scenes/a.png --json --expect 3": 4,
        "detect shop scenes/broken.png": 2,
        "detect shop scenes/a.png --json --region 160,0,160,240 --scale 1 --angle 80:100 --expect 1": 0,
        "detect shop scenes --object tee": 2,
        "find objects/tea.png scenes --jobs 1 --min-score 0.2": 3,
        "find objects/empty.png scenes": 2,
        "evaluate shop truth.json scenes": 0,
        "remove shop cup": 2,
        "remove shop soap": 0,
        "remove shop": 0,
        "detect shop scenes": 2,
    }
    here = {command: said(findling(*command.split(), status=status)) for command, status in session.items()}
    connect()
    there = {command: said(findling(*command.split(), status=status)) for command, status in session.items()}
    assert there == here
    assert "scenes/a.png: 2 x tea" in there["detect shop scenes --draw drawn"][0]


def test_a_job_is_submitted_and_fetched_later(findling, connect):
    connect()
    findling("add", "stall", "objects")
    submit = "submit", "stall", "scenes", "--request-id", "monday"
    job = findling(*submit).stdout.strip()
    assert findling(*submit).stdout.strip() == job

    fetched = findling("results", job, "--counts", "counts.csv", "--draw", "drawn")
    assert said(fetched) == said(findling("detect", "stall", "scenes"))
    assert Path("counts.csv").read_text("utf-8-sig").splitlines()[1] == "scenes/a.png,ok,0,2"
    assert sorted(path.name for path in Path("drawn").iterdir()) == ["a.png", "b.png", "c.png"]
    assert findling("jobs").stdout.splitlines()[1].split()[:6] == [job, "stall", "done", "3", "3", "0"]
    assert json.loads(findling("jobs", "show", job, "--json").stdout)["finished"] == 3

    findling("jobs", "delete", job)
    assert job in findling("results", job, status=2).stderr
    assert "say which job to cancel" in findling("jobs", "cancel", status=2).stderr
    findling("remove", "stall")


def test_a_job_keeps_its_query_and_a_report_explains_its_misses(findling, connect):
    connect()
    findling("add", "van", "objects")
    submit = "submit", "van", "scenes", "--request-id", "tuesday"
    assert "the nearest names: 'tea'" in findling(*submit, "--object", "tee", status=2).stderr
    job = findling(*submit, "--object", "tea", "--max", 1).stdout.strip()
    assert findling("results", job).stdout.splitlines()[-2:] == ["2 detections in 3 scenes", "  tea  2"]
    assert "with another search" in findling(*submit, "--object", "soap", status=2).stderr

    outcome = findling("evaluate", "van", write_truth(), "scenes", "--report", "page.html")
    assert sum(int(row.split()[-1]) for row in outcome.stdout.splitlines()[-4:]) == 1
    assert "never proposed" in Path("page.html").read_text(encoding="utf-8")
    findling("jobs", "delete", job)
    findling("remove", "van")


def test_a_cancelled_job_does_not_pass_for_a_whole_one(findling, connect):
    connect()
    findling("add", "kiosk", "objects")
    for number in range(300):
        Path(f"scenes/{number}.png").symlink_to("a.png")
    job = findling("submit", "kiosk", "scenes").stdout.strip()
    assert json.loads(findling("jobs", "cancel", job, "--json").stdout)["state"] == "cancelled"
    complaint = findling("results", job, status=1).stderr
    assert re.fullmatch(r"findling: the job is cancelled, with results for \d+ of 303 scenes\n", complaint)
    findling("jobs", "delete", job)
    findling("remove", "kiosk")


def test_ctrl_c_takes_its_job_off_the_server(findling, connect):
    connect()
    for number in range(300):
        Path(f"scenes/{number}.png").symlink_to("a.png")
    command = [*FINDLING, "find", "objects/tea.png", "scenes", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().startswith('{"image": "scenes/0.png"')
        assert len(findling("jobs", "--json").stdout.splitlines()) == 1
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].strip() == ""
    assert (process.returncode, findling("jobs", "--json").stdout) == (130, "")


def test_status_and_health(findling, connect, server):
    connect()
    assert findling("health", server["FINDLING_SERVER"]).stdout == "SERVING\n"
    status = json.loads(findling("status", "--json").stdout)
    assert (status["backlog"], status["broker"], len(status["stages"])) == (0, False, 7)
    assert findling("status").stdout.splitlines()[1].split()[:2] == ["encoding", "jets"]


def test_a_remote_stage_is_checked_and_used(findling, server, monkeypatch):
    address = server["FINDLING_SERVER"]
    monkeypatch.setenv("THEIR_TOKEN", server["FINDLING_TOKEN"])
    Path("remote.toml").write_text(
        f'[matching]\naddress = "{address}"\ntoken_env = "THEIR_TOKEN"\nca = "{server["FINDLING_CA"]}"\n'
    )
    checked = findling("check", "matching", address, "--pipeline", "remote.toml")
    assert checked.stdout.endswith(f"matching {address} keeps its contract.\n")
    find = "find", "objects/tea.png", "scenes"
    assert said(findling(*find, "--pipeline", "remote.toml")) == said(findling(*find))


@pytest.mark.parametrize("command", ["list", "add shop objects", "find objects/tea.png scenes", "status"])
def test_a_refusal_or_a_dead_server_is_one_line(findling, connect, monkeypatch, command):
    connect()
    monkeypatch.setenv("FINDLING_TOKEN", "barley")
    (line,) = findling(*command.split(), status=1).stderr.splitlines()
    assert "the token is missing or wrong; set FINDLING_TOKEN" in line
    address = "127.0.0.1:{}".format(*free_ports(1))
    (line,) = findling(*command.split(), "--server", address, status=1).stderr.splitlines()
    assert line == f"findling: the gateway at {address} cannot be reached: Connection refused"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("serve all --host 0.0.0.0", "set FINDLING_TOKEN to listen there"),
        ("serve encoding --tls-cert scenes/a.png", "TLS needs both"),
        ("serve gateway --pipeline absent.toml", "absent.toml: no such file"),
        ("list --server nowhere", "an address must be HOST:PORT"),
        ("list --server 127.0.0.1:1 --pipeline a.toml", "a server runs its own pipeline"),
        ("jobs", "Missing option '--server'"),
    ],
)
def test_bad_usage(findling, command, message):
    assert message in findling(*command.split(), status=2).stderr
