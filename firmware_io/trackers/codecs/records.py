"""What all codecs share: resynchronising, counting damage, and turning six numbers into a pose.

A codec looks at one record's worth of bytes. If they are a record, it puts the numbers in
`stream.values` and names the station. `take` does the rest, and says how far to move on: a whole
record, or one byte, so that a good record is found wherever it starts.
"""

import math
from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Column, Floats
from sealegs.base.jit import inlined_kernel, kernel
from sealegs.firmware_io.rotations import from_angles, multiply, store_pose
from sealegs.firmware_io.samples import Kind, Sample
from sealegs.firmware_io.trackers.clock import Clock, starting_t, step_clock

NOT_A_RECORD = -1
NO_POSE = 0  # a sound record that holds something else
MAX_STATION = 16
MAX_SAMPLES_PER_RECORD = 3  # damage before it, records missed, and its pose
LOWEST_TOP_COUNTER, HIGHEST_TOP_COUNTER = 998, 1000  # where firmwares' frame counters wrap
CR_LF = 0x0A0D
_MAX_VALUE = 1e6  # no tracker reports this many inches, centimetres or degrees
_MAX_STEPS_FOR_DAMAGE = 2  # a longer run of bad bytes is as likely to be a banner


class Stream:
    record_bytes: int
    tag: int  # the two bytes that open a record, where makes share a codec
    sensors: int
    sensor_of_station: Annotated[NDArray[np.int64], "i8", MAX_STATION + 1]  # -1: not wanted
    kinds: Annotated[NDArray[np.int64], "i8", MAX_STATION]
    unmounts: Annotated[Floats, "f8", MAX_STATION, 4]
    # Metres along OpenXR's x, y and z, then radians of yaw, pitch and roll, are gain * value.
    order: Annotated[NDArray[np.uint8], "u1", 6]
    gains: Annotated[Floats, "f8", 6]
    values: Annotated[Floats, "f8", 6]
    counter: int  # -1 where records are not numbered
    last_counter: int
    top_counter: int  # the highest that it has been seen to count up to
    records: int
    last_heard: Annotated[NDArray[np.int64], "i8", MAX_STATION + 1]  # as a count of `records`
    last_sensor: int  # -1 before the first record
    skipped_bytes: int  # since the last record
    damaged: int  # how many records those bytes have been counted as
    written: int  # samples, in this call
    clock: Clock


State = Sequence[Stream]
Out = Sequence[Sample]


@inlined_kernel
def scan(
    read: Callable[[Stream, bytes, int], int],
    stream: Stream,
    data: bytes,
    earlier: Column,
    arrival_s: float,
    out: Out,
) -> tuple[int, int]:
    """Find the records in a byte stream. Returns the samples written and the bytes dealt with."""
    at = stream.written = 0
    for number in range(len(earlier) // 2 + 1):
        end, read_s = read_of(number, data, earlier, arrival_s)
        while at + stream.record_bytes <= end:
            at += take(stream, read(stream, data, at), read_s, out)
    return stream.written, at


@kernel
def read_of(number: int, data: bytes, earlier: Column, arrival_s: float) -> tuple[int, float]:
    """Where one of the reads in `data` ends, and when it arrived.

    `earlier` holds the ends of all but the last, and then their times.
    """
    count = len(earlier) // 2
    return (
        (int(earlier[number]), earlier[count + number])
        if number < count
        else (len(data), arrival_s)
    )


@kernel
def take(stream: Stream, station: int, arrival_s: float, out: Out) -> int:
    """Act on what a codec found at one offset. Returns the number of bytes dealt with."""
    is_sound = station != NOT_A_RECORD
    if station > NO_POSE:
        for i in range(6):
            is_sound &= abs(stream.values[i]) < _MAX_VALUE  # false for NaN too
    if not is_sound:
        stream.skipped_bytes += 1
        # The first bad byte counts at once; after that, the run is rounded to whole records.
        counted_bytes = (stream.damaged + 0.5) * stream.record_bytes
        if stream.damaged == 0 or stream.skipped_bytes > counted_bytes:
            _count_damage(stream, arrival_s, out)
        return 1
    sensor = stream.sensor_of_station[station]
    if sensor >= 0:
        _advance(stream, sensor, arrival_s, out)
        _write_pose(stream, sensor, out[stream.written])
        stream.skipped_bytes = stream.damaged = 0
    elif station != NO_POSE:
        # An unwanted sensor reports all the time. A number seen once is a damaged one.
        if stream.records - stream.last_heard[station] > 2 * MAX_STATION:
            stream.skipped_bytes += stream.record_bytes
            _count_damage(stream, arrival_s, out)
        stream.last_heard[station] = stream.records
    stream.records += 1
    return stream.record_bytes


@kernel
def read_floats(stream: Stream, data: bytes, at: int) -> None:
    """Six little-endian float32 into `stream.values`."""
    for i in range(6):
        bits = pair_at(data, at + 4 * i) | pair_at(data, at + 4 * i + 2) << 16
        stream.values[i] = np.uint32(bits).view(np.float32)


@kernel
def pair_at(data: bytes, at: int) -> int:
    """Two bytes, low one first. Unsigned indices spare numba's check for negative ones."""
    return data[np.uint64(at)] | data[np.uint64(at + 1)] << 8


@kernel
def _advance(stream: Stream, sensor: int, arrival_s: float, out: Out) -> None:
    """Step the clock if this record opens an instant, and count any that it shows were missed."""
    clock = stream.clock
    instants = int(sensor <= stream.last_sensor)
    missed = sensor - stream.last_sensor - 1 + instants * stream.sensors
    if stream.last_sensor < 0:
        instants, missed = 1, 0
    elif stream.counter >= 0:
        missed = stream.counter - stream.last_counter - 1
        if missed == 0:
            stream.top_counter = max(stream.top_counter, stream.counter)
        elif missed < 0:
            missed = stream.counter + max(stream.top_counter - stream.last_counter, 0)
        elapsed_s = arrival_s - clock.t if arrival_s < math.inf else 1.0
        if missed * clock.period_s > 1.5 * elapsed_s:  # the counter was damaged or restarted
            missed = 0
        instants += missed
    elif stream.damaged and stream.damaged <= _MAX_STEPS_FOR_DAMAGE * stream.sensors:
        lost = int(stream.skipped_bytes / stream.record_bytes + 0.5)
        instants += max(lost - missed, 0) // stream.sensors
    stream.last_sensor, stream.last_counter = sensor, stream.counter
    if instants:
        step_clock(clock, instants, arrival_s)
    if missed > stream.damaged:
        _write_count(stream, Kind.DROPPED.value, missed - stream.damaged, arrival_s, out)


@kernel
def _count_damage(stream: Stream, arrival_s: float, out: Out) -> None:
    stream.damaged += 1
    _write_count(stream, Kind.CORRUPT.value, 1, arrival_s, out)


@kernel
def _write_count(stream: Stream, kind: int, count: int, arrival_s: float, out: Out) -> None:
    sample, clock = out[stream.written], stream.clock
    stream.written += 1
    if stream.last_sensor >= 0:
        sample.t = min(clock.t, arrival_s)
    else:  # where the clock is about to start
        sample.t = starting_t(clock, arrival_s) if arrival_s < math.inf else 0.0
    sample.kind = kind
    sample.values[:] = 0.0
    sample.values[0] = count


@kernel
def _write_pose(stream: Stream, sensor: int, sample: Sample) -> None:
    values, order, gains = stream.values, stream.order, stream.gains
    position = values[order[0]] * gains[0], values[order[1]] * gains[1], values[order[2]] * gains[2]
    yaw, pitch = values[order[3]] * gains[3], values[order[4]] * gains[4]
    rotation = from_angles(yaw, pitch, values[order[5]] * gains[5])
    unmount = stream.unmounts[sensor]
    if unmount[3] != 1.0:
        rotation = multiply(rotation, (unmount[0], unmount[1], unmount[2], unmount[3]))
    store_pose(sample.values, position, rotation)
    sample.t, sample.kind = stream.clock.t, stream.kinds[sensor]
    stream.written += 1
