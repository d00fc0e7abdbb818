"""Calibration: a catalog sets its own parameters, from its own views (MEMORI III)."""
