"""A calibration's findings as one web page, which needs no other file and runs no script."""

import base64
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, tostring

import cv2
import numpy as np

from findling.pipeline.calibration.plots import COLOURS, add, draw_grid, draw_plot
from findling.shared.findings import Advice, Figure, Findings, Gallery, Section, Table
from findling.shared.views import View

THUMBNAIL = 72  # Pixels.
MOST_PICTURES = 24  # Of one gallery.
OPEN_GALLERIES = 12  # In a section with more, each waits for a click.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class CalibrationReport(NamedTuple):
    figures: tuple[Figure, ...]
    advice: tuple[Advice, ...]
    html: str
    """A whole page, with these and the plots."""


def report_of(title: str, findings: Findings, view: Callable[[str], View]) -> CalibrationReport:
    """`view` gives the view that has a key."""
    page = Element("html", lang="en")
    head, body = add(page, "head"), add(page, "body")
    add(head, "meta", charset="utf-8")
    add(head, "meta", http_equiv="Content-Security-Policy", content=POLICY)
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    add(head, "title", title)
    add(head, "style", Path(__file__).with_suffix(".css").read_text(encoding="utf-8"))
    add(body, "h1", title)
    figures = add(body, "dl")
    for figure in findings.figures:
        card = add(figures, "div")
        add(card, "dt", figure.name)
        add(card, "dd", figure.value)
    for section in findings.sections:
        _add_section(add(body, "section"), section, view)
    html = f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"
    return CalibrationReport(findings.figures, tuple(findings.advice), html)


def _add_section(parent: Element, section: Section, view: Callable[[str], View]) -> None:
    add(parent, "h2", section.title)
    add(parent, "p", section.text)
    for advice in section.advice:
        add(add(parent, "p", class_="advice"), "strong", advice.problem).tail = f" {advice.remedy}"
    plots = add(parent, "div", class_="plots")
    for plot in section.plots:
        legend = [series.name for series in plot.series] if len(plot.series) > 1 else []
        _captioned(plots, plot.title, legend).append(draw_plot(plot))
    for grid in section.grids:
        _captioned(plots, grid.title, []).append(draw_grid(grid))
    for table in section.tables:
        _add_table(parent, table)
    for gallery in section.galleries:
        details = add(parent, "details", **{"open": ""} if len(section.galleries) <= OPEN_GALLERIES else {})
        _add_gallery(details, gallery, view)


def _captioned(parent: Element, title: str, legend: list[str]) -> Element:
    figure = add(parent, "figure")
    caption = add(figure, "figcaption")
    add(caption, "b", title)
    for number, name in enumerate(legend):
        add(caption, "span", name, class_=f"c{number % COLOURS}").tail = " "
    return figure


def _add_table(parent: Element, table: Table) -> None:
    element = add(parent, "table")
    for tag, cells in (("th", table.columns), *(("td", row) for row in table.rows)):
        row = add(element, "tr")
        for cell in cells:
            add(row, tag, cell)


def _add_gallery(details: Element, gallery: Gallery, view: Callable[[str], View]) -> None:
    add(details, "summary", gallery.title)
    strip = add(details, "div", class_="views")
    for shown in map(view, gallery.views[:MOST_PICTURES]):
        figure = add(strip, "figure")
        add(figure, "img", src=_thumbnail(shown), alt=shown.object)
        add(figure, "figcaption", shown.name)
    if (more := len(gallery.views) - MOST_PICTURES) > 0:
        add(strip, "p", f"and {more} more")


def _thumbnail(view: View) -> str:
    on_grey = np.where(view.mask[..., None], view.pixels[..., ::-1], np.uint8(128))
    size = [max(1, round(side * min(1, THUMBNAIL / max(view.size)))) for side in view.size]
    small = cv2.resize(on_grey, size, interpolation=cv2.INTER_AREA)
    file = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(file.tobytes()).decode()}"
