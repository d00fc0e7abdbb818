import pytest
from hypothesis import settings

# The same examples on every run, and no deadline: a first call may have a kernel to compile.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_store(tmp_path_factory, monkeypatch):
    """Keep every test away from the store and the servers of whoever runs it."""
    monkeypatch.setenv("FINDLING_STORE", str(tmp_path_factory.mktemp("store")))
    for name in ("BLOBS", "BROKER", "CA", "DATABASE", "PIPELINE", "SERVER", "TOKEN"):
        monkeypatch.delenv(f"FINDLING_{name}", raising=False)
