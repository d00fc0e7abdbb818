"""A report as one web page, which needs no other file and runs no script."""

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, tostring

import cv2

from findling.pipeline.calibration.plots import COLOURS, add, draw_grid, draw_plot
from findling.shared.arrays import Array
from findling.shared.findings import Figure, Section, Table

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Picture(NamedTuple):
    pixels: Array
    """RGB, at the size that is shown."""
    caption: str
    alt: str


class Page:
    """Grows downwards. Every string that it is given is set as text."""

    def __init__(self, title: str, figures: Iterable[Figure]) -> None:
        self._root = Element("html", lang="en")
        head, self._body = add(self._root, "head"), add(self._root, "body")
        add(head, "meta", charset="utf-8")
        add(head, "meta", http_equiv="Content-Security-Policy", content=POLICY)
        add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
        add(head, "title", title)
        add(head, "style", Path(__file__).with_name("report.css").read_text(encoding="utf-8"))
        add(self._body, "h1", title)
        cards = add(self._body, "dl")
        for figure in figures:
            card = add(cards, "div")
            add(card, "dt", figure.name)
            add(card, "dd", figure.value)

    @property
    def html(self) -> str:
        return f"<!doctype html>\n{tostring(self._root, encoding='unicode', method='html')}\n"

    def add_section(self, section: Section) -> None:
        """All but its galleries, which only name their pictures."""
        parent = add(self._body, "section")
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

    def add_gallery(
        self, title: str, pictures: Iterable[Picture], *, left_out: int, style: str, folded: bool = False
    ) -> None:
        """To the last section. `style` is a class of the style sheet."""
        details = add(self._body[-1], "details", **{} if folded else {"open": ""})
        add(details, "summary", title)
        strip = add(details, "div", class_=style)
        for picture in pictures:
            figure = add(strip, "figure")
            add(figure, "img", src=_inlined(picture.pixels), alt=picture.alt)
            add(figure, "figcaption", picture.caption)
        if left_out > 0:
            add(strip, "p", f"and {left_out} more")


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


def _inlined(pixels: Array) -> str:
    file = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(file.tobytes()).decode()}"
