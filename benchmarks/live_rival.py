"""The baseline as a live process; or, given no model, a floor that only reads and echoes."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import msgpack
import serial

from benchmarks.baseline import BaselinePipeline
from benchmarks.conversions import load_conversions

_SENSORS, _FRAME_BYTES, _RATE_HZ = 3, 39, 100
_START = b"\x50\x32\x03\x50\x23\x01\x40"  # auto-configure, group mode, stream

Feed = Callable[[bytes, float], list[bytes]]


def echo(update_hz: float) -> Feed:
    period_bytes, read_bytes = _FRAME_BYTES * round(_RATE_HZ / update_hz), 0

    def feed(data: bytes, arrival_s: float) -> list[bytes]:
        nonlocal read_bytes
        read_bytes += len(data)
        if (beyond := read_bytes % period_bytes) >= len(data):
            return []
        return [msgpack.packb(["estimate", 0, arrival_s, read_bytes - beyond])]

    return feed


def serve(port_path: str, feed: Feed, nap_s: float) -> None:
    """The usual pyserial loop: block until a frame is whole, and take any others with it."""
    with serial.Serial(port_path, 115200) as port:
        os.write(1, msgpack.packb(["hello", 0, 0.0]))
        port.write(_START)
        while True:
            frames = max(port.in_waiting // _FRAME_BYTES, 1)
            data, read_s = port.read(frames * _FRAME_BYTES), time.monotonic()
            if events := feed(data, read_s):
                os.write(1, b"".join(events))
                time.sleep(max(read_s + nap_s - time.monotonic(), 0))


def main(port_path: str, model: str, update_hz: str, naps: str) -> None:
    """With `naps`, it sleeps from each event until two frames before the next."""
    nap_s = 1 / float(update_hz) - 2 / _RATE_HZ if naps else 0
    if not model:
        serve(port_path, echo(float(update_hz)), nap_s)
    path = Path(model)
    predict = load_conversions(path.parent)[path.stem].run
    serve(port_path, BaselinePipeline(predict, _SENSORS, 72, float(update_hz)).feed, nap_s)


if __name__ == "__main__":
    main(*sys.argv[1:])
