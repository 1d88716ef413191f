"""`sealegs run` and `record` on emulated trackers, over real ptys."""

import json
import os
import pty
import resource
import signal
import subprocess
import time

import pytest

from sealegs.edge.events import read_events
from sealegs.sim.emulators import Emulator
from tests.conftest import SEALEGS
from tests.support.live_runs import App, Run
from tests.support.streams import wearer_poses

LIVE_ONLY = ("unsent", "refused", "latency_ms", "latency_max_ms")


def flock(seconds=600, sensors=1, speed=1, **options):
    return Emulator("flock", wearer_poses(seconds)[:, :sensors], 100, speed, **options)


def replayed(sealegs, path, *flags):
    return [json.loads(x) for x in sealegs("replay", path, "--json", *flags).stdout.splitlines()]


def without_counters(events):
    return [{key: v for key, v in event.items() if key not in LIVE_ONLY} for event in events]


def test_a_recording_replays_to_the_events_of_the_live_run(sealegs, tmp_path):
    path = tmp_path / "session.slrec"
    flags = ["--model", "demo", "--mssq", 30, "--time-scale", 4, "--record", path]
    with flock(sensors=3, speed=4) as tracker, Run(tracker.url, "udp://:0", *flags) as run:
        with App(run.app_url()) as app:
            for second in range(1, 9):
                app.send(speed=second % 3, turn_rate=40, report=second, device="headset")
                app.until("estimate", after_s=second)
        run.until("status", state="tracking")
        run.process.send_signal(signal.SIGUSR1)
        run.until("status", wearer=1)
        run.stop()
    estimates = [event for event in run.events if event["type"] == "estimate"]
    assert any(e["p_sick"] is not None and e["risk"] is not None for e in estimates)
    assert [e for e in run.events if e["type"] == "status"][-1]["latency_ms"] > 0
    assert without_counters(replayed(sealegs, path)) == without_counters(run.events)
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_tracker_and_flushes_the_events(tmp_path, how):
    log = tmp_path / "log"
    with flock() as tracker, Run(tracker.url, "--emit", log, "--emit", "-") as run:
        run.until("status", t=1)
        assert tracker.device.is_streaming
        run.stop(how)
    assert not tracker.device.is_streaming
    assert [json.loads(line) for line in log.read_text().splitlines()] == run.events


def test_unplugging_reconnects_and_keeps_the_dose(tmp_path):
    tracker = flock(link=tmp_path / "tty")
    with tracker:
        run = Run(tracker.url, "udp://:0")
        app = App(run.app_url())
        for _ in range(8):
            app.send(accel=5, turn_rate=90)
            time.sleep(0.2)
    with run, app:
        assert run.until("status", state="lost")["missing"] == ["head"]
        before = run.until("estimate")
        with tracker:
            run.until("status", state="warming_up")
            after = run.until("estimate")
            run.stop()
    assert after["wearer"] == before["wearer"]
    assert after["dose"] > 0.8 * before["dose"] > 0


def test_a_new_wearer_is_told_that_the_tracker_is_still_gone():
    with flock() as tracker:
        run = Run(tracker.url, "udp://:0")
        url = run.app_url()
    with run, App(url) as app:
        run.until("status", state="lost")
        app.send(new_wearer=True, speed=1)
        assert run.until("status", wearer=1, state="lost")["missing"] == ["head"]


def test_a_tracker_that_sends_only_junk_is_lost():
    def junk_after_a_second(frames, first):
        return [frame if at < 100 else bytes(len(frame)) for at, frame in enumerate(frames, first)]

    with flock(damage=junk_after_a_second) as tracker, Run(tracker.url) as run:
        assert run.until("status", state="lost")["t"] < 3


def test_a_named_pipe_with_no_reader_stalls_nothing(sealegs, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    assert (
        "hello"
        in sealegs(
            "run", "udp://:0", "--emit", pipe, "--emit", "-", "--json", "--duration", 0.2
        ).stdout
    )


def test_after_kill_9_all_but_the_last_second_opens(sealegs, tmp_path):
    path = tmp_path / "session.slrec"
    with flock() as tracker, Run(tracker.url, "--record", path) as run:
        run.until("status", t=3)
        run.stop(signal.SIGKILL, status=-signal.SIGKILL)
    assert replayed(sealegs, path)[-1]["t"] >= 2


def test_a_full_disk_ends_the_recording_but_not_the_run(sealegs, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    path = tmp_path / "session.slrec"
    with flock() as tracker:
        sealegs("run", tracker.url, "--duration", 0.1, text=False)  # fills the compile cache
        with Run(tracker.url, "--record", path, preexec_fn=small_disk) as run:
            run.remark("stopped: file too large")
            run.until("status", t=4)
            run.stop()
    assert replayed(sealegs, path)[-1]["t"] >= 1


def test_one_limit_covers_a_folder_of_recordings(sealegs, tmp_path):
    with flock() as tracker:
        for _ in range(2):
            done = sealegs(
                "record", tracker.url, "-o", tmp_path, "--record-limit-mb", 0.003, status=1
            )
            assert "size limit" in done.stderr
    assert 0 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 3000


@pytest.mark.parametrize("flag", ["--record", "--emit"])
def test_an_existing_file_is_kept(sealegs, tmp_path, flag):
    (path := tmp_path / "precious").write_text("data")
    assert "--overwrite" in sealegs("run", "udp://:0", flag, path, status=1).stderr
    assert path.read_text() == "data"


def test_each_start_up_failure_is_one_line(sealegs, tmp_path):
    (corrupt := tmp_path / "model.tflite").write_bytes(b"TFL3" * 100)
    _, silent = pty.openpty()
    with flock() as tracker:
        for words, cause in [
            ([f"flock://{tmp_path}/ttyUSB0"], "does not exist"),
            ([f"{tracker.url}?baud=9600"], "baud"),
            ([f"flock://{os.ttyname(silent)}"], "power"),
            ([tracker.url, "--model", corrupt], "damaged"),
            ([tracker.url, "--model", "demo"], "needs the torso and pelvis"),
            (["hatire:///dev/null"], "needs position"),
            (["udp://0.0.0.0:0"], "--allow"),
            ([], "Name a source"),
        ]:
            done = sealegs("run", *words, "--emit", tmp_path / "log", status=1)
            assert cause in done.stderr and done.stderr.count("\n") == 1, done.stderr
    assert not (tmp_path / "log").exists()


def test_the_demo_shows_a_wearer_getting_sick(sealegs, tmp_path):
    done = sealegs("demo", "--speed", 30, "--emit", tmp_path / "log")
    events = list(read_events(tmp_path / "log"))
    p_sick = [e["p_sick"] for e in events if e["type"] == "estimate" and e["p_sick"] is not None]
    assert "30x faster" in done.stderr and events[0]["demo_only"]
    assert max(p_sick[:15]) < 0.25 and min(p_sick[-10:]) > 0.75
    assert [e["level"] for e in events if e["type"] == "alert"][-1] > 0
    assert [e for e in events if e["type"] == "trial"][-1]["informative"]


def test_a_terminal_gets_a_readable_view():
    ours, theirs = pty.openpty()
    with flock() as tracker:
        command = [*SEALEGS, "run", tracker.url, "--duration", "1.5"]
        subprocess.run(command, stdout=theirs, check=True)
    shown = os.read(ours, 10_000).decode()
    assert "held-out AUC" in shown and "warming up █·" in shown
