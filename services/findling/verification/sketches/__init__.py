"""Verification of sketches: their lines are traced along the scene's edges, and the trace is judged."""
