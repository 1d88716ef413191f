"""What every command promises about the files that it writes, and about its messages."""

import json
import os
import signal
import stat
import subprocess
from dataclasses import replace

import pytest

from sealegs.base.writing import writing
from sealegs.edge.events import read_events
from sealegs.edge.model.file import load_model
from sealegs.edge.workers import run_in_order
from sealegs.firmware_io.recordings.recording import open_recording
from tests.conftest import SEALEGS

RUN = ["run", "udp://:0", "--duration", 0.1]


@pytest.fixture(autouse=True)
def ride(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{i / 2},{i % 5},30\n" for i in range(241))
    (tmp_path / "ride.csv").write_text(f"t,speed,turn_rate\n{rows}")
    return tmp_path / "ride.csv"


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    "words",
    [
        ["convert", "ride.csv", "-o"],
        ["report", "ride.csv", "-o"],
        ["replay", "ride.csv", "--emit"],
        [*RUN, "--record"],
    ],
)
def test_an_output_is_private_and_goes_through_a_link(sealegs, tmp_path, words):
    (old := tmp_path / "old").write_text("old")
    old.chmod(0o666)
    (link := tmp_path / "link").symlink_to(old)
    with old.open() as already_open:
        sealegs(*words, link, "--overwrite", text=False)
        assert already_open.read() == "old"
    assert link.is_symlink() and mode(old) == 0o600 and old.stat().st_size > 100


def test_a_file_is_private_while_half_written_and_a_failure_leaves_the_old_one(ride, tmp_path):
    before = contents(tmp_path)
    with pytest.raises(ZeroDivisionError), writing(ride) as file:
        file.write(b"half")
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
        raise ZeroDivisionError
    assert contents(tmp_path) == before


def test_a_link_to_standard_output_is_written_through(ride, tmp_path):
    (tmp_path / "out").symlink_to("/proc/self/fd/1")
    with (saved := tmp_path / "saved").open("w") as file:
        subprocess.run([*SEALEGS, "convert", ride, "-o", "out"], stdout=file, check=True)
    assert len(saved.read_text().splitlines()) == 242 and (tmp_path / "out").is_symlink()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["convert", "ride.csv", "-o", "ride.csv"], "also an input"),
        (["convert", "ride.csv", "-o", "twin"], "also an input"),
        (["convert", "ride.csv", "-o", "new.xlsx"], "End it in .csv"),
        (["report", "ride.csv", "--config", "settings", "-o", "settings"], "also an input"),
        (["train", ".", "-o", "ride.csv"], "also an input"),
        (["train", ".", "-o", "ride.csv/model.tflite"], "Cannot write in"),
        (["replay", "ride.csv", "--emit", "ev.csv"], "End it in .events or .jsonl"),
        (["replay", "ride.csv", "--emit", "old", "--emit", "./old"], "two outputs"),
        (["replay", "ride.csv", "typo.csv", "--emit", "old"], "No such file"),
        (["replay", "ride.csv", "--emit", "old", "--profiles", "new", "--model", "none"], "model"),
        (["build-native", "--model", "none", "-o", "new"], "model"),
        (["simulate", "new", "--onto", "ride.csv", "twin"], "no recording of a head"),
        ([*RUN, "--config", "settings", "--emit", "settings"], "also an input"),
        ([*RUN, "--record", "new", "--emit", "new"], "two outputs"),
        ([*RUN, "--record", "old", "--emit", "missing/log"], "no folder"),
        ([*RUN, "--record", "old", "--emit", "new", "--emit", "serial:///none"], "does not exist"),
        ([*RUN, "--state", "old"], "not a state file"),
    ],
)
def test_a_refused_command_line_touches_nothing(sealegs, ride, tmp_path, words, cause):
    (tmp_path / "old").write_text("old")
    (tmp_path / "settings").write_text("mssq = 3")
    (tmp_path / "twin").hardlink_to(ride)
    before = contents(tmp_path)
    assert cause in sealegs(*words, "--overwrite", status=1).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["log.events", "log.jsonl"])
def test_an_event_log_opens_up_to_a_power_cut(sealegs, ride, tmp_path, name):
    sealegs("replay", ride, "--emit", log := tmp_path / name, "--participant", "Pat")
    data, whole = log.read_bytes(), list(read_events(log))
    for size in [*range(len(data) - 300, len(data)), len(data)]:
        log.write_bytes(data[:size] + bytes(70_000))
        *found, last = read_events(log)
        assert found == whole[: len(found)] and last["t"] == whole[len(found)]["t"]
    assert [*found, last] == whole
    for command in ("events", "report"):
        sealegs(command, log)


def test_a_table_opens_up_to_a_power_cut(ride):
    whole = open_recording(ride).samples()
    ride.write_bytes(ride.read_bytes() + bytes(70_000))
    assert open_recording(ride).samples().tobytes() == whole.tobytes()


def test_replay_notices_a_changed_card(sealegs):
    (model := load_model()).save("mine.tflite")
    sealegs(*RUN, "--model", "mine.tflite", "--record", "live.slrec", text=False)
    assert "changed" not in sealegs("replay", "live.slrec", "--json").stderr
    replace(model, card=replace(model.card, auc=0.9)).save("mine.tflite")
    assert "has changed" in sealegs("replay", "live.slrec", "--json").stderr
    refusal = sealegs("replay", "live.slrec", "--emit", "mine.tflite", "--overwrite", status=1)
    assert "also an input" in refusal.stderr


def test_a_users_text_reaches_the_terminal_without_control_codes(sealegs, ride):
    ride.write_text(ride.read_text().replace("turn_rate", "turn\x1b[2J\x9b\u202e"))
    named = ride.rename("\x1b]0;title\x07.csv")
    done = sealegs("report", named)
    shown = done.stdout + done.stderr + sealegs("events", "a", named, status=2).stderr
    assert shown.count("title") == 2 and shown.replace("\n", "").isprintable()


@pytest.mark.slow
@pytest.mark.parametrize("redirect", ["2>&-", "2>/dev/full", "<&- 2>&-"])
def test_a_standard_error_that_takes_nothing_costs_nothing(tmp_path, redirect):
    command = ["sh", "-c", f'exec "$@" {redirect}', "sh", *SEALEGS, *map(str, RUN)]
    subprocess.run([*command, "--emit", "log.jsonl"], check=True, timeout=300)
    assert json.loads((tmp_path / "log.jsonl").read_text())["type"] == "hello"


def test_a_killed_worker_fails_its_own_task_and_no_other(tmp_path):
    def work(task):
        if task in (1, 2, 5):
            os.kill(os.getpid(), signal.SIGKILL)
        (tmp_path / f"done-{task}").touch()

    assert list(run_in_order(work, 6, jobs=2)) == [True, False, False, True, True, False]
    assert sorted(path.name for path in tmp_path.glob("done*")) == ["done-0", "done-3", "done-4"]
