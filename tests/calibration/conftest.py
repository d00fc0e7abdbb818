import pytest

from findling.pipeline.operators import Operator
from tests.calibration import tally
from tests.library.conftest import home, postgresql, store  # noqa: F401 - Fixtures.


@pytest.fixture
def ran(monkeypatch):
    """Loads the toy stages and the toy calibrator, and lists the tasks that the latter runs."""
    monkeypatch.setattr(Operator, "load", tally.load)
    monkeypatch.setattr(tally.Tally, "ran", [])
    return tally.Tally.ran
