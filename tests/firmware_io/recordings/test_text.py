"""Punctuation makes no difference, damage costs only its own rows, and limits are kept."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealegs import open_recording
from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.cells import plain_name, read_cells
from sealegs.firmware_io.delimited.dialect import sniff
from sealegs.firmware_io.delimited.lines import MAX_COLUMNS, MAX_LINE_CHARS
from sealegs.firmware_io.recordings.logs.text.header import read_header
from sealegs.firmware_io.recordings.logs.text.row_parser import RowParser
from sealegs.firmware_io.samples import Kind
from tests.support.loggers import OPENXR, POSES, T, assert_poses, read, table_text

CLEAN = table_text("time,x,y,z,qx,qy,qz,qw", [T, *OPENXR])
HEADER, *LINES = CLEAN.splitlines()
RESAVED = {
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal-commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs-and-decimal-commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "bars": lambda text: text.replace(",", " | "),
    "comma-and-space": lambda text: text.replace(",", ", "),
    "quoted": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "trailing-commas": lambda text: text.replace("\n", ",,\n"),
    "titles": lambda text: "Study 4, wave 2\nDate:,2024\n,,\n" + text,
    "empty-rows": lambda text: text.replace("\n", "\n\n,,,\n"),
    "comments": lambda text: "# made by us\n" + text.replace("1\n", "1\n# note, 1, 2\n"),
    "upper-case": str.upper,
    "no-last-newline": str.rstrip,
}


@pytest.mark.parametrize("change", RESAVED)
def test_a_resaved_recording_reads_the_same(tmp_path, change):
    np.testing.assert_array_equal(
        read(tmp_path, RESAVED[change](CLEAN))[1], read(tmp_path, CLEAN)[1]
    )


@pytest.mark.parametrize("change", RESAVED)
def test_a_resaved_small_table_reads_the_same(tmp_path, change):
    path = tmp_path / "labels.csv"
    path.write_bytes(RESAVED[change]("Participant ID,SSQ\nP 1,7.48\nP 2,11\nP 3,0.5\n").encode())
    cells = read_cells(path)
    assert list(map(plain_name, cells.header)) == ["participantid", "ssq"]
    read_back = [(name, cells.number(score)) for name, score in cells.rows]
    assert read_back == [("P 1", 7.48), ("P 2", 11), ("P 3", 0.5)]


def test_a_small_table_keeps_line_numbers_and_quoted_text(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text('Title\n\nid,note,score\na,"one, two",1.5\n\nb,,"1,234"\nc\n')
    cells = read_cells(path)
    assert cells.rows == [["a", "one, two", "1.5"], ["b", "", "1,234"], ["c", "", ""]]
    assert cells.line_numbers == [4, 6, 7]
    assert cells.number("1,234") == 1234


@pytest.mark.parametrize("tail", ["20.0,0.3", "2", HEADER + "\n"])
def test_a_cut_last_line_or_a_second_header_is_left_out(tmp_path, tail):
    assert len(read(tmp_path, CLEAN + tail)[1]) == len(T)


@pytest.mark.parametrize(
    "damage",
    [
        "garbage",
        "5.0,0.1,0.2",
        "5.0,oops,1,1,0,0,0,1",
        "5.0,,1,1,0,0,0,1",
        "5.0,1,1,1,0,0,0,0",
        ",1,1,1,0,0,0,1",
        LINES[300][:30] + LINES[301],
    ],
)
def test_an_unreadable_row_is_counted_and_costs_nothing_else(tmp_path, damage):
    _, samples = read(tmp_path, "\n".join([HEADER, *LINES[:300], damage, *LINES[301:]]))
    assert_poses(samples, np.delete(POSES, 300, axis=0), t=np.delete(T, 300))
    assert (samples["kind"][300], samples["values"][300, 0]) == (Kind.CORRUPT, 1)
    assert len(samples) == len(T)


def test_commas_as_both_separator_and_decimal_mark_are_named(tmp_path):
    with pytest.raises(DataError, match="decimal mark"):
        read(tmp_path, CLEAN.replace(".", ","))


CELLS = ["1.5", "-2", "", " ", "nan", "NA", "x", '"3"', '"a;b"', "(1, 2, 3)", "(1", "# 1", "1e9"]


@given(st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=4), max_size=5))
def test_the_fast_parser_agrees_with_the_cell_by_cell_one(odd_rows):
    lines = ["time;head_pos;note", *(f"{i};(1.0, 2.0, {i}.5);ok" for i in range(9))]
    parser = RowParser(read_header(lines, sniff(lines), None), [0, 1, 2, 3], {}, reach=3)
    body = lines[1:] + [";".join(cells) for cells in odd_rows]
    np.testing.assert_array_equal(
        parser.parse("\n".join(body) + "\n"), parser.parse_slowly(body)[0]
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (np.random.default_rng(0).bytes(5000), "not UTF-8 text"),
        (CLEAN.encode("utf-16"), "not UTF-8 text"),
        (b"1" * (MAX_LINE_CHARS + 1), "line of over"),
        (CLEAN.encode() * 8 + b"1" * 10 * MAX_LINE_CHARS, "line of over"),
        (b"1," * MAX_COLUMNS + b"\n", "columns"),
        (b"", "no rows"),
        (HEADER.encode(), "no rows"),
    ],
    ids=["random", "utf-16", "long-line", "late-long-line", "wide", "empty", "header-only"],
)
def test_refusals_name_the_cause(tmp_path, content, cause):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(DataError, match=cause):
        list(open_recording(tmp_path / "bad").table.blocks())


def test_memory_does_not_grow_with_the_file(tmp_path):
    peaks = []
    for repeats in (60, 120):
        (tmp_path / "long.csv").write_text(CLEAN * repeats)
        table = open_recording(tmp_path / "long.csv").table
        tracemalloc.start()
        assert sum(map(len, table.blocks())) == repeats * (len(T) + 1) - 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_a_column_of_a_pose_that_is_no_number_is_named(tmp_path):
    with pytest.raises(DataError, match=r"column z holds '0.\d+-'"):
        read(tmp_path, table_text(HEADER, [T, *abs(POSES).T], "{},{},{},{}-,{},{},{},{}"))


def test_a_row_of_totals_is_no_participant(tmp_path):
    _, samples = read(tmp_path, "participant,t,speed\nP1,0,1\nP1,1,1\nTotal,,2\n")
    assert Kind.NEW_WEARER not in samples["kind"]
