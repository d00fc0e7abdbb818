"""Segmentation: Felzenszwalb-Huttenlocher regions and their adjacency graph (MEMORI II)."""

from findling.segmentation.segmenter import FelzenszwalbSegmenter

__all__ = ["FelzenszwalbSegmenter"]
