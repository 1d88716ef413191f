"""A live `sealegs run` in its own process, and an app to talk to it."""

import json
import queue
import signal
import socket
import subprocess
import sys
import threading
import time

import msgpack

from sealegs.edge.kernels.event_schema import FIELDS
from sealegs.firmware_io.sockets import parse_socket
from tests.conftest import SEALEGS

PATIENCE_S = 120  # allows for a cold compile on a busy machine


def sealegs_after(code):
    """The command, in a process that has first run `code` to replace a clock."""
    return [
        sys.executable,
        "-c",
        f"{code}\nimport runpy; runpy.run_module('sealegs', None, '__main__')",
    ]


# Only the times in an app's messages move such a run on, so a stall is never taken for a silence.
STOPPED_CLOCK = sealegs_after("""
from sealegs.edge.live import loop
live_loop = loop.LiveLoop
loop.LiveLoop = lambda sources, consumers, *_: live_loop(sources, consumers, clock=lambda: 0.0)
""")


def frame_clock(frame_bytes, rate_hz):
    """A run that reads its tracker a frame at a time, and counts those frames for its clock."""
    return sealegs_after(f"""
import os
from sealegs.edge.live import loop
from sealegs.firmware_io.trackers import link
live_loop, count = loop.LiveLoop, 0

def read_frame(fd):
    global count
    data = os.read(fd, {frame_bytes} - count % {frame_bytes})
    count += len(data)
    return data

def clock():
    return count // {frame_bytes} / {rate_hz}

link.read_waiting = read_frame
loop.LiveLoop = lambda sources, consumers, *_: live_loop(sources, consumers, 1000, clock)
""")


class Run:
    def __init__(self, *words, command="run", program=SEALEGS, **options):
        words = [*words, "--json"] if command == "run" else words
        self.process = subprocess.Popen(
            [*program, command, *map(str, words)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        self.events, self.remarks = [], []
        self._lines = {"out": queue.Queue(), "err": queue.Queue()}
        self._readers = [
            threading.Thread(target=self._read, args=pair)
            for pair in ((self.process.stdout, "out"), (self.process.stderr, "err"))
        ]
        for reader in self._readers:
            reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.stop(status=None)

    def until(self, event_type, after_s=0, **fields):
        deadline = time.monotonic() + PATIENCE_S
        while True:
            assert time.monotonic() < deadline, f"no {event_type} with {fields}"
            line = self._lines["out"].get(timeout=PATIENCE_S)
            assert line, self.remarks
            event = json.loads(line)
            is_due = event["type"] == event_type and event["t"] >= after_s
            if is_due and all(event[k] == v for k, v in fields.items()):
                return event

    def remark(self, text):
        while text not in (line := self._lines["err"].get(timeout=PATIENCE_S)):
            assert line, self.remarks
        return line

    def app_url(self):
        return self.remark("Listening for apps").split()[-1]

    def stop(self, how=signal.SIGTERM, status=0):
        self.process.send_signal(how)
        self.process.wait(PATIENCE_S)
        for reader in self._readers:
            reader.join()
        assert "Traceback" not in "".join(self.remarks), "".join(self.remarks)
        assert status in (None, self.process.returncode), self.remarks

    def _read(self, pipe, name):
        with pipe:
            for line in pipe:
                if name == "out":
                    self.events.append(json.loads(line))
                else:
                    self.remarks.append(line)
                self._lines[name].put(line)
        self._lines[name].put("")


class App:
    def __init__(self, url, host="127.0.0.1"):
        address = parse_socket(url)
        self.socket = address.new_socket()
        self.socket.settimeout(PATIENCE_S)
        self.socket.bind((host, 0))
        self.socket.connect(address.where)
        self._unpacker = msgpack.Unpacker()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, **message):
        self.socket.sendall(msgpack.packb(message))

    def drive(self, start_s, end_s, **more):
        """Hard motion, sent faster than real time."""
        for tenth in range(round(10 * start_s), round(10 * end_s) + 1, 5):
            self.send(t=tenth / 10, speed=5, accel=4, turn_rate=60, **more)

    def until(self, event_type, after_s=0):
        while True:
            for values in self._unpacker:
                names = FIELDS.get(values[0], ["type", "wearer", "t", "notice"])
                event = dict(zip(names, values, strict=True))
                if event["type"] == event_type and event["t"] >= after_s:
                    return event
            data = self.socket.recv(65536)
            assert data, "the runtime hung up"
            self._unpacker.feed(data)


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
