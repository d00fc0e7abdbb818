"""MEMORI's processing phase: region grouping under heuristic rules (MEMORI II-A)."""

from findling.grouping.memori.grouper import MemoriGrouper

__all__ = ["MemoriGrouper"]
