"""Matching on gradient orientations, for views that are too small, thin or plain for jets and regions."""

from findling.matching.outlines.matcher import OutlineMatcher

__all__ = ["OutlineMatcher"]
