"""Verification: dense alignment, evidence, competition, the visible mask and the score."""

from findling.verification.verifier import DenseVerifier

__all__ = ["DenseVerifier"]
