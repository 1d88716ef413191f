import json
import os
import pty
import re
import socket
import subprocess
import threading
import tty
from types import SimpleNamespace

import msgpack
import pytest

from sealegs.base.errors import DataError
from sealegs.edge.config import RunConfig
from sealegs.edge.events import pack_event, read_events
from sealegs.edge.kernels.event_schema import FIELDS, Estimate
from sealegs.edge.model.file import load_model
from sealegs.edge.pipeline import hello
from sealegs.edge.settings import Settings
from sealegs.edge.sinks import channels
from sealegs.edge.sinks.targets import Targets
from tests.conftest import ROOT, SEALEGS
from tests.support.live_runs import free_port

ESTIMATES = [Estimate("estimate", 0, float(t), 0.25, None, None, 0.0) for t in range(200_000)]


@pytest.fixture(scope="module")
def greeting():
    return hello(load_model(), Settings())


def opened(target, greeting, live):
    output = Targets(RunConfig(emit=[str(target)]), live=live)
    output.open(greeting)
    return output


def unpack_all(data):
    unpacker = msgpack.Unpacker()
    unpacker.feed(data)
    return list(unpacker)


def test_the_documented_bytes_and_fields_are_the_real_ones():
    page = (ROOT / "docs/events.md").read_text()
    example = bytes.fromhex(re.search(r"```text\n(98 [^`]+)```", page)[1])
    assert example == pack_event(Estimate("estimate", 0, 20.0, None, 0.25, None, 0.0, None))
    for name, fields in FIELDS.items():
        section = page.split(f"## `{name}`")[1].split("\n## ")[0]
        rows = re.findall(r"^\| (`.*?`) \|", section, re.M)
        assert re.findall(r"`(\w+)`", " ".join(rows)) == fields[3:]


def test_a_log_reads_back_whole_when_cut_or_extended(tmp_path, greeting):
    later = msgpack.packb([*ESTIMATES[1], "a field from a later release"])
    late = pack_event(ESTIMATES[2]._replace(t=2e7 + 0.1))
    (path := tmp_path / "log").write_bytes(pack_event(greeting) + later + late + late[:9])
    events = list(read_events(path))
    assert [event["t"] for event in events] == [0, 1, 2e7 + 0.1]
    assert events[1] == ESTIMATES[1]._asdict()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "not an event log"), (b"t,speed\n", "not an event log"), (None, "newer Sealegs")],
)
def test_what_is_not_a_readable_log_is_named(tmp_path, greeting, content, cause):
    content = pack_event(greeting._replace(version=2)) if content is None else content
    (path := tmp_path / "log").write_bytes(content)
    with pytest.raises(DataError, match=cause):
        list(read_events(path))


def test_a_hung_listener_costs_only_its_own_events(tmp_path, greeting, monkeypatch):
    monkeypatch.setattr(channels, "_CLOSE_WAIT_S", 120)  # however late the listener wakes
    with socket.create_server(("127.0.0.1", 0)) as server:
        target = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        output = Targets(RunConfig(emit=[target, str(tmp_path / "log")]), live=True)
        output.open(greeting)
        with server.accept()[0] as listener:
            for start in range(0, len(ESTIMATES), 100):
                output.send(ESTIMATES[start : start + 100])
            closing = threading.Thread(target=output.close)
            closing.start()
            heard = unpack_all(listener.makefile("rb").read())
    closing.join()
    assert output.unsent > 0
    assert len(heard) - 1 + output.unsent == len(ESTIMATES)
    assert len(list(read_events(tmp_path / "log"))) - 1 == len(ESTIMATES)


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM], ids=["tcp", "udp"])
def test_a_listener_that_comes_late_is_greeted_first(greeting, kind, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0.0, sleep=lambda _: None)
    monkeypatch.setattr(channels, "time", clock)
    port, is_tcp = free_port(kind), kind == socket.SOCK_STREAM
    output = opened(f"{'tcp' if is_tcp else 'udp'}://127.0.0.1:{port}", greeting, live=True)
    output.send(ESTIMATES[:4])
    assert output.unsent > 0
    with socket.socket(type=kind) as listener:
        listener.settimeout(60)
        listener.bind(("127.0.0.1", port))
        if is_tcp:
            listener.listen()
            clock.monotonic = lambda: 1.1  # time to try again
        output.tend()
        output.send(ESTIMATES[4:5])
        output.close()
        with listener.accept()[0] if is_tcp else listener as peer:
            assert unpack_all(peer.recv(4096))[0][0] == "hello"


def test_a_serial_reader_can_join_midway_and_learns_the_wall_clock(greeting, monkeypatch):
    ours, theirs = pty.openpty()
    tty.setraw(ours)
    output = opened(f"serial://{os.ttyname(theirs)}", greeting, live=True)
    output.greet_with(timed := greeting._replace(t0_unix_s=1.8e9))
    monkeypatch.setattr(channels, "time", SimpleNamespace(monotonic=lambda: float("inf")))
    output.tend()
    heard = b""
    while not heard.endswith(pack_event(timed)):
        heard += os.read(ours, 4096)
    joined = unpack_all(heard[heard.index(bytes.fromhex("9d a5 68 65 6c 6c 6f")) :])
    assert joined == [joined[1][:13], [*joined[0], None, 1.8e9]]
    monkeypatch.undo()
    output.close()


def test_events_go_out_on_a_serial_port(greeting):
    ours, theirs = pty.openpty()
    tty.setraw(ours)
    output = opened(f"serial://{os.ttyname(theirs)}?baud=57600", greeting, live=True)
    output.send(ESTIMATES[:2])
    expected, heard = b"".join(map(pack_event, [greeting, *ESTIMATES[:2]])), b""
    while len(heard) < len(expected):
        heard += os.read(ours, 4096)
    assert heard == expected
    output.send(ESTIMATES[:5000])  # more than the port holds, and no one reads
    output.send(ESTIMATES[:3])
    assert output.unsent == 3
    output.close()


@pytest.mark.parametrize("scheme", ["tcp", "udp"])
def test_a_replay_waits_for_its_listener_and_loses_nothing(sealegs, tmp_path, scheme):
    rows = "".join(f"{i / 2},{i % 7}\n" for i in range(600))
    (ride := tmp_path / "ride.csv").write_text(f"t,speed\n{rows}")
    expected = sealegs("replay", ride, "--json").stdout.splitlines()
    url = f"{scheme}://127.0.0.1:{free_port()}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*SEALEGS, "replay", ride, "--emit", url], **pipes) as replay:
        assert any("Waiting" in line for line in replay.stderr)
        with subprocess.Popen([*SEALEGS, "events", url, "--json"], **pipes) as listener:
            heard = [json.loads(listener.stdout.readline()) for _ in expected]
            listener.kill()
    assert replay.returncode == 0
    assert [(e["type"], e["t"]) for e in heard] == [
        (e["type"], e["t"]) for e in map(json.loads, expected)
    ]
