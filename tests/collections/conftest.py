from collections import Counter

import pytest

from findling.client import open_library
from findling.pipeline.indexing.index import Index
from tests.library.conftest import home, postgresql, store  # noqa: F401 - Fixtures.


@pytest.fixture
def digests(monkeypatch):
    """Counts the files that are encoded, and spares encoding any twice in one test run."""
    counts, digest = Counter(), Index.digest

    def counted(self, file, hash, context):
        counts[hash] += 1
        if hash not in _made:
            _made[hash] = digest(self, file, hash, context)
        return _made[hash]

    monkeypatch.setattr(Index, "digest", counted)
    return counts


@pytest.fixture
def library(digests):
    with open_library() as library:
        yield library


@pytest.fixture
def photos(library):
    return library.collection("photos")


_made = {}
