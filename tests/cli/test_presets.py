import json
from pathlib import Path
from typing import get_args

from findling.cli.options import PresetName
from findling.pipeline.presets import PRESETS
from tests.cli.processes import Served


def objects(outcome):
    return sorted(one["object"] for one in json.loads(outcome.stdout)["detections"])


def test_the_option_offers_every_preset():
    assert get_args(PresetName) == PRESETS


def test_a_preset_runs_and_a_pipeline_file_changes_it(findling):
    find = "find", "objects/tea.png", "scenes/a.png", "--json", "--preset", "mascot"
    assert objects(findling(*find)) == ["tea"]  # The other copy lies on its side.
    Path("strict.toml").write_text("verification.settings.min_score = 1")
    assert objects(findling(*find, "--pipeline", "strict.toml")) == []


def test_a_catalog_is_searched_with_a_preset(findling, monkeypatch):
    monkeypatch.setenv("FINDLING_STORE", "store")
    findling("add", "shop", "objects", "--preset", "mascot")
    assert objects(findling("detect", "shop", "scenes/b.png", "--json", "--preset", "mascot")) == [
        "soap",
        "tea",
    ]


def test_a_server_answers_for_its_own_preset_only(findling, tmp_path):
    serve = ["serve", "all", "--port", 0, "--preset", "mascot"]
    with Served(serve, tmp_path / "log", FINDLING_STORE=str(tmp_path)) as served:
        find = "find", "objects/tea.png", "scenes/a.png", "--json", "--server", served.address, "--preset"
        assert objects(findling(*find, "mascot")) == ["tea"]
        assert "does not run memori: give --preset to" in findling(*find, "memori", status=2).stderr
