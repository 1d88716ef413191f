"""A real `sealegs run` through restarts, floods, stalls and a standard error that is stuck."""

import fcntl
import json
import os
import signal
import socket
import subprocess
from contextlib import ExitStack
from dataclasses import replace

import pytest

from sealegs.edge.model.file import load_model
from sealegs.edge.sinks.terminal import TerminalView
from sealegs.firmware_io.app import listeners
from sealegs.firmware_io.sockets import parse_socket
from sealegs.sim.emulators import Emulator
from tests.conftest import SEALEGS
from tests.support.live_runs import PATIENCE_S, STOPPED_CLOCK, App, Run, free_port
from tests.support.streams import wearer_poses
from tests.support.tracker_streams import wait_until

pytestmark = pytest.mark.slow


def test_two_apps_on_one_address_each_get_their_own_events():
    with Run("tcp://:0", program=STOPPED_CLOCK) as run:
        url = run.app_url()
        with App(url) as resting, App(url) as sick:
            for app in (resting, sick):
                app.send(device="")
                app.until("hello")
            sick.send(t=100, speed=0, report=15)
            for step in range(10):
                resting.send(t=300 + step / 2, speed=0)
                sick.send(t=100.5 + step / 2, speed=0)
            assert sick.until("alert")["level"] == 2
            assert resting.until("estimate", after_s=3)["risk"] < 0.01


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_restart_keeps_the_wearer_and_its_recording_replays_so(sealegs, tmp_path, how):
    flags = ["udp://:0", "--state", state := tmp_path / "run" / "state"]
    with Run(*flags) as run, App(run.app_url()) as app:
        app.send(speed=0)
        app.send(new_wearer=True, participant="Pat")
        app.drive(0, 60)
        app.send(report=12, notice=123456)
        app.drive(60.5, 62)
        before = app.until("estimate", after_s=61)
        wait_until(lambda: state.exists() and b"123456" in state.read_bytes())
        run.stop(how, status=None)
    assert state.stat().st_mode & 0o077 == 0
    recording = tmp_path / "after.slrec"
    with (
        Run(*flags, "--record", recording) as run,
        App(run.app_url()) as app,
    ):
        app.drive(62.5, 65)
        alert, status, after = map(app.until, ("alert", "status", "estimate"))
        run.stop()
    assert (alert["level"], alert["evidence"], status["participant"]) == (
        2,
        ["motion", "report"],
        "Pat",
    )
    assert after["wearer"] == before["wearer"] == 1 and after["risk"] > 0.7 and after["dose"] > 0
    replayed = map(json.loads, sealegs("replay", recording, "--json").stdout.splitlines())
    risks = [
        [e["risk"] for e in events if e["type"] == "estimate"] for events in (replayed, run.events)
    ]
    assert risks[0] == risks[1]


def test_a_damaged_state_file_does_not_stop_the_run(sealegs, tmp_path):
    words = ["run", "udp://:0", "--json", "--duration", 0.1, "--state", state := tmp_path / "state"]
    sealegs(*words)
    state.write_bytes(state.read_bytes()[:-3])
    assert "start afresh" in sealegs(*words).stderr


def test_the_signal_starts_a_new_wearer_with_apps_alone():
    with Run("udp://:0") as run, App(run.app_url()) as app:
        app.send(speed=1, report=14)
        app.until("alert")
        run.process.send_signal(signal.SIGUSR1)
        assert run.until("status", wearer=1)["level"] == 0


def test_an_overflow_of_the_systems_queue_is_counted_and_shown():
    with Run("udp://:0") as run, App(run.app_url()) as app:
        run.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, run.process.pid, os.WSTOPPED)
        for _ in range(12_000):
            app.send(speed=1, device="x" * 60, axes="openxr", padding="x" * 1000)
        run.process.send_signal(signal.SIGCONT)
        run.remark("UDP queue overflowed")
        while not (status := run.until("status"))["refused"]:
            pass
        run.stop()
    assert f"{status['refused']} refused" in TerminalView(in_place=False).render(status)
    assert f"{status['refused']} lost in this run" in "".join(run.remarks)


def test_the_rate_limit_lets_a_relay_through_and_never_stops_a_report(monkeypatch):
    assert listeners.MAX_MESSAGES_PER_S >= 16 * 240
    monkeypatch.setattr(listeners, "MAX_MESSAGES_PER_S", 0)
    monkeypatch.setattr(listeners, "_BURST_MESSAGES", 2)
    watched = []
    address = parse_socket("udp://:0")
    server = listeners.Listeners([address], [], lambda fd, _: watched.append(fd))
    with App(server.urls[0]) as app:
        for message in [{"speed": 1}] * 5 + [{"report": 15}]:
            app.send(**message)
        heard = [data for _, data in server.receive(watched[0])]
    server.close()
    assert len(heard) == 3 and b"report" in heard[-1] and server.losses.counts.total() == 3


def test_only_a_busy_room_lets_messages_collect(monkeypatch):
    monkeypatch.setattr(listeners, "TICK_S", 1e6)
    watched, busy = [], []
    server = listeners.Listeners([parse_socket("udp://:0")], [], lambda fd, _: watched.append(fd))
    with ExitStack() as apps:
        for _ in range(16):
            apps.enter_context(App(server.urls[0])).send(speed=1)
            assert len(server.receive(watched[0])) == 1
            server.tend()
            busy.append(server.is_busy)
    server.close()
    assert busy == [False] * 15 + [True]


def test_a_standard_error_that_no_one_reads_stalls_nothing():
    unread, stuck = os.pipe()
    os.write(stuck, bytes(fcntl.fcntl(stuck, fcntl.F_GETPIPE_SZ)))
    url = f"tcp://127.0.0.1:{free_port()}"
    with subprocess.Popen([*SEALEGS, "run", url], stdout=subprocess.DEVNULL, stderr=stuck) as run:
        try:
            wait_until(lambda: socket.socket().connect_ex(parse_socket(url).where) == 0)
            with App(url) as app:
                app.send(sped=1, report=15)
                assert app.until("alert")["level"] == 2
        finally:
            run.terminate()
        assert run.wait(PATIENCE_S) == 0
    os.close(unread)


def test_a_tracker_that_sends_only_junk_gets_a_new_handshake():
    def junk(frames, first):
        return [
            b"\0\xf8\x80" if at > 50 and not handshakes[1:] else frame
            for at, frame in enumerate(frames, first)
        ]

    tracker, handshakes = (
        Emulator("patriot", wearer_poses(600, rate_hz=60)[:, :1], 60, damage=junk),
        [],
    )
    with tracker:
        obey = tracker.device._obey
        tracker.device._obey = lambda command: (
            (command == b"F1\r" and handshakes.append(1)) or obey(command)
        )
        with Run(tracker.url) as run:
            run.remark("sends no poses. Reconnecting")
            run.until("status", state="lost")
            run.until("status", state="warming_up")


def test_a_model_with_skill_asks_for_the_order_of_a_hatires_angles(sealegs, tmp_path):
    model = load_model()
    replace(model, card=replace(model.card, auc_interval=None), slope=1.0).save(
        path := tmp_path / "m.tflite"
    )
    done = sealegs("run", "hatire:///dev/null?position=x,y,z", "--model", path, status=1)
    assert "angles=yaw,pitch,roll" in done.stderr
