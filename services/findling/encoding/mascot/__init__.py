"""MASCOT's own encoding (section 2): upright jets of one size, where the saliency map is high."""

from findling.encoding.mascot.encoder import MascotEncoder

__all__ = ["MascotEncoder"]
