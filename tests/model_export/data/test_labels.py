import math
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from sealegs.base.errors import DataError
from sealegs.model_export.data.labels import read_labels
from sealegs.model_export.data.participants import find_participant, guess_participants, key_of
from sealegs.model_export.data.questionnaires import SSQ, VRSQ

SSQ_ITEMS = (
    "General discomfort,Fatigue,Headache,Eye strain,Difficulty focusing,Increased salivation,"
    "Sweating,Nausea,Difficulty concentrating,Fullness of head,Blurred vision,Dizzy (eyes open),"
    "Dizzy (eyes closed),Vertigo,Stomach awareness,Burping"
)
VRSQ_ITEMS = (
    "General discomfort,Fatigue,Headache,Eye strain,Difficulty focusing,Fullness of the Head,"
    "Blurred vision,Dizziness with eyes closed,Vertigo"
)


@pytest.fixture
def table(tmp_path):
    def read(text, threshold=None):
        path = tmp_path / "labels.csv"
        path.write_text(text, encoding="utf-8")
        return read_labels(path, threshold)

    return read


def verdicts(table):
    return [label and label.sick[0] for label in table.labels.values()]


def row(name, *runs):
    return ",".join([name, *(str(value) for value, count in runs for _ in range(count))]) + "\n"


def test_ssq_total_follows_kennedys_subscales():
    answers = np.random.default_rng(0).integers(0, 4, 16)
    subscales = (1, 6, 7, 8, 9, 15, 16), (1, 2, 3, 4, 5, 9, 11), (5, 8, 10, 11, 12, 13, 14)
    expected = 3.74 * sum(answers[item - 1] for items in subscales for item in items)
    assert SSQ.total(answers) == pytest.approx(expected)
    assert SSQ.total([3] * 16) == pytest.approx(235.62)


def test_vrsq_total_and_blanks():
    assert VRSQ.total([1, 2, 0, 0, 3, 0, 0, 0, 1]) == pytest.approx(50 * (3 / 12 + 4 / 15))
    assert VRSQ.total([math.nan, *[3] * 8]) == pytest.approx(100)
    assert math.isnan(VRSQ.total([math.nan] * 3 + [3] * 6))


@pytest.mark.parametrize(
    "text",
    [
        "participant,condition\na,sick\nb,well\n",
        "\ufeffStudy 2\n\nSubject ID;Gender;Condition (Sick/Well)\na;F;Sick\n\nb;M;WELL\n",
        "id,condition,sick\na,0,yes\nb,1,No\n",
        "id,label\na,1\nb,0\n",
        "Subject;Pre-SSQ;Post-SSQ\na;3,74;26,18\nb;37,4;41,14\n",
        "Subject,SSQ total before,SSQ total after,SSQ nausea after\na,0,20,0\nb,0,19,90\n",
        "id,time,ssq\na,pre,0\na,post,30\nb,Pre,30\nb,Post,30\n",
        "id,VRSQ\na,10\nb,9.9\n",
        "id,FMS\na,8\nb,7\n",
        "id,condition,pre_ssq,post_ssq\na,sick,0,0\nb,well,0,90\n",
        f"id,{VRSQ_ITEMS}\n" + row("a", ("None", 6), ("Slight", 3)) + row("b", ("None", 9)),
        f"id,{VRSQ_ITEMS}\n" + row("a", ("Slight", 8), ("", 1)) + row("b", (0, 8), ("n/a", 1)),
        f"id,{SSQ_ITEMS}\n" + row("a", (0, 14), (3, 2)) + row("b", (0, 15), (3, 1)),
        ",".join(["id", *(f"{p} {item}" for p in ("Pre", "Post") for item in SSQ_ITEMS.split(","))])
        + "\n"
        + row("a", (0, 16), (1, 16))
        + row("b", (1, 32)),
        ",".join(["id", *(f"ssq{i}_{p}" for p in ("pre", "post") for i in range(1, 17))])
        + "\n"
        + row("a", (0, 16), (1, 16))
        + row("b", (1, 32)),
    ],
)
def test_every_kind_of_label(table, text):
    assert verdicts(table(text)) == [True, False]


def test_threshold_moves_the_line_and_a_blank_is_no_label(table):
    assert verdicts(table("id,vrsq\na,10\nb,20\nc,\n", threshold=15)) == [False, True, None]


def test_ratings_over_time_label_only_what_is_near(table):
    (label,) = table("participant,time (min),fms\na,2,9\na,1,2\na,3,\n").labels.values()
    seen = label.at(np.array([10, 89, 91, 180, 181]))
    np.testing.assert_array_equal(seen, [0, 0, 1, 1, np.nan])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,sick\na,maybe\nb,no\n", "line 2: 'maybe'"),
        ("id,sick\na,0.5\nb,0\n", "line 2: '0.5'"),
        ("id,fms\na,3\nb,21\n", "line 3: '21'"),
        ("id,sick\na,1\nA,0\n", "lines 2 and 3"),
        ("id,t_s,fms\na,0,1\na,0,9\n", "lines 2 and 3"),
        ("id,time,fms\na,1,1\na,2,9\n", "seconds or minutes"),
        (f"id,{VRSQ_ITEMS}\n" + row("a", (4, 9)), "0 to 3"),
        (f"id,{VRSQ_ITEMS}\n" + "".join(row(f"p{i}", (1, 9)) for i in range(10)), "1 to 4"),
        (f"id,{SSQ_ITEMS.removesuffix(',Burping')}\n" + row("a", (0, 15)), "SSQ item `burp`"),
    ],
)
def test_doubtful_labels_are_refused(table, text, cause):
    with pytest.raises(DataError, match=cause):
        table(text)


def test_other_tables_are_not_labels(table):
    assert table("id,age,condition\na,30,x\nb,40,y\n") is None
    assert table("name,sick\na,1\nb,0\n") is None


def test_a_workbook_reads_like_text(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for cells in (["SSQ raw data"], [], ["Subject", "Pre SSQ", "Post SSQ"], [1.0, 0, 22.44]):
        sheet.append(cells)
    sheet.append([2, "3,74", 22.44])
    book.save(tmp_path / "ssq.xlsx")
    labels = read_labels(tmp_path / "ssq.xlsx")
    assert [who for who, _ in labels.labels] == [("1",), ("2",)]
    assert verdicts(labels) == [True, False]


@pytest.mark.parametrize("size", [10, 40 << 20])
def test_a_damaged_or_huge_workbook_is_refused(tmp_path, size):
    with zipfile.ZipFile(tmp_path / "bad.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(size))
    with pytest.raises(DataError, match="unpacks to over" if size > 10 else "Cannot read workbook"):
        read_labels(tmp_path / "bad.xlsx")


@pytest.mark.parametrize(
    ("path", "ids", "expected"),
    [
        ("VRData/1AH4W/1AH4W_3_MINUTE/Head.csv", "1ah4w 3 1", "1AH4W"),
        ("p_007_run2.csv", "P7 P70", "P7"),
        ("Zoe\u0308_1.csv", "Zo\u00eb", "Zo\u00eb"),
        ("P10.csv", "P1 P10", "P10"),
        ("P1_b.csv", "P1 P1b", "P1b"),
        ("Subject 03 trial 1.txt", "1 3", "3"),
        ("07_day_2.txt", "2 7", "7"),
        ("P41_trial_1.csv", "1 2", None),
        ("41/1.csv", "1 2", None),
        ("P100.csv", "P1 P10", None),
    ],
)
def test_ids_match_whole_words_of_a_path(path, ids, expected):
    found = find_participant(Path(path), {key_of(text) for text in ids.split()})
    assert found == (expected and key_of(expected))


def test_two_ids_in_one_path_are_refused():
    with pytest.raises(DataError, match="could belong to 2 or 7"):
        find_participant(Path("P07_S2.csv"), {("2",), ("7",)})


@pytest.mark.parametrize(
    "paths",
    [
        "ann/1.csv ann/2.csv bo/1.csv",
        "ride_ann_1.csv ride_ann_2.csv ride_bo_1.csv",
        "day1/P01.csv day2/p1.csv day1/P02.csv",
        "S1_P01.csv S2_P01.csv S1_P02.csv",
    ],
)
def test_without_a_table_one_person_is_not_split(paths):
    first, second, other = guess_participants([Path(path) for path in paths.split()])
    assert first == second != other
