"""Tracks which of the model's sensors are live. The network runs only while all of them are."""

from collections.abc import Sequence
from typing import Annotated

from sealegs.base.constants import MAX_GAP_S, MAX_SENSORS
from sealegs.base.jit import kernel
from sealegs.edge.kernels.signal.resample import Grid, Sensor


class Sensors:
    grid: Grid
    count: int  # 0 when the source cannot feed the network
    each: Annotated[Sequence[Sensor], Sensor, MAX_SENSORS]
    expected: bool  # a tracker is attached, whether or not it has been heard
    # The rest is as of the last `survey`.
    missing: int  # bit i: sensor i is not live
    tracking: bool
    first_row: int
    next_row: int


@kernel
def start_sensors(sensors: Sensors) -> None:
    for i in range(sensors.count):
        sensor = sensors.each[i]
        sensor.live = sensor.guard.started = sensor.jump_expected = False
    survey(sensors, 0.0)


@kernel
def survey(sensors: Sensors, now_s: float) -> None:
    """Mark silent sensors as missing, and find the ring rows that every sensor has filled."""
    missing, first_row, next_row = 0, -(1 << 62), 1 << 62
    for i in range(sensors.count):
        sensor = sensors.each[i]
        if now_s - sensor.guard.last.t > MAX_GAP_S:
            sensor.live = False
        if not sensor.live:
            missing |= 1 << i
        first_row = max(first_row, sensor.first_row)
        next_row = min(next_row, sensor.next_row)
    sensors.missing, sensors.first_row, sensors.next_row = missing, first_row, next_row
    sensors.tracking = sensors.count > 0 and missing == 0


@kernel
def poses_are_due(sensors: Sensors) -> bool:
    seen = sensors.expected and sensors.count > 0
    for i in range(sensors.count):
        seen |= sensors.each[i].guard.started
    return seen
