"""Grouping: adjacent regions, grown towards the catalog's views (MEMORI II-A)."""

from findling.grouping.grouper import RegionGrouper

__all__ = ["RegionGrouper"]
