"""The pages of a PDF, as a viewer shows them."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from findling.shared.arrays import Bytes
from findling.shared.errors import InputError
from findling.shared.limits import check_pixels

DPI = 200  # A stamp of 15 mm gets 120 pixels, and an A4 page 4 megapixels.
POINTS_PER_INCH = 72
SCAN_COVER = 0.9  # A lone picture that fills this much of its page is the page.

_pdfium = threading.Lock()  # It may not be entered twice at once, even for different documents.


def count_pages(file: IO[bytes]) -> int:
    with _opened(file) as document:
        return len(document)


def render_page(file: IO[bytes], number: int) -> Bytes:
    """(height, width, 3) on white, with its annotations and form fields. Pages count from 1."""
    with _opened(file) as document:
        if not 1 <= number <= len(document):
            raise InputError(f"there is no page {number}")
        document.init_forms()
        page = document[number - 1]
        scale = _scale(page)
        # pdfium rounds up, which would give a scan one row too many whenever its size is inexact.
        scale *= 1 - 1e-6
        check_pixels(*(math.ceil(side * scale) for side in page.get_size()))
        with closing(page.render(scale, rev_byteorder=True)) as bitmap:
            return np.array(bitmap.to_numpy()[..., :3])


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[Any]:
    """Closing it closes its pages too, so the garbage collector never enters pdfium without the lock."""
    with _pdfium:
        try:
            document = pdfium.PdfDocument(file)
        except pdfium.PdfiumError as error:
            if error.err_code == raw.FPDF_ERR_PASSWORD:
                raise InputError("the PDF needs a password; save a copy without one") from error
            raise
        with closing(document):
            yield document


def _scale(page: Any) -> float:
    """Pixels to the point. A scan keeps its own, so that it gives what its picture would."""
    parts = [part for part in page.get_objects() if _is_drawn(part)]
    pictures = [part for part in parts if part.type == raw.FPDF_PAGEOBJ_IMAGE]
    for picture in pictures:
        check_pixels(*picture.get_px_size())
    if len(parts) == len(pictures) == 1:
        left, bottom, right, top = pictures[0].get_bounds()
        area = (right - left) * (top - bottom)
        if area >= SCAN_COVER * math.prod(page.get_size()):
            return math.sqrt(math.prod(pictures[0].get_px_size()) / area)
    return DPI / POINTS_PER_INCH


def _is_drawn(part: Any) -> bool:
    """Text recognition lays invisible text over a scan, and a form object only holds others."""
    if part.type == raw.FPDF_PAGEOBJ_TEXT:
        return bool(raw.FPDFTextObj_GetTextRenderMode(part) != raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    return bool(part.type != raw.FPDF_PAGEOBJ_FORM)
