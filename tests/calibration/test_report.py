import re
from html.parser import HTMLParser

import numpy as np
import pytest

from findling.pipeline.calibration.plots import BOTTOM, LEFT, RIGHT, TOP, Axis, draw_plot
from findling.pipeline.calibration.report import report_of
from findling.shared.findings import (
    Advice,
    Figure,
    Findings,
    Gallery,
    Grid,
    Mark,
    Plot,
    Section,
    Series,
    Table,
)
from findling.shared.views import View

NAME = '"><script src=x>&amp;</svg>'


def test_names_stay_text_and_the_page_needs_nothing_else():
    series = Series(NAME, (0, 1), (1, float("nan")))
    section = Section(
        NAME,
        NAME,
        (Advice(NAME, NAME),),
        (Plot(NAME, NAME, NAME, (series, series), (Mark(NAME, 1),)), Plot("empty", "x", "y", ())),
        (Grid(NAME, NAME, NAME, (NAME, NAME), (NAME,), ((0.5, None),)),),
        (Table((NAME,), ((NAME,),)),),
        (Gallery(NAME, ("key",) * 30),),
    )
    view = View.cut(NAME, NAME, np.zeros((1, 300, 3), np.uint8), np.ones((1, 300), bool))
    html = report_of(NAME, Findings((Figure(NAME, NAME),), (section,)), lambda key: view).html
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(html)
    assert "script" not in dict(tags)
    assert [found["src"][:5] for _, found in tags if "src" in found] == ["data:"] * 24
    assert (texts.count(NAME), "and 6 more" in texts) == (22 + 24, True)
    assert not re.search(r'href|url\(|="[^"]*\bnan\b', html)


@pytest.mark.parametrize(
    ("values", "ticks"),
    [([0, 100], [0, 20, 40, 60, 80, 100]), ([-0.3, 0.01], [-0.3, -0.2, -0.1, 0, 0.1]), ([0, 0], [0, 0.2])],
)
def test_an_axis_has_round_ticks_around_its_values(values, ticks):
    assert Axis.over(values, 0, 1).ticks == pytest.approx(ticks)


def test_a_line_is_drawn_to_scale():
    svg = draw_plot(Plot("", "", "", (Series("", (0, 10), (0, 5)),)))
    assert svg.find("g/polyline").get("points") == f"{LEFT}.0,{BOTTOM}.0 {RIGHT}.0,{TOP}.0"
