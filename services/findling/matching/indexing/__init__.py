"""Matching across a collection: a few hundred quantised jets of each picture, in an inverted file."""

from findling.matching.indexing.indexer import JetIndexer

__all__ = ["JetIndexer"]
