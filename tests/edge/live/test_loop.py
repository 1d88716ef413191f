"""`sealegs run` and `record` on emulated trackers, over real ptys."""

import json
import os
import pty
import resource
import select
import signal
import subprocess
from itertools import pairwise
from types import SimpleNamespace

import msgpack
import pytest

from sealegs.edge.config import RunConfig
from sealegs.edge.events import read_events
from sealegs.edge.live import recorder
from sealegs.edge.live.loop import Sources
from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.router import EntryKind
from sealegs.sim.emulators import Emulator
from tests.conftest import SEALEGS
from tests.support.live_runs import PATIENCE_S, App, Run, frame_clock
from tests.support.streams import assert_score_varies, wearer_poses
from tests.support.tracker_streams import wait_until

pytestmark = pytest.mark.slow

LIVE_ONLY = ("unsent", "refused", "latency_ms", "latency_max_ms")


def flock(seconds=600, sensors=1, speed=1, **options):
    return Emulator("flock", wearer_poses(seconds)[:, :sensors], 100, speed, **options)


def replayed(sealegs, path, *flags):
    return [json.loads(x) for x in sealegs("replay", path, "--json", *flags).stdout.splitlines()]


def without_counters(events):
    return [{key: v for key, v in event.items() if key not in LIVE_ONLY} for event in events]


def test_a_recording_replays_to_the_events_of_the_live_run(sealegs, tmp_path):
    path = tmp_path / "session.slrec"
    flags = ["--mssq", 30, "--time-scale", 4, "--record", path]
    with flock(sensors=3, speed=4) as tracker, Run(tracker.url, "udp://:0", *flags) as run:
        with App(run.app_url()) as app:
            for second in range(1, 9):
                app.send(speed=second % 3, turn_rate=40, report=second, device="headset")
                app.until("estimate", after_s=second)
        run.until("status", state="tracking")
        wait_until(lambda: len({event.get("score") for event in run.events} - {None}) > 3)
        run.process.send_signal(signal.SIGUSR1)
        run.until("status", wearer=1)
        run.stop()
    estimates = [event for event in run.events if event["type"] == "estimate"]
    assert any(e["score"] is not None and e["risk"] is not None for e in estimates)
    assert_score_varies(estimates)
    assert [e for e in run.events if e["type"] == "status"][-1]["latency_ms"] > 0
    assert without_counters(replayed(sealegs, path)) == without_counters(run.events)
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_tracker_and_flushes_the_events(tmp_path, how):
    log = tmp_path / "log"
    with flock() as tracker, Run(tracker.url, "--emit", log, "--emit", "-") as run:
        run.until("status", after_s=1)
        assert tracker.device.is_streaming
        run.stop(how)
    assert not tracker.device.is_streaming
    assert [json.loads(line) for line in log.read_text().splitlines()] == run.events


def test_unplugging_reconnects_and_keeps_the_dose(tmp_path):
    tracker = flock(link=tmp_path / "tty")
    with tracker:
        run = Run(tracker.url, "udp://:0")
        app = App(run.app_url())
        app.send(accel=5, turn_rate=90)
        while not app.until("estimate")["dose"]:
            app.send(accel=5, turn_rate=90)
    with run, app:
        assert run.until("status", state="lost")["missing"] == ["head"]
        before = run.until("estimate")
        with tracker:
            run.until("status", state="warming_up")
            after = run.until("estimate")
            run.stop()
    assert after["wearer"] == before["wearer"]
    estimates = [e for e in run.events if e["type"] == "estimate" and e["t"] >= before["t"]]
    for a, b in pairwise(estimates):  # it only fades, however long the tracker takes to return
        assert b["dose"] > 0.98 ** (b["t"] - a["t"]) * a["dose"] > 0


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

    tracker = flock(speed=1e6, damage=junk_after_a_second)
    with tracker, Run(tracker.url, program=frame_clock(12, 100)) as run:
        assert run.until("status", state="lost")["t"] < 3


def test_a_named_pipe_with_no_reader_stalls_nothing(sealegs, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    assert (
        "hello"
        in sealegs(
            "run", "udp://:0", "--emit", pipe, "--emit", "-", "--json", "--duration", 0.2
        ).stdout
    )


def test_a_recording_on_disk_is_never_a_second_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "time", SimpleNamespace(monotonic=lambda: t))
    path = tmp_path / "session.slrec"
    saving = recorder.Recorder(Sources.parse(["udp://:0"]), RunConfig(record=path))
    saving.open(None, 0.0)
    wait_until(lambda: path.stat().st_size)

    def saved_s():
        blocks = open_recording(path).blocks()
        return max((samples["t"].max(initial=0) for _, samples in blocks), default=0)

    for t in (tenth / 10 for tenth in range(40)):
        saving.take((EntryKind.MESSAGE, t, "app", msgpack.packb({"speed": 1})), None)
        if t >= 1:  # a thread does the writing, and the clock stands still meanwhile
            wait_until(lambda t=t: saved_s() > t - 1)
        saving.tend()
    saving.close()


def test_after_kill_9_the_recording_opens(sealegs, tmp_path):
    path = tmp_path / "session.slrec"
    with flock() as tracker, Run(tracker.url, "--record", path) as run:
        run.until("status", after_s=3)
        size = path.stat().st_size
        wait_until(lambda: path.stat().st_size > size)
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
            run.until("status", after_s=max([3, *(event["t"] for event in run.events)]) + 1)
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
    assert max(p_sick[:15]) < 0.25 and max(p_sick) > 0.75
    first, second = (
        next(e for e in events if e["type"] == "alert" and e["wearer"] == w) for w in (0, 1)
    )
    assert second["t"] - 240 < first["t"] - 10 and second["evidence"] == ["motion", "profile"]
    assert any(e["type"] == "ask" for e in events)
    assert [e for e in events if e["type"] == "trial"][-1]["informative"]


def test_a_terminal_gets_a_readable_view():
    ours, theirs = pty.openpty()
    with flock() as tracker:
        process, shown = subprocess.Popen([*SEALEGS, "run", tracker.url], stdout=theirs), b""
        try:
            while "█".encode() not in shown.rpartition(b"warming up")[0]:
                assert select.select([ours], [], [], PATIENCE_S)[0]
                shown += os.read(ours, 10_000)
        finally:
            process.terminate()
        assert process.wait(PATIENCE_S) == 0
    assert b"held-out AUC" in shown and "warming up █·".encode() in shown
