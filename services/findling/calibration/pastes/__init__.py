"""The default calibration: paste the views, run the whole route, and fit each object's score."""

from findling.calibration.pastes.calibrator import PasteCalibrator

__all__ = ["PasteCalibrator"]
