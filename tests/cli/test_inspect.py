"""`inspect`, layouts, folders, and the command that a question comes with."""

import json
import shlex

import numpy as np
import pytest

from tests.support import loggers as log
from tests.support.loggers import T, table_text


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study").mkdir()
    columns = [[7] * len(T), *log.UNREAL_POSITION, *log.UNREAL_ROTATOR, T]
    for visit in (10, 2):
        text = table_text("user,x,y,z,pitch,yaw,roll,heart", columns)
        (tmp_path / "study" / f"visit {visit}.csv").write_text(text)
    (tmp_path / "study" / "labels.csv").write_text("participant,sick\n7,1\n")


def test_one_question_its_command_and_a_layout_serve_a_whole_study(sealegs, study):
    asked = sealegs("inspect", "study/visit 2.csv", "-o", "lab.toml", status=1).stderr
    assert "2 things are open" in asked
    shown = sealegs(*shlex.split(asked.splitlines()[-1])[1:]).stdout
    lines = dict(line.split(None, 1) for line in shown.splitlines()[1:] if line)
    assert (lines["ignored"], lines["axes"], lines["people"]) == (
        "heart",
        "unreal axes (given)",
        "1: 7",
    )
    assert (lines["duration"], lines["rate"], lines["gaps"]) == ("20 s", "60 Hz", "none")
    assert "centimetres (from the head's height)" in lines["units"] and lines["height"] == "1.58 m"

    listed = sealegs("inspect", "study", "--layout", "lab.toml", "--json").stdout.splitlines()
    found = [(r["file"], r["participant"], round(r["seconds"])) for r in map(json.loads, listed)]
    assert found == [("study/visit 2.csv", "7", 20), ("study/visit 10.csv", "7", 20)]
    events = sealegs("replay", "study", "--layout", "lab.toml", "--json").stdout.splitlines()
    assert {json.loads(line)["wearer"] for line in events} == {0, 1}


def test_a_flag_outranks_the_layout_and_a_bad_layout_is_named(sealegs, study, tmp_path):
    (layout := tmp_path / "lab.toml").write_text('Axes = "unreal"\nrate = 30\n')
    found = sealegs("inspect", "study/visit 2.csv", "--layout", layout, "--rate", 60, "--json")
    assert json.loads(found.stdout)["rate_hz"] == pytest.approx(60)
    layout.write_text('axis = "unreal"')
    assert "axis is no option" in sealegs("inspect", "study", "--layout", layout, status=1).stderr


def test_gaps_and_people_are_counted(sealegs, tmp_path):
    times = np.concatenate([T + 3 * (T > 10), T])
    (path := tmp_path / "runs.csv").write_text(table_text("time,speed", [times, times]))
    found = json.loads(sealegs("inspect", path, "--json").stdout)
    assert (found["gaps"], round(found["longest_gap_s"]), len(found["people"])) == (1, 3, 2)
