import math
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

from sealegs.base.errors import DataError
from sealegs.firmware_io.studies.names import key_of
from sealegs.firmware_io.studies.participants import Roster, guess_participants
from sealegs.firmware_io.studies.tables.scales import SSQ, VRSQ
from tests.support.studies import SSQ_ITEMS, VRSQ_ITEMS, entries_of, row, write_book


@pytest.fixture
def table(tmp_path):
    def read(text, threshold=None, people="a b"):
        paths = [f"{name}.csv" for name in people.split()]
        return [e.label for e in entries_of(tmp_path, paths, {"labels.csv": text}, threshold)]

    return read


def verdicts(labels):
    return [label and label.sick[0] for label in labels]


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
        "id,sick,fms\na,yes,15\nb,no,9\n",
        "id,label,fms\na,1,15\nb,0,9\nc,0,9\n",
        "id,screening,fms\na,no,15\nb,no,1\nc,no,12\n",
        "Subject;Pre-SSQ;Post-SSQ\na;3,74;26,18\nb;37,4;41,14\n",
        "Subject,SSQ total before,SSQ total after,SSQ nausea after\na,0,20,0\nb,0,19,90\n",
        "id,time,ssq\na,pre,0\na,post,30\nb,Pre,30\nb,Post,30\n",
        "id,VRSQ\na,10\nb,9.9\n",
        "id,FMS\na,8\nb,7\n",
        "ppid,FMS_pre,FMS_post\na,7,8\nb,12,7\n",
        "id,FMS (0-10)\na,4\nb,3\n",
        "id,FMS010\na,4\nb,3\n",
        "record_id,ssq_total,ssq_complete\na,30,2\nb,0,2\n",
        f"id,{','.join(f'SSQ[SQ{n:03}]' for n in range(1, 17))}\na{',1' * 16}\nb{',0' * 16}\n",
        "id,On a scale of 0 to 10 (FMS) how sick are you?\na,4\nb,0 - not at all\n",
        "id,MISC,notes\na,4,\nb,3,tired\n",
        "id,misc,MSSQ,vrsq\na,glasses,50,10\nb,,50,9\n",
        "id,SSQ_N,SSQ_O,SSQ_D,SSQ_TS\na,0,0,0,20\nb,90,90,90,19\nMean,45,45,45,#DIV/0!\n",
        "id,SSQ_BL,SSQ_end\na,0,20\nb,20,20\n",
        "id,condition,ssq\na,Baseline,0\na,ride,30\nb,Baseline,30\nb,ride,30\n",
        "record_id,event,ssq\na,baseline_arm_1,0\na,post_vr_arm_1,30\nb,baseline_arm_1,30\n"
        "b,post_vr_arm_1,30\n",
        "id,PreSSQ,postssq\na,0,20\nb,20,20\n",
        f"id,{VRSQ_ITEMS}\n" + row("a", (1, 8), (4, 1)) + row("b", (1, 8), (2, 1)),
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
    assert verdicts(table("id,vrsq\na,10\nb,20\nc,\n", 15, "a b c")) == [False, True, None]


def test_ratings_over_time_label_only_what_is_near(table):
    (label,) = table("participant,time (min),fms\na,2,9\na,1,2\na,3,\n", people="a")
    seen = label.at(np.array([10, 89, 91, 180, 181]))
    np.testing.assert_array_equal(seen, [0, 0, 1, 1, np.nan])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,sick\na,maybe\nb,no\n", "line 2: 'maybe'"),
        ("id,sick\na,0.5\nb,0\n", "line 2: '0.5'"),
        ("id,fms\na,3\nb,21\n", "line 3: '21'"),
        ("id,sick\na,1\nA,0\n", "B2 and labels.csv B3 disagree"),
        ("id,t_s,fms\na,0,1\na,0,9\n", "C2 and labels.csv C3 disagree"),
        ("id,time,fms\na,1,1\na,2,9\n", "seconds or minutes"),
        ("id,fms_1,fms_2\na,1,9\nb,0,0\n", "seconds or minutes"),
        ("id,FMS (1-10)\na,1\nb,9\n", "runs from 1 to 10"),
        ("id,FMS (0-100)\na,1\nb,9\n", "from 0 to 20"),
        ("id,fms\n" + "".join(f"p{i},{i}\n" for i in range(8)), "fms_top = 10 or 20"),
        ("id,Sick,FMS\na,no,12\nb,no,15\nc,yes,9\n", "rename it `screening`"),
        ("id,SSQ_arrival,SSQ_post\na,22,59\n", "may be the score from before"),
        ("id,fms,fms\na,1,9\n", "each column's own heading"),
        ("ID,Start time,Name,fms\n1,today,b,9\n2,today,a,0\n", "only count the rows"),
        ("id,badge,fms\n1,P3,9\n2,P1,0\n3,P2,0\n", "only count the rows"),
        ("participant,subject id,fms\na,b,9\nb,a,0\n", "could each name"),
        (f"id,{VRSQ_ITEMS}\n" + row("a", (4, 8), (0, 1)), "0 to 3"),
        (f"id,{VRSQ_ITEMS}\n" + row("a", (1, 8), (2, 1)), "lowest_answer"),
        (f"id,{SSQ_ITEMS.removesuffix(',Burping')}\n" + row("a", (0, 15)), "SSQ item `burp`"),
    ],
)
def test_doubtful_labels_are_refused(table, text, cause):
    with pytest.raises(DataError, match=cause):
        table(text)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("id,age,condition\na,30,x\nb,40,y\n", "no column is sick"),
        ("name,sick\na,1\nb,0\n", "no column is `participant`"),
        ("id,fms_slope\na,1\nb,0\n", "`slope` is not pre"),
    ],
)
def test_a_table_that_is_passed_over_says_why(table, caplog, text, reason):
    caplog.set_level("INFO", "sealegs")
    assert table(text) == [None, None]
    assert re.search(f"Passed over .*labels.csv: .*{reason}", caplog.text)


def test_a_workbook_reads_like_text(tmp_path):
    rows = [
        ["SSQ raw data"],
        [],
        ["Subject", "Pre SSQ", "Post SSQ"],
        [1.0, 0, 22.44],
        [2, "3,74", 22.44],
    ]
    write_book(tmp_path / "ssq.xlsx", {"Notes": [["Notes"]], "Scores": rows})
    labels = [entry.label for entry in entries_of(tmp_path, ["1.csv", "2.csv"])]
    assert verdicts(labels) == [True, False]
    assert labels[1].source == "ssq.xlsx Scores!C5 less ssq.xlsx Scores!B5"


@pytest.mark.parametrize("size", [10, 40 << 20])
def test_a_damaged_or_huge_workbook_is_refused(tmp_path, size):
    with zipfile.ZipFile(tmp_path / "bad.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(size))
    with pytest.raises(DataError, match="unpacks to over" if size > 10 else "Cannot read workbook"):
        entries_of(tmp_path, ["a.csv"])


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
        ("P07_S2.csv", "2 7", "7"),
        ("sub-02/ses-1.csv", "P01 P02", "P02"),
        ("2026-03-01/07_head.csv", "3 7 2026", "7"),
        ("41/1.csv", "1 2", None),
        ("P100.csv", "P1 P10", None),
    ],
)
def test_ids_match_whole_words_of_a_path(path, ids, expected):
    (found,) = Roster(ids.split()).owners([Path(path)])
    assert found == (expected and key_of(expected))


def test_two_ids_in_one_path_are_refused():
    with pytest.raises(DataError, match="could belong to 2 or 7"):
        Roster(["2", "7"]).owners([Path("P07_with_P02.csv")])


def test_one_person_may_be_spelt_several_ways():
    roster = Roster(["1", "p1", "P01", "2.0", "P3", "S3"])
    assert len({roster.person(text) for text in ("1", "p1", "P01", "sub-01")}) == 1
    assert roster.person("P02") == ("2",) and roster.person("P3") != roster.person("S3")
    assert roster.person("3") is None


@pytest.mark.parametrize(
    "pattern", ["exp/{p}/S00{s}/head.csv", "S{s}/0{p}.csv", "S0{p}/{s}.csv", "S0{p}_S{s}.csv"]
)
def test_a_session_is_not_taken_for_a_person(pattern):
    pairs = [(p, s) for p in range(1, 7) for s in (1, 2)]
    owners = Roster("123456").owners([Path(pattern.format(p=p, s=s)) for p, s in pairs])
    assert owners == [(str(p),) for p, _ in pairs]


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
    first, second, other = map(key_of, guess_participants([Path(path) for path in paths.split()]))
    assert first == second != other
