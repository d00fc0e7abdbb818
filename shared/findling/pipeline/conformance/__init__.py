"""Tests an implementation against its stage's contract, for `findling check`."""

from findling.pipeline.conformance.rules import Finding, check

__all__ = ["Finding", "check"]
