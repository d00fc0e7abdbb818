"""MASCOT's own recognition process (section 3): labels, matching edges, graphs and their similarity."""

from findling.matching.mascot.matcher import MascotMatcher
from findling.matching.mascot.object_graph import ObjectGraph, object_graphs

__all__ = ["MascotMatcher", "ObjectGraph", "object_graphs"]
