"""Tables and charts as files of their own."""

import csv
import math
from xml.etree import ElementTree

import pytest

from sealegs.base.errors import UsageError
from sealegs.base.writing import check_outputs
from sealegs.pages.charts import chart, dots, line
from sealegs.pages.html import columns, section
from sealegs.pages.spreadsheet import write_csv
from sealegs.pages.svg_files import chart_outputs, write_charts

SVG = "{http://www.w3.org/2000/svg}"


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t1", "\r1"]
    plain = ["a;=1", 'say "so",\nthen', "Zoë", "P-1"]
    write_csv(
        path := tmp_path / "t.csv", ["=name"], [formulas, plain, [-1.5, True, None, math.nan]]
    )
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.reader(file))
    assert rows == [["'=name"], [f"'{text}" for text in formulas], plain, ["-1.5", "1", "", ""]]
    assert path.read_bytes().startswith(b"\xef\xbb\xbf") and b'"a;=1"' in path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o600


def test_each_chart_is_a_file_that_needs_no_style_sheet(tmp_path):
    label = '<path class="a">\x01'
    first = chart("../Risk (%)", line([0, 1], [0, 1], label, "red"), dots([0], [1], "asked"))
    write_charts(tmp_path, [section("", columns(first)), chart("../Risk (%)")])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["01-risk.svg", "02-risk.svg"]
    root = ElementTree.parse(tmp_path / "01-risk.svg").getroot()
    texts = [text.text for text in root.iter(f"{SVG}text")]
    assert texts[:3] == ["../Risk (%)", '<path class="a"> ', "asked"]
    strokes = [path.get("stroke") for path in root.iter(f"{SVG}path")]
    assert strokes == ["#cc3344", "#d9730d", "#e3e7ec", "#cc3344", "#d9730d"]
    with pytest.raises(UsageError, match="already exists"):
        check_outputs(chart_outputs(tmp_path), [], overwrite=False)
