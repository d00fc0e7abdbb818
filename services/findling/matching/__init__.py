"""Matching: labels from a neighbour index, then connected graphs of agreeing edges (MASCOT 3)."""

from findling.matching.matcher import GraphMatcher

__all__ = ["GraphMatcher"]
