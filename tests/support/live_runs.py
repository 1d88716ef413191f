"""A live `sealegs run` in its own process, and an app to talk to it."""

import json
import queue
import signal
import socket
import subprocess
import threading

import msgpack

from sealegs.edge.kernels.event_schema import FIELDS
from sealegs.firmware_io.sockets import parse_socket
from tests.conftest import SEALEGS

PATIENCE_S = 120  # allows for a cold compile on a busy machine


class Run:
    def __init__(self, *words, command="run", **options):
        words = [*words, "--json"] if command == "run" else words
        self.process = subprocess.Popen(
            [*SEALEGS, command, *map(str, words)],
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

    def until(self, event_type, **fields):
        while True:
            line = self._lines["out"].get(timeout=PATIENCE_S)
            assert line, self.remarks
            event = json.loads(line)
            if event["type"] == event_type and all(event[k] == v for k, v in fields.items()):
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
                event = dict(zip(FIELDS[values[0]], values, strict=True))
                if event["type"] == event_type and event["t"] >= after_s:
                    return event
            data = self.socket.recv(65536)
            assert data, "the runtime hung up"
            self._unpacker.feed(data)


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
