"""Encoding: Gaussian-derivative jets at salient points over position and scale (MASCOT 2)."""

from findling.encoding.encoder import JetEncoder

__all__ = ["JetEncoder"]
