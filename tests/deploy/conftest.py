from tests.cli.conftest import findling, pictures  # noqa: F401 - Fixtures.
