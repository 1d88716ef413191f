"""The ring buffer to a network's input tensors, and its outputs back.

Statistics are summed afresh from the ring at each update, about a value inside the window. That
takes a few microseconds, and no error can build up however long the stream runs.
"""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Buffer, Floats
from sealegs.base.constants import (
    MAX_SENSORS,
    MAX_STEP_FEATURES,
    STREAM_STEPS,
    STREAM_Z_LIMIT,
    TICKS_PER_S,
)
from sealegs.base.jit import kernel, vector_kernel

# Flat int8, or float32 for a float model and for training.
Tensor = Annotated[NDArray[Any], Buffer(("i1", "f4"))]

Scale = tuple[float, float, bool]

STEP_ROWS = 60
_CHANGE_ROWS = 6  # over 0.1 s, movement outweighs sensor noise
_MAX_DECADES = 3.5
_CORE_SHARE = 6  # a core lasts until the window has moved on by this part of its length
MAX_CHANNELS = 6 * MAX_SENSORS


class Quantisation:
    per_unit: float  # 1 / scale
    zero: float
    is_integer: bool


class Core:
    """Sums over the rows that the next few windows all share. Unlike running sums, none drifts."""

    start_row: int
    end_row: int  # not after `start_row` when there is no core
    pivot: Annotated[Floats, "f8", MAX_CHANNELS]  # taken off each value, to keep its digits
    total: Annotated[Floats, "f8", MAX_CHANNELS]
    squares: Annotated[Floats, "f8", MAX_CHANNELS]


class Window:
    """How a window is scaled, where the current one lies, and a stream network's cached steps."""

    rows: int
    is_stream: bool
    is_fixed: bool
    floor: Annotated[Floats, "f8", MAX_CHANNELS]
    mean: Annotated[Floats, "f8", MAX_CHANNELS]
    sd: Annotated[Floats, "f8", MAX_CHANNELS]
    signal: Quantisation
    amplitude: Quantisation
    output: Quantisation
    start_row: int  # later than end_row - rows while warming up
    end_row: int
    core: Core
    # Faster updates interleave: each phase of the second has its own chain of steps.
    phase: int
    second: int
    steps: Annotated[NDArray[np.float32], "f4", TICKS_PER_S, STREAM_STEPS, MAX_STEP_FEATURES]
    probability: float  # the network's own, before calibration


@kernel
def stage_window(window: Window, ring: Floats, signal: Tensor) -> None:
    """Fill a window network's input, shape (rows, channels)."""
    if not window.is_fixed:
        _measure(window, ring)
    _write_scaled(window, ring, window.rows, math.inf, signal)


@kernel
def stage_stream(
    window: Window, ring: Floats, second: Tensor, amplitude: Tensor, history: Tensor
) -> None:
    """Fill a stream network's inputs: the new second, its amplitudes and the 19 steps before."""
    _measure(window, ring)
    _write_scaled(window, ring, STEP_ROWS, STREAM_Z_LIMIT, second)
    channels = len(ring)
    for channel in range(channels):
        floor = window.floor[channel]
        change = _rms_change(ring[channel], window.end_row)
        for slot, ratio in ((0, window.sd[channel] / floor), (channels, 5 * change / floor)):
            decades = min(math.log10(max(ratio, 1.0)), _MAX_DECADES)
            amplitude[slot + channel] = _quantise(decades, _scale_of(window.amplitude))
    width = len(history) // (STREAM_STEPS - 1)
    for age in range(STREAM_STEPS - 1):
        cached = window.steps[window.phase, (window.second + 1 + age) % STREAM_STEPS]
        target = history[age * width :]
        for feature in range(width):
            target[feature] = cached[feature]


@kernel
def collect(window: Window, probability: Tensor, step: Tensor) -> None:
    """Take a network's outputs. A window network has an empty `step`."""
    window.probability = (probability[0] - window.output.zero) / window.output.per_unit
    cached = window.steps[window.phase, window.second % STREAM_STEPS]
    for feature in range(len(step)):
        cached[feature] = step[feature]


@kernel
def _measure(window: Window, ring: Floats) -> None:
    """The mean and deviation of each channel, from the core's sums and the rows around it."""
    core, start, end = window.core, window.start_row, window.end_row
    if not start <= core.start_row < core.end_row <= end:
        _renew_core(window, ring)
    count = max(end - start, 1)
    for channel in range(len(ring)):
        pivot = core.pivot[channel]
        sum_a, squares_a = _row_sums(ring[channel], start, core.start_row, pivot)
        sum_b, squares_b = _row_sums(ring[channel], core.end_row, end, pivot)
        offset = (sum_a + core.total[channel] + sum_b) / count
        variance = (squares_a + core.squares[channel] + squares_b) / count - offset * offset
        window.mean[channel] = pivot + offset
        window.sd[channel] = math.sqrt(max(variance, window.floor[channel] ** 2))


@kernel
def _renew_core(window: Window, ring: Floats) -> None:
    core, end = window.core, window.end_row
    is_full = end - window.start_row == window.rows
    core.start_row = window.start_row + window.rows // _CORE_SHARE if is_full else end
    core.end_row = end
    for channel in range(len(ring)):
        core.pivot[channel] = pivot = ring[channel, (end - 1) % ring.shape[1]]
        sums = _row_sums(ring[channel], core.start_row, end, pivot)
        core.total[channel], core.squares[channel] = sums


@kernel
def _row_sums(values: Floats, start_row: int, end_row: int, pivot: float) -> tuple[float, float]:
    start, count = start_row % len(values), end_row - start_row
    unwrapped = min(count, len(values) - start)
    sum_a, squares_a = _sums(values[start : start + unwrapped], pivot)
    sum_b, squares_b = _sums(values[: count - unwrapped], pivot)
    return sum_a + sum_b, squares_a + squares_b


@vector_kernel
def _sums(values: Floats, pivot: float) -> tuple[float, float]:
    total = squares = 0.0
    for i in range(len(values)):
        total += values[i] - pivot
        squares += (values[i] - pivot) ** 2
    return total, squares


@kernel
def _write_scaled(window: Window, ring: Floats, rows: int, limit: float, out: Tensor) -> None:
    channels, capacity = ring.shape
    start = (window.end_row - rows) % capacity
    unwrapped, scale = min(rows, capacity - start), _scale_of(window.signal)
    for channel in range(channels):
        mean, per_sd = window.mean[channel], 1.0 / window.sd[channel]
        for first, count, row in ((start, unwrapped, 0), (0, rows - unwrapped, unwrapped)):
            values, target = ring[channel][first:], out[row * channels + channel :]
            for i in range(count):
                z = min(max((values[i] - mean) * per_sd, -limit), limit)
                target[np.uint64(i * channels)] = _quantise(z, scale)


@kernel
def _rms_change(values: Floats, end_row: int) -> float:
    capacity, count = len(values), STEP_ROWS - _CHANGE_ROWS
    row, squares = end_row - count, 0.0
    while row < end_row:  # in runs that the ring's end does not cut
        new, old = row % capacity, (row - _CHANGE_ROWS) % capacity
        run = min(end_row - row, capacity - max(new, old))
        squares += _squared_gaps(values[new : new + run], values[old:])
        row += run
    return math.sqrt(squares / count)


@vector_kernel
def _squared_gaps(new: Floats, old: Floats) -> float:
    squares = 0.0
    for i in range(len(new)):
        squares += (new[i] - old[i]) ** 2
    return squares


@kernel
def _scale_of(quantisation: Quantisation) -> Scale:
    """A copy, since the record would be read again after each byte that is written."""
    return quantisation.per_unit, quantisation.zero, quantisation.is_integer


@kernel
def _quantise(value: float, scale: Scale) -> float:
    per_unit, zero, is_integer = scale
    level: float = np.rint(value * per_unit + zero)
    return min(max(level, -128.0), 127.0) if is_integer else value
