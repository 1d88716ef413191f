import re
from xml.etree import ElementTree

import numpy as np
import pytest

from sealegs.pages.charts import Axis, band, bars, chart, clock, dots, line, spans
from sealegs.pages.html import facts, notice, page, section, table, tiles, write_page
from sealegs.pages.text import as_text

MARKUP = '<script>alert("&")</script>'


def drawn(figure, style):
    """The pixel coordinates in the path of one style of mark."""
    paths = ElementTree.fromstring(figure).iter("path")
    return next(path.get("d") for path in paths if path.get("class").startswith(style))


def tick_labels(figure):
    return [text.text for text in ElementTree.fromstring(figure).iter("text")]


def test_users_text_stays_text_everywhere():
    figure = chart(MARKUP, line([0, 1], [0, 1], MARKUP), x=Axis(MARKUP), y=Axis(ticks={0: MARKUP}))
    parts = [table([MARKUP], [[MARKUP]]), facts({MARKUP: MARKUP}), tiles([(MARKUP,) * 3]), figure]
    text = page(MARKUP, MARKUP, section(MARKUP, notice(MARKUP), *parts))
    assert "<script" not in text
    body = ElementTree.fromstring(re.search("<body>.*</body>", text)[0])
    assert "".join(body.itertext()).count(MARKUP) == 15


def test_a_file_name_that_is_not_unicode_can_title_a_page(tmp_path):
    write_page(tmp_path / "page.html", "caf\udce9.csv", "")
    assert "<h1>caf?.csv</h1>" in (tmp_path / "page.html").read_text()


def test_values_read_well():
    values = [0.12345, 12345.6, 999.7, 7, np.float64(2.5)]
    assert [as_text(value) for value in values] == ["0.123", "12,346", "1,000", "7", "2.5"]
    assert as_text(None) == as_text(float("nan"))
    assert (clock(59.6), clock(36_005)) == ("1:00", "10:00:05")


def test_points_land_on_the_axes_and_unknown_values_leave_a_gap():
    figure = chart("", line([0, 1, 2, 3, 4], [0, 1, np.nan, 1, 0]))
    assert drawn(figure, "line") == "M56 148 297.5 8h0M780.5 8 1022 148h0"


def test_a_long_series_stays_small_and_keeps_its_peak():
    y = np.zeros(1_000_000)
    y[123_457] = 1
    x = np.arange(len(y))
    figure = chart("", line(x, y), band(x, y - 1, y), dots(x[::50], y[::50]), spans(x[:9], x[:9]))
    assert len(figure) < 50_000
    assert "8" in drawn(figure, "line").split()[1::2]


def test_log_and_clock_axes_have_round_ticks():
    histogram = chart("", bars([0.02, 0.2, 30], [3, 0]), x=Axis(scale="log"), y=Axis(ticks={}))
    assert tick_labels(histogram) == ["0.01", "0.1", "1", "10", "100"]
    timeline = chart("", x=Axis(limits=(0, 200), scale="clock"), y=Axis(ticks={}))
    assert tick_labels(timeline)[:3] == ["0:00", "0:30", "1:00"]


@pytest.mark.parametrize("y", [[], [np.nan], [0], [5, 5], [np.inf, 1], [-1e-30, 1e-30]])
def test_degenerate_data_still_draws(y):
    x = range(len(y))
    figure = chart("", line(x, y), band(x, y, y), dots(x, y), spans([], []))
    assert not re.search("nan|inf", figure)
    assert len(tick_labels(figure)) >= 4
