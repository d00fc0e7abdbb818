from tests.pipeline.rig import toys  # noqa: F401 - A fixture.
