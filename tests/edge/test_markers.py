"""Lining events up with other instruments: the wall clock in `hello`, and an app's markers."""

import json
import math
import time

import msgpack
import pytest

from sealegs import Settings, load_model, pack_event, read_events
from sealegs.cli.main import main
from sealegs.edge.config import RunConfig
from sealegs.edge.events import with_joining_mark
from sealegs.edge.pipeline import hello
from sealegs.edge.replay import Replay
from sealegs.firmware_io.recordings.session_file import SessionWriter
from sealegs.firmware_io.router import EntryKind
from tests.support.live_runs import App, Run
from tests.support.streams import of_type

MOTION = [{"t": half / 2, "speed": 2} for half in range(21)]


@pytest.fixture
def replayed(tmp_path):
    """The events of messages that arrive half a second apart."""

    def events(messages, trackers=()):
        header = {"trackers": trackers, "has_app": True, "settings": {}}
        writer = SessionWriter(path := tmp_path / "a.slrec", header, math.inf)
        for index, message in enumerate(messages):
            arrival_s = 100 + message.get("t", index / 2)
            writer.add((EntryKind.MESSAGE, arrival_s, "udp 127.0.0.1 1", msgpack.packb(message)))
        writer.close()
        return list(Replay(path, RunConfig()).events())

    return events


def markers(events):
    return [(e.wearer, round(e.t, 2), e.text) for e in of_type(events, "marker")]


def test_markers_count_once_and_change_no_other_event(replayed):
    messages = list(MOTION)
    for index in (4, 5, 6):
        messages[index] = MOTION[index] | {"marker": "door\topens", "notice": 1}
    messages[8] = MOTION[8] | {"marker": 7}
    messages[10] = MOTION[10] | {"marker": 7}
    events = replayed(messages)
    assert markers(events) == [(0, 2, "door\topens"), (0, 4, "7"), (0, 5, "7")]
    assert [event for event in events if event.type != "marker"] == replayed(MOTION)
    copied = {"t": 10, "marker": "end"}
    assert markers(replayed([*MOTION, copied, copied])) == [(0, 10, "end")]


def test_a_marker_may_come_first_or_with_a_new_wearer(replayed):
    last = {"t": 10.5, "marker": "next", "new_wearer": True}
    events = replayed([{"marker": "first"}, *MOTION[2:], last])
    assert markers(events) == [(0, 0, "first"), (1, 10.5, "next")]
    assert of_type(events, "estimate")[0].t == 2


def test_a_marker_outlives_a_pose_that_a_tracker_overrules(replayed):
    message = {"t": 1, "head": [0, 1.6, 0, 0, 0, 0, 1], "marker": "go"}
    assert markers(replayed([MOTION[0], message], ["flock?scale=36"])) == [(0, 1, "go")]


def test_a_bad_marker_costs_only_itself(replayed):
    events = replayed([message | {"marker": [1]} for message in MOTION])
    assert not markers(events) and len(of_type(events, "estimate")) == 10


def test_the_wall_clock_keeps_its_precision_and_serial_readers_their_mark(tmp_path):
    packed = pack_event(hello(load_model(), Settings(), 1_800_000_000.123456))
    (log := tmp_path / "a.events").write_bytes(with_joining_mark(packed))
    assert log.read_bytes().startswith(bytes.fromhex("9d a5 68 65 6c 6c 6f"))
    short, whole = read_events(log)
    assert whole == short | {"run_start_unix_s": 1_800_000_000.123456, "t0_unix_s": None}


@pytest.mark.slow
def test_a_live_marker_lands_on_the_wall_clock_and_replays(tmp_path, capfd):
    path, launched = tmp_path / "a.slrec", time.time()
    with Run("udp://:0", "--record", path) as run, App(run.app_url()) as app:
        assert launched < run.until("hello")["run_start_unix_s"] < time.time()
        time.sleep(0.3)  # so that the stream starts well after the run
        app.send(speed=1)
        before = time.time()
        app.send(marker="=flash", notice=1)
        marker, after = app.until("marker"), time.time()
        with App(f"udp://127.0.0.1:{app.socket.getpeername()[1]}") as latecomer:
            latecomer.send(device="other", speed=1)
            t0_unix_s = latecomer.until("hello")["t0_unix_s"]
        run.stop()
    assert before - 0.05 < t0_unix_s + marker["t"] < after + 0.05
    assert main(["replay", str(path), "--json"]) == 0
    replay = map(json.loads, capfd.readouterr().out.splitlines())
    live, again = ([e for e in each if e["type"] != "status"] for each in (run.events, replay))
    assert live == again
    assert [e["type"] for e in live if e["type"] != "estimate"] == ["hello", "hello", "marker"]
