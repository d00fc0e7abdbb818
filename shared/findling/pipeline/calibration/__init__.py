"""Running a calibrator on a route, and showing what it finds."""
