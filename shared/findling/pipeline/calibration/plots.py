"""Plots as inline SVG, which takes its colours from the page. Text is only ever set as text."""

import math
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from findling.shared.findings import Grid, Plot, Series

WIDTH, HEIGHT = 440, 270
LEFT, RIGHT, TOP, BOTTOM = 56, 428, 24, 226
COLOURS = 6  # The page has the classes c0 to c5.


class Axis(NamedTuple):
    ticks: list[float]
    start: float
    """Where the first tick is drawn, as `end` is of the last."""
    end: float

    @classmethod
    def over(cls, values: Sequence[float], start: float, end: float) -> "Axis":
        """With up to seven round ticks, which enclose the values."""
        low, high = min(values, default=0), max(values, default=1)
        span = high - low or abs(high) or 1
        unit = 10.0 ** math.floor(math.log10(span / 5))
        step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor * 5.01 >= span)
        first = math.floor(low / step + 1e-6)
        last = max(first + 1, math.ceil(high / step - 1e-6))
        return cls([n * step for n in range(first, last + 1)], start, end)

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.start + share * (self.end - self.start)


def draw_plot(plot: Plot) -> Element:
    svg = _canvas(plot.title, plot.x_label, plot.y_label)
    xs = [x + side * _half_bar(one) for one in plot.series for x, _ in _points(one) for side in (-1, 1)]
    across = Axis.over(xs + [mark.x for mark in plot.marks if math.isfinite(mark.x)], LEFT, RIGHT)
    up = Axis.over([0, *(y for one in plot.series for _, y in _points(one))], BOTTOM, TOP)
    for tick in up.ticks:
        add(svg, "line", x1=LEFT, x2=RIGHT, y1=up(tick), y2=up(tick), class_="rule")
        add(svg, "text", f"{tick:g}", x=LEFT - 6, y=up(tick) + 4, text_anchor="end")
    for tick in across.ticks:
        add(svg, "text", f"{tick:g}", x=across(tick), y=BOTTOM + 16)
    for number, series in enumerate(plot.series):
        _draw_series(add(svg, "g", class_=f"c{number % COLOURS}"), series, across, up)
    for number, mark in enumerate(mark for mark in plot.marks if math.isfinite(mark.x)):
        x = across(mark.x)
        add(svg, "line", x1=x, x2=x, y1=TOP - 6, y2=BOTTOM, class_="mark")
        offset, anchor = (-4, "end") if x > WIDTH / 2 else (4, "start")
        add(svg, "text", mark.name, x=x + offset, y=TOP - 8 + 18 * number, text_anchor=anchor)
    return svg


def draw_grid(grid: Grid) -> Element:
    svg = _canvas(grid.title, grid.x_label, grid.y_label)
    width, height = (RIGHT - LEFT) / max(1, len(grid.columns)), (BOTTOM - TOP) / max(1, len(grid.rows))
    for column, name in enumerate(grid.columns):
        add(svg, "text", name, x=LEFT + (column + 0.5) * width, y=BOTTOM + 16)
    for row, (name, shares) in enumerate(zip(grid.rows, grid.shares, strict=True)):
        y = BOTTOM - (row + 1) * height
        add(svg, "text", name, x=LEFT - 6, y=y + height / 2 + 4, text_anchor="end")
        for column, share in enumerate(shares):
            if share is not None:
                x, shade = LEFT + column * width, 0.05 + 0.5 * share
                add(svg, "rect", x=x, y=y, width=width - 1, height=height - 1, class_="c0", opacity=shade)
                add(svg, "text", f"{100 * share:.0f}", x=x + width / 2, y=y + height / 2 + 4)
    return svg


def add(parent: Element, tag: str, text: str = "", **attributes: str | float) -> Element:
    """A new child. In the names of attributes, `_` stands for `-`, or at the end for nothing."""
    child = SubElement(parent, tag)
    child.text = text
    for name, value in attributes.items():
        child.set(name.rstrip("_").replace("_", "-"), value if isinstance(value, str) else f"{value:.2f}")
    return child


def _canvas(title: str, x_label: str, y_label: str) -> Element:
    svg = Element("svg", {"viewBox": f"0 0 {WIDTH} {HEIGHT}", "role": "img", "aria-label": title})
    svg.set("text-anchor", "middle")
    add(svg, "text", x_label, x=(LEFT + RIGHT) / 2, y=HEIGHT - 6)
    add(svg, "text", y_label, transform=f"translate(11 {(TOP + BOTTOM) / 2}) rotate(-90)")
    return svg


def _draw_series(group: Element, series: Series, across: Axis, up: Axis) -> None:
    if series.style == "line":
        add(group, "polyline", points=" ".join(f"{across(x):.1f},{up(y):.1f}" for x, y in _points(series)))
        return
    half = _half_bar(series)
    for x, y in _points(series):
        if series.style == "points":
            add(group, "circle", cx=across(x), cy=up(y), r=3)
        else:
            left, width = across(x - half), across(x + half) - across(x - half)
            top, height = min(up(y), up(0)), abs(up(y) - up(0))
            add(group, "rect", x=left, y=top, width=0.92 * width, height=height, opacity=0.7)


def _points(series: Series) -> list[tuple[float, float]]:
    return [(x, y) for x, y in zip(series.x, series.y, strict=True) if math.isfinite(x + y)]


def _half_bar(series: Series) -> float:
    if series.style != "bars":
        return 0
    return abs(series.x[1] - series.x[0]) / 2 if len(series.x) > 1 else 0.5
