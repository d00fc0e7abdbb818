"""Grouping across a collection: the colours, shape and pattern of each picture's most distinct groups."""

from findling.grouping.indexing.indexer import RegionIndexer

__all__ = ["RegionIndexer"]
