"""What only a process of its own can show."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from PIL import Image

from tests.cli.processes import FINDLING

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    outcome = subprocess.run(command, capture_output=True, text=True, **options)
    assert outcome.returncode == 0, outcome.stderr
    return outcome


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("--help", {"numpy", "rich", "grpc"}),
        ("list", {"numba", "faiss", "grpc"}),
        ("find objects/tea.png scenes/a.png", {"grpc", "google.protobuf", "pika", "sqlalchemy"}),
    ],
)
def test_a_command_loads_only_what_it_uses(command, unused):
    log = run(sys.executable, "-X", "importtime", *FINDLING[1:], *command.split()).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in loaded
    assert not loaded & unused


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}", cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    run(sys.executable, "-m", "pip", "--python=env", "install", "--no-deps", "--no-index", wheel)
    # Borrow the dependencies. Their folder's own .pth files, which lead to the checkout, are not followed.
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "PYTHON"))
    }

    first, second = (run("env/bin/findling", "demo", env=environment) for _ in range(2))
    assert first.stdout == second.stdout
    assert first.stdout.startswith("astronaut.jpg: 1 x helmet, 1 x name tag, 1 x patch, 1 x shuttle\n")
    assert (first.stderr.count("Compiling"), second.stderr.count("Compiling")) == (1, 0)
    with Image.open("findling-demo.png") as drawing:
        assert drawing.mode == "RGB"
