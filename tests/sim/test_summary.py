"""`replay --summary`, and its agreement with the events, `report` and `decode`."""

import csv
import json
import math
import subprocess
import sys

import msgpack
import pytest

from sealegs.cli.main import main
from sealegs.firmware_io.recordings.session_file import SessionWriter
from sealegs.firmware_io.router import EntryKind

START = 1_800_000_000.25


def record(path, messages, **settings):
    """An app's messages, which arrive from 2 s into the run."""
    header = {"trackers": [], "has_app": True, "settings": settings, "run_start_unix_s": START}
    writer = SessionWriter(path, header, math.inf)
    for message in messages:
        writer.add(
            (EntryKind.MESSAGE, 2.0 + message["t"], "udp 127.0.0.1 1", msgpack.packb(message))
        )
    writer.close()
    return path


def ride(name, start_s, seconds):
    """Fast and slow by turns, with a rating of 15 at 50 s."""
    for half in range(2 * seconds + 1):
        speed = (4 + math.sin(half)) if half // 16 % 3 else 0.2
        message = {"t": start_s + half / 2, "participant": name, "speed": speed}
        yield message | ({"report": 15} if half == 100 else {})


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def study(tmp_path):
    (folder := tmp_path / "study").mkdir()
    record(folder / "a.slrec", [*ride("=cmd()", 0, 160), *ride("P02", 161, 40)], epsilon=2.0)
    poses = (f"{i / 30},{0.01 * math.sin(i / 9)},1.6,0,0,0,0,1\n" for i in range(901))
    (folder / "b.csv").write_text("t,x,y,z,qx,qy,qz,qw\n" + "".join(poses))
    (folder / "labels.csv").write_text("participant,sick\nP02,1\n")
    return folder


def summarise(study, *words, status=0):
    path = study / "out.csv"
    words = "replay", study, "--summary", path, "--axes", "openxr", "--overwrite", *words
    assert main(list(map(str, words))) == status
    return rows_of(path)


def test_each_wearer_has_a_row_that_matches_their_events(study, capfd):
    first, second, head = rows = summarise(study, "--jobs", 1)
    assert capfd.readouterr().out == ""
    assert summarise(study, "--jobs", 2, "--json") == rows
    events = [e for e in map(json.loads, capfd.readouterr().out.splitlines()) if e["wearer"] == 0]
    estimates = [event for event in events if event["type"] == "estimate"]
    alert_t = next(event["t"] for event in events if event["type"] == "alert")
    expected = {
        "start_unix_s": START + 2,
        "duration_s": 160,
        "peak_risk": max(event["risk"] for event in estimates),
        "peak_dose": max(event["dose"] for event in estimates),
        "first_alert_s": alert_t,
        "on_alert_s": 160 - alert_t,
        "trials": 20,
    }
    assert {name: float(first[name]) for name in expected} == pytest.approx(expected, abs=1e-3)
    assert (first["participant"], second["participant"]) == ("'=cmd()", "P02")
    assert (second["wearer"], second["start_s"], second["duration_s"]) == ("1", "161.0", "40.0")
    assert second["curiosity"] == "" and "Too few trials" in second["curiosity_caveats"]
    # Two thirds of this one is warm-up.
    assert (head["wearer"], head["tracked_share"], head["lost_s"]) == ("0", "1.0", "0.0")
    assert head["peak_dose"] == head["first_alert_s"] == head["start_unix_s"] == ""


def test_summary_report_and_decode_give_one_curiosity(study, tmp_path, capfd):
    path, page = str(study / "a.slrec"), tmp_path / "page.html"
    row = summarise(study, "--jobs", 1)[0]
    assert main(["decode", path, "--wearer", "0", "--json"]) == 0
    decoded = json.loads(capfd.readouterr().out)
    mean = sum(decoded["curiosity_smoothed"]) / 20
    assert float(row["curiosity"]) == pytest.approx(mean, abs=1e-4)
    assert float(row["epsilon"]) == decoded["summary"]["epsilon"] == 2
    assert main(["report", path, "-o", str(page), "--svg", str(tmp_path / "svg")]) == 0
    for words in (f"mean {mean:+.2f}", "not the MSDV of ISO", "Risk is the", "Dose is recent"):
        assert words in page.read_text()
    assert len(list((tmp_path / "svg").iterdir())) == page.read_text().count("<figure")


def test_a_group_is_decoded_as_report_decodes_each_file(tmp_path, capfd):
    path, page = record(tmp_path / "a.slrec", ride("P01", 0, 160)), tmp_path / "page.html"
    (table := tmp_path / "people.csv").write_text("participant,file,ssq\nP01,a.slrec,3\n")
    assert main(["decode", "--participants", str(table), "--json"]) == 0
    (person,) = json.loads(capfd.readouterr().out)["participants"]
    assert main(["report", str(path), "-o", str(page)]) == 0
    assert f"mean {person['curiosity']:+.2f}" in page.read_text()


def test_a_file_that_fails_keeps_its_row_and_no_input_is_replaced(study):
    (study / "c.slrec").write_bytes((study / "a.slrec").read_bytes()[:30])
    *sound, failed = summarise(study, "--jobs", 1, status=1)
    assert len(sound) == 3 and "damaged" in failed["problem"] and failed["duration_s"] == ""
    assert summarise(study, "--jobs", 1, "--model", "typo", status=1) == [*sound, failed]
    assert main(["replay", str(study), "--summary", str(study / "b.csv"), "--overwrite"]) == 1
    assert (study / "b.csv").read_text().startswith("t,x")


@pytest.mark.slow
def test_a_plain_replay_imports_nothing_of_the_summary(study):
    script = (
        "import sys; from sealegs.cli.main import main; assert main() == 0; "
        "assert not {'sealegs.sim', 'sealegs.pages', 'numba'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, "replay", study / "a.slrec"]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0
