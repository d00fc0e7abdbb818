import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

PROTOS = Path(__file__).parents[2] / "protos"


def generated(root):
    return {file.name: file.read_text() for file in root.glob("findling/*/*_pb2*.py*")}


def test_the_generated_code_is_fresh(tmp_path):
    subprocess.run([sys.executable, PROTOS / "generate.py", tmp_path], check=True)
    fresh, committed = generated(tmp_path), generated(PROTOS)
    stale = sorted(name for name in fresh | committed if fresh.get(name) != committed.get(name))
    assert not stale, "run `python protos/generate.py`"


@pytest.mark.parametrize("command", ["lint", "format --diff --exit-code"])
def test_buf_has_no_complaint(command):
    buf = Path(sysconfig.get_path("scripts"), "buf")
    done = subprocess.run([buf, *command.split()], cwd=PROTOS, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
