"""The input of a measurement: frames as they go over the wire, and when each is sent."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import msgpack
import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError
from sealegs.firmware_io.router import Entry, EntryKind
from sealegs.firmware_io.samples import POSE_KINDS, Kind, Samples
from sealegs.sim.emulators import Emulator, encode
from sealegs.sim.wearer import simulate_wearer

_SCALE_IN = 72
_POSE_KEYS = {kind: key for key, kind in POSE_KINDS.items()}
_RATING_KEYS = {Kind.REPORT: "report", Kind.MSSQ: "mssq"}


@dataclass
class Playing:
    """A load while it is being sent. Times are those of `time.monotonic`."""

    source_url: str
    written_s: Floats  # when each frame's last byte was handed to the system
    finished: threading.Event


class TrackerLoad:
    """A simulated wearer on an emulated tracker."""

    def __init__(self, scheme: str, roles: tuple[str, ...], rate_hz: float, seconds: float) -> None:
        sickness = np.linspace(0, 1, round(seconds * rate_hz))
        poses = simulate_wearer(sickness, rate_hz, seed=1, sensors=len(roles))
        baud = "" if scheme == "opentrack" else f"baud={115200 if rate_hz <= 120 else 460800}"
        self._emulator = Emulator(
            scheme, poses, rate_hz, roles=roles, options=baud, scale_in=_SCALE_IN
        )
        self.frames = encode(scheme, poses, scale_in=_SCALE_IN)
        self.description = f"a simulated wearer on an emulated {scheme} at {rate_hz:g} Hz"
        self.frame_period_s = 1 / rate_hz

    @contextmanager
    def play(self) -> Iterator[Playing]:
        with self._emulator as emulator:
            yield Playing(emulator.url, emulator.written_s, emulator.finished)

    def begin(self, app_url: str | None) -> None:
        """The tracker starts by itself, when the runtime asks it to."""


class AppLoad:
    """A recording, sent over UDP as an app would send it."""

    def __init__(self, samples: Samples, name: str, seconds: float) -> None:
        samples = samples[(samples["kind"] <= Kind.MSSQ) & np.isfinite(samples["t"])]
        if not len(samples):
            raise DataError(f"{name} holds no motion. Choose another recording.")
        t = np.maximum.accumulate(samples["t"] - samples["t"][0])
        rows = zip(t.tolist(), samples["kind"].tolist(), samples["values"], strict=True)
        self._times_s, self.frames = [], []
        for t_s, instant in groupby(rows, key=lambda row: row[0]):
            if t_s > seconds:
                break
            message = {"t": t_s}
            for _, kind, values in instant:
                message |= _fields(kind, values.tolist())
            self._times_s.append(t_s)
            self.frames.append(msgpack.packb(message))
        self.frame_period_s = float(np.median(np.diff(self._times_s) if self._times_s[1:] else 1))
        self.description = f"{name} over UDP at {1 / self.frame_period_s:.0f} Hz"

    @contextmanager
    def play(self) -> Iterator[Playing]:
        written_s = np.full(len(self.frames), np.nan)
        self._playing = Playing("udp://127.0.0.1:0", written_s, threading.Event())
        yield self._playing

    def begin(self, app_url: str | None) -> None:
        port = int(str(app_url).rpartition(":")[2])
        threading.Thread(target=self._send, args=(port,), daemon=True).start()

    def _send(self, port: int) -> None:
        started_s = time.monotonic()
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for i, (t_s, frame) in enumerate(zip(self._times_s, self.frames, strict=True)):
                time.sleep(max(started_s + t_s - time.monotonic(), 0))
                self._playing.written_s[i] = time.monotonic()
                sender.sendto(frame, ("127.0.0.1", port))
        self._playing.finished.set()


Load = TrackerLoad | AppLoad


def by_frame(
    entries: list[tuple[float, Entry]], frames: list[bytes], written_s: Floats
) -> Iterator[tuple[float, Entry]]:
    """Cut what the runtime read at the ends of frames, each with the time that it was written.

    Any other entry, such as a tick, keeps the time at which the runtime made it.
    """
    stream, ends = b"".join(frames), np.cumsum([len(frame) for frame in frames]).tolist()
    position = frame = 0
    for made_s, (kind, arrival_s, origin, data) in entries:
        if kind not in (EntryKind.BYTES, EntryKind.MESSAGE):
            yield made_s, (kind, arrival_s, origin, data)
            continue
        start = stream.index(data, position)  # a few frames go missing in the handshake
        position = start + len(data)
        while start < position:
            while ends[frame] <= start:
                frame += 1
            end = min(ends[frame], position)
            yield written_s[frame], (kind, arrival_s, origin, stream[start:end])
            start = end


def _fields(kind: int, values: list[float]) -> dict[str, Any]:
    if kind == Kind.MOTION:
        motion = zip(("speed", "accel", "turn_rate"), values, strict=False)
        return {key: value for key, value in motion if np.isfinite(value)}
    return (
        {_POSE_KEYS[kind]: values} if kind in _POSE_KEYS else {_RATING_KEYS[Kind(kind)]: values[0]}
    )
