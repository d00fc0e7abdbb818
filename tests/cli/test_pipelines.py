import json
from pathlib import Path
from typing import get_args

from findling.cli.options import StageName
from findling.pipeline.routes import STAGES
from tests.pipeline.rig import toys  # noqa: F401 - A fixture.


def test_the_commands_know_every_stage():
    assert get_args(StageName) == tuple(STAGES)


def test_two_pipelines_share_a_catalog(findling):
    def counts(*options):
        lines = findling("detect", "shop", "scenes", "--json", *options).stdout.splitlines()
        return [len(json.loads(line)["detections"]) for line in lines]

    Path("strict.toml").write_text('grouping = "none"\n[verification.settings]\nthreshold = 2\n')
    findling("add", "shop", "objects", "--pipeline", "strict.toml")
    assert (counts(), counts("--pipeline", "strict.toml")) == ([2, 2, 0], [0, 0, 0])


def test_check_says_what_was_broken(findling):
    assert findling("check", "segmentation", "toy").stdout.endswith("segmentation toy keeps its contract.\n")
    lines = findling("check", "segmentation", "toy-loner", status=1).stdout.splitlines()
    assert [line.split()[0] for line in lines if line[:1].isalpha()].count("BROKEN") == 1
    assert lines[-1] == "segmentation toy-loner breaks 1 promise."
    assert "installed: felzenszwalb" in findling("check", "segmentation", "slick", status=2).stderr
