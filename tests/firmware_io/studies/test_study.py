"""Whole folders: each recording gets its own person and label, or none, or a question."""

import json
import math
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.cells import Cells
from sealegs.firmware_io.delimited.dialect import Dialect
from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.firmware_io.studies.about import About
from sealegs.firmware_io.studies.matching import Entry, Matching, conditions_shown
from sealegs.firmware_io.studies.study import Survey
from sealegs.firmware_io.studies.tables.answers import read_answers
from sealegs.firmware_io.studies.tables.sheets import Sheet
from tests.support.studies import SSQ_ITEMS, entries_of, log_text, row, write_book, write_files

# P1 is sick without a vignette only, and P2 with one only.
WITHIN = [
    "P1_S1_NoVignette.csv",
    "P1_S2_Vignette.csv",
    "P2_S1_Vignette.csv",
    "P2_S2_NoVignette.csv",
]
RIGHT = ["sick", "well", "sick", "well"]
ITEMS = SSQ_ITEMS.split(",")


def words(entries):
    return [entry.label and entry.label.word for entry in entries]


def qualtrics(*extra_rows, none="None", moderate="Moderate"):
    codes = ["StartDate", "Status", "ResponseId", "Q1", "Q2"]
    texts = [
        "Start Date",
        "Response Type",
        "Response ID",
        "Enter the participant ID",
        "Which ride was it?",
    ]
    for code, phase in (("Q3", "Before the ride"), ("Q4", "After the ride, compared with before")):
        codes += [f"{code}_{i}" for i in range(1, 17)]
        texts += [f'"{phase}: how much discomfort does each give you? - {item}"' for item in ITEMS]
    people = [("1", "No vignette"), ("p1", "Vignette"), ("P02", "vignette"), ("2", "no_vignette")]
    lines = [",".join(cells) + "\n" for cells in (codes, texts, *extra_rows)]
    lines.append(row("today,Survey Preview,R_0,1,Vignette", (none, 16), (moderate, 16)))
    for (name, condition), word in zip(people, RIGHT, strict=True):
        after = moderate if word == "sick" else none
        lines.append(row(f"today,IP Address,R_1,{name},{condition}", (none, 16), (after, 16)))
    return "".join(lines)


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.csv": "id,condition,fms\n1,No vignette,9\n1,vignette,0\n"
            "2,VIGNETTE,9\n2,no_vignette,0\n"
        },
        {"a.csv": "id,session,fms\n1,1,9\n1,2,0\n2,Session 1,9\n2,02,0\n"},
        {"a.csv": "id,fms_NoVignette,fms_Vignette\n1,9,0\n2,0,9\n"},
        {"a.csv": "id,SSQ pre,SSQ post day 1,SSQ post day 2\n1,10,30,29\n2,0,20,19\n"},
        {
            "a.csv": "id,condition,FMS_0min,FMS 1 min\n1,NoVignette,9,9\n"
            "1,Vignette,0,0\n2,Vignette,8,8\n2,NoVignette,1,1\n"
        },
        {"fms_vignette.csv": "id,fms\n1,0\n2,9\n", "fms no vignette.csv": "id,fms\n1,9\n2,0\n"},
        {
            "pre/ssq.csv": "id,visit,ssq\nP1,1,0\nP1,2,40\nP2,1,0\nP2,2,40\n",
            "post/ssq.csv": "id,visit,ssq\n1,1,40\n1,2,40\n2,1,40\n2,2,40\n",
        },
        {"export.csv": qualtrics()},
        {"export.csv": qualtrics(['"{""ImportId"":""x""}"'] * 37, none=1, moderate=4)},
        {
            "a.csv": "who,arm,FMS_1,FMS_2\n1,1,5,5\n1,2,0,0\n2,1,5,5\n2,2,0,0\n",
            "dataset.toml": 'participant_column = "Who"\nvisit_column = "arm"\n'
            'fms_top = 10\ntime_unit = "min"',
        },
    ],
)
def test_each_shape_of_table_gives_the_same_labels(tmp_path, files):
    entries = entries_of(tmp_path, WITHIN, files)
    assert words(entries) == RIGHT
    assert [entry.participant[-1] for entry in entries] == list("1122")


@pytest.mark.parametrize(
    "sheets",
    [
        {"No vignette": [[1, 9], [2, 0]], "Vignette": [[1, 0], [2, 9]]},
        {"Day 2": [[1, 0], [2, 0]], "Day 1": [[1, 9], [2, 9]]},
    ],
)
def test_a_sheet_for_each_condition_or_visit(tmp_path, sheets):
    write_book(
        tmp_path / "a.xlsx", {title: [["id", "FMS"], *rows] for title, rows in sheets.items()}
    )
    assert words(entries_of(tmp_path, WITHIN)) == RIGHT


def test_before_and_after_on_separate_sheets(tmp_path):
    scores = {"Pre": [["a", 30], ["b", 0]], "Post": [["a", 30], ["b", 30], ["c", 30]]}
    write_book(
        tmp_path / "a.xlsx", {title: [["id", "SSQ"], *rows] for title, rows in scores.items()}
    )
    entries = entries_of(tmp_path, ["a.csv", "b.csv", "c.csv"])
    assert words(entries) == ["well", "sick", None] and "before is missing" in entries[2].lack


def test_a_forms_row_counter_is_not_the_participant(tmp_path):
    form = "ID,Start time,What is your participant number?,fms\n1,today,2,12\n2,today,1,0\n"
    assert words(entries_of(tmp_path, ["P1.csv", "P2.csv"], {"a.csv": form})) == ["well", "sick"]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("id,condition,fms\n1,Vignette,9\n2,Vignette,9\n", [None, "sick", "sick", None]),
        ("id,condition,fms\n1,ride,9\n2,ride,9\n", [None] * 4),
        ("id,condition,fms\n1,A,9\n2,A,0\n2,B,0\n", [None, None, "well", "well"]),
        ("id,condition,fms\n1,pill,9\n2,placebo,0\n", ["sick", "sick", "well", "well"]),
    ],
)
def test_a_label_spreads_over_recordings_only_for_a_group(tmp_path, table, expected):
    assert words(entries_of(tmp_path, WITHIN, {"a.csv": table})) == expected


def test_conditions_that_no_path_shows_are_asked_about(tmp_path):
    with pytest.raises(DataError, match=r"P1_S1.* disagree\. No path shows the condition a"):
        entries_of(tmp_path, WITHIN, {"a.csv": "id,condition,fms\n1,A,9\n1,B,0\n"})


def test_a_recordings_own_columns_say_whose_it_is_unless_they_change(tmp_path):
    conditions = {"x.csv": "walk", "y.csv": "fly", "z.csv": ("walk", "fly")}
    files = {name: log_text(participant="ann", condition=own) for name, own in conditions.items()}
    files["a.csv"] = "id,condition,fms\nAnn,Walk,0\nAnn,Fly,9\n"
    assert words(entries_of(tmp_path, files=files)) == ["well", "sick", None]


def test_a_path_pattern_declares_who_and_what_and_leaves_out_the_rest(tmp_path):
    paths = ["raw/k2-1-7.csv", "raw/k2-2-7.csv", "raw/k7-1-2.csv", "pilot.csv"]
    files = {
        "dataset.toml": 'paths = "**/k*-{condition}-{participant}"',
        "a.csv": "id,condition,fms\n7,1,9\n7,2,0\n2,1,0\n",
    }
    entries = entries_of(tmp_path, paths, files)
    assert [(e.name, e.levels["condition"], e.label.word) for e in entries] == [
        ("7", "1", "sick"),
        ("7", "2", "well"),
        ("2", "1", "well"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('paths = "{person}/*"', "one each of"),
        ('paths = "nowhere/{participant}"', "No recording fits"),
        ("fms_top = 100", "10 or 20"),
        ("lowest_answers = 1", "Write lowest_answer"),
    ],
)
def test_a_wrong_declaration_is_refused(tmp_path, text, cause):
    with pytest.raises(DataError, match=cause):
        entries_of(tmp_path, ["P1.csv"], {"dataset.toml": text})


def test_a_controllers_log_is_not_taken_for_a_head(tmp_path):
    bare = log_text(sensor="")
    files = {f"P1/{name}.csv": bare for name in ("hmd", "LeftController", "right_hand")}
    files["P2/Controller.csv"] = log_text()  # a condition: its columns name the head
    assert [e.path.stem for e in entries_of(tmp_path, files=files, axes="openxr")] == [
        "hmd",
        "Controller",
    ]
    with pytest.raises(DataError, match="--roles head"):
        entries_of(tmp_path, files={"P3/controller.csv": bare}, axes="openxr")


def test_a_log_that_cannot_be_read_yet_is_not_taken_for_a_table_of_ratings(tmp_path):
    write_files(
        tmp_path, {"P1.csv": log_text(sensor="", participant="P1", fms="3"), "P2.csv": log_text()}
    )
    survey = Survey(tmp_path, ReadOptions())
    survey.entries()
    assert [path.name for path in survey.failures] == ["P1.csv"]


WORDS = "id|fms|ssq|misc|sick|pre|post|day|S|1|2|0-10|min|t|file|condition|Vignette|?|nausea| - "
CELLS = [
    "",
    "1",
    "2",
    "P1",
    "9",
    "0.5",
    "pre",
    "post",
    "sick",
    "Vignette",
    "None",
    "-1",
    "P1_S2_Vignette",
]


@settings(max_examples=200)
@given(st.data())
def test_any_table_gives_labels_or_a_message(data):
    heading = st.lists(st.sampled_from(WORDS.split("|")), min_size=1, max_size=3).map(" ".join)
    header = ["id", *data.draw(st.lists(heading, min_size=1, max_size=4))]
    cells = st.lists(st.sampled_from(CELLS), min_size=len(header), max_size=len(header))
    rows = data.draw(st.lists(cells, max_size=4))
    sheet = Sheet(Path("a.csv"), "", Cells(header, rows, [*range(len(rows))], Dialect(",")), header)
    entries = [Entry(Path(name), Path(name)) for name in WITHIN]
    with suppress(DataError):
        table = read_answers(sheet, About(), conditions_shown(entries, About()))
        Matching([table], About(), lambda *_: None).fill(entries, None)
        assert all(math.isfinite(entry.label.score) for entry in entries if entry.label)


def test_a_summary_saved_in_the_study_is_no_label_table(sealegs, tmp_path):
    write_files(tmp_path, {"P1.csv": log_text(participant="P1"), "a.csv": "id,fms\n1,9\n"})
    sealegs("replay", tmp_path, "--summary", tmp_path / "summary.csv")
    assert words(entries_of(tmp_path)) == ["sick"]


def test_a_practice_run_does_not_take_the_label_of_the_main_one(tmp_path):
    paths = ["P1_baseline.csv", "P1_main.csv", "P1_Practice2.csv", "P2_baseline.csv"]
    found = {
        e.path.name: e.label for e in entries_of(tmp_path, paths, {"a.csv": "id,fms\n1,9\n2,9\n"})
    }
    assert [name for name in paths if found[name]] == ["P1_main.csv", "P2_baseline.csv"]


def test_a_table_from_before_is_never_passed_over_for_lack_of_names(tmp_path):
    files = {"pre.csv": "badge,ssq\nP1,30\n", "post.csv": "id,ssq\nP1,30\n"}
    with pytest.raises(DataError, match=r"pre\.csv: no column is `participant`"):
        entries_of(tmp_path, ["P1.csv"], files)


def test_inspect_lists_each_label_with_its_cell(sealegs, tmp_path):
    lines = log_text(200).splitlines(keepends=True)
    files = {
        "P1_walk.csv": "".join(lines[:102] + lines[302:]),  # 10 s, a gap, and 170 s
        "P1_fly.csv": log_text(30),
        "P2_fly.csv": log_text(30),
        "fms.csv": "id,condition,t_s,fms\n1,walk,0,2\n1,walk,60,11\n1,fly,0,1\n1,fly,30,3\n",
    }
    write_files(tmp_path, files)
    found = [
        json.loads(line) for line in sealegs("inspect", tmp_path, "--json").stdout.splitlines()
    ]
    keys = ("participant", "condition", "label", "score", "usable_s", "source")
    assert [[each[key] for key in keys] for each in found] == [
        ["1", "fly", "well", 3, 30, "fms.csv D4 and 1 more"],
        ["1", "walk", "mixed", 11, 89, "fms.csv D2 and 1 more"],
        ["P2", "fly", None, None, 0, "no table has P2"],
    ]
    assert "mixed" in sealegs("inspect", tmp_path).stdout
    assert "mixed" not in sealegs("inspect", tmp_path, "--threshold", 12).stdout
