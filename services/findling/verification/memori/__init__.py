"""MEMORI's post-processing phase: three filters, then scale and orientation (MEMORI II-B)."""

from findling.verification.memori.verifier import MemoriVerifier

__all__ = ["MemoriVerifier"]
