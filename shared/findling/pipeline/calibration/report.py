"""A calibration's findings as a web page."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from findling.pipeline.calibration.page import Page, Picture
from findling.shared.findings import Advice, Figure, Findings
from findling.shared.views import View

THUMBNAIL = 72  # Pixels.
MOST_PICTURES = 24  # Of one gallery.
OPEN_GALLERIES = 12  # In a section with more, each waits for a click.


class CalibrationReport(NamedTuple):
    figures: tuple[Figure, ...]
    advice: tuple[Advice, ...]
    html: str
    """A whole page, with these and the plots."""


def report_of(title: str, findings: Findings, view: Callable[[str], View | None]) -> CalibrationReport:
    """`view` gives the view that has a key, unless it is gone."""
    page = Page(title, findings.figures)
    for section in findings.sections:
        page.add_section(section)
        folded = len(section.galleries) > OPEN_GALLERIES
        for gallery in section.galleries:
            pictures = [_thumbnail(one) for key in gallery.views[:MOST_PICTURES] if (one := view(key))]
            left_out = len(gallery.views) - len(pictures)
            page.add_gallery(gallery.title, pictures, left_out=left_out, style="views", folded=folded)
    return CalibrationReport(findings.figures, tuple(findings.advice), page.html)


def _thumbnail(view: View) -> Picture:
    on_grey = np.where(view.mask[..., None], view.pixels, np.uint8(128))
    size = [max(1, round(side * min(1, THUMBNAIL / max(view.size)))) for side in view.size]
    return Picture(cv2.resize(on_grey, size, interpolation=cv2.INTER_AREA), view.name, view.object)
