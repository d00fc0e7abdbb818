import pytest
from typer.testing import CliRunner

from findling.cli.app import app
from tests.pictures import background, paste, save, textured_object

SIZE = (320, 240)


@pytest.fixture
def findling():
    """Runs a command in this process."""

    def run(*arguments, status=0, stdin=None):
        outcome = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert status in (None, outcome.exit_code), outcome.stderr
        return outcome

    return run


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    """A working folder with two objects, and scenes with two teas, a tea and a soap, and nothing."""
    monkeypatch.chdir(tmp_path)
    tea, soap = textured_object(1), textured_object(2)
    save(tmp_path / "objects/tea.png", tea)
    save(tmp_path / "objects/soap/front.png", soap)
    save(tmp_path / "scenes/a.png", paste(paste(background(1, SIZE), tea, (80, 70)), tea, (230, 160), 1, 90))
    save(tmp_path / "scenes/b.png", paste(paste(background(2, SIZE), tea, (80, 70)), soap, (230, 170)))
    save(tmp_path / "scenes/c.png", background(3, SIZE))
