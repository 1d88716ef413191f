"""A tracker's bytes to samples. Opens nothing and reads no clock."""

import importlib
import math
from array import array
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from sealegs.base.arrays import new_state
from sealegs.base.conventions import AXES, METRES_PER_UNIT, POSITIONS
from sealegs.base.errors import UsageError
from sealegs.base.jit import loaded
from sealegs.firmware_io.poses import quaternions_from_angles
from sealegs.firmware_io.samples import SAMPLE, Samples, pose_kind
from sealegs.firmware_io.trackers.address import TrackerAddress, parse_tracker
from sealegs.firmware_io.trackers.codecs.records import (
    LOWEST_TOP_COUNTER,
    MAX_SAMPLES_PER_RECORD,
    Stream,
)

FLOCK_FULL_SCALE = 32768
TAGS = {"liberty": b"LY", "patriot": b"PA"}
_NO_READS = array("d")


class Decoder:
    """Decodes one tracker's stream, in pieces of any size.

    `first_read_s` is how much stream the first read may hold, where that is over a frame or two.
    """

    def __init__(self, address: TrackerAddress | str, first_read_s: float = 0.0) -> None:
        address = address if isinstance(address, TrackerAddress) else parse_tracker(address)
        self._state = _new_stream(address, first_read_s)
        self._record_bytes = address.record_bytes
        self._unfinished = b""
        self._make_room(4096)
        self._kernel = loaded(importlib.import_module(_codec_of(address)).decode)

    def decode(self, data: bytes, arrival_s: float) -> Samples:
        """The samples that `data` completes, as a view that the next call overwrites.

        For UDP, `data` is one datagram. Where arrival times are unknown, pass infinity: times then
        count from zero at the address's rate.
        """
        try:
            return self._decode(self._unfinished + data, _NO_READS, arrival_s)
        except (TypeError, OverflowError) as error:
            raise UsageError("decode takes bytes, and their time of arrival in seconds.") from error

    def decode_reads(self, reads: Sequence[bytes], arrivals_s: Sequence[float]) -> Samples:
        """All that `decode` would give for each in turn, for the cost of one call."""
        _, *ends, _ = accumulate(map(len, reads), initial=len(self._unfinished))
        earlier = array("d", [*ends, *arrivals_s[:-1]])
        return self._decode(self._unfinished + b"".join(reads), earlier, arrivals_s[-1])

    def _decode(self, data: bytes, earlier: Any, arrival_s: float) -> Samples:
        # A datagram counts as a record, however short it is.
        if (size := len(data) + len(earlier) * self._record_bytes) > self._room_bytes:
            self._make_room(size)
        written, used = self._kernel(self._state, data, earlier, arrival_s, self._out)
        self._unfinished = data[used:]
        return self._out[:written]

    def _make_room(self, size: int) -> None:
        self._room_bytes = size
        self._out = np.empty(MAX_SAMPLES_PER_RECORD * (size // self._record_bytes + 1), SAMPLE)


def _codec_of(address: TrackerAddress) -> str:
    name = "liberty" if address.scheme in TAGS else address.scheme
    return (
        f"sealegs.firmware_io.trackers.codecs.{name}{'_ascii' if address.format == 'ascii' else ''}"
    )


def _new_stream(address: TrackerAddress, first_read_s: float) -> Any:
    state = new_state(Stream)
    stream, sensors = state[0], len(address.roles)
    stream["record_bytes"], stream["sensors"] = address.record_bytes, sensors
    stream["tag"] = int.from_bytes(TAGS.get(address.scheme, b""), "little")
    stream["sensor_of_station"] = stream["counter"] = stream["last_sensor"] = -1
    stream["sensor_of_station"][list(address.station_numbers)] = range(sensors)
    stream["kinds"][:sensors] = [pose_kind(role) for role in address.roles]
    stream["order"], stream["gains"] = _conversion(address)
    stream["top_counter"] = LOWEST_TOP_COUNTER
    stream["unmounts"] = 0, 0, 0, 1
    for role, angles_deg in address.mounts:
        mount = quaternions_from_angles(np.array([angles_deg]), AXES["openxr"])[0]
        stream["unmounts"][address.roles.index(role)] = mount * (-1, -1, -1, 1)
    clock, period_s = stream["clock"], 1 / address.rate_hz
    clock["nominal_period_s"] = clock["period_s"] = clock["step_s"] = period_s
    clock["first_read_s"], clock["t"], clock["arrival_s"] = first_read_s, -period_s, -math.inf
    return state


def _conversion(address: TrackerAddress) -> tuple[list[int], list[float]]:
    """Which wire value gives each of OpenXR's x, y, z, yaw, pitch and roll, and by what factor."""
    axes = AXES[address.tracker.axes]
    metres = METRES_PER_UNIT[address.units or address.tracker.unit] if address.position else 0.0
    radians = math.radians(1)
    if address.scheme == "flock":
        metres *= (address.scale or 36) / FLOCK_FULL_SCALE
        radians *= 180 / FLOCK_FULL_SCALE
    else:
        metres *= address.scale or 1
    position, angles = address.position or POSITIONS, address.angle_order
    sent = angles + position if address.scheme == "hatire" else position + angles
    order = [[name.removeprefix("-") for name in sent].index(name) for name in axes.channel_names]
    gains = axes.channel_gains(metres, radians)
    return order, [-g if sent[i][0] == "-" else g for i, g in zip(order, gains, strict=True)]
