"""MEMORI's automatic parameter estimation (MEMORI III)."""

from findling.calibration.memori.calibrator import MemoriCalibrator

__all__ = ["MemoriCalibrator"]
