"""A network's inputs for a whole recording, computed by the device's own kernels, unquantised."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.features import STREAM_STEPS, Features
from edge.kernels.engine import Need
from edge.kernels.entry import NEED_BITS, fill_stream_inputs, fill_window_input, start, work
from edge.kernels.wearer import TICKS_PER_S
from edge.kernels.zscore import STEP_ROWS
from edge.state import signal_state
from firmware_io.jit import Floats
from firmware_io.samples import Samples

Inputs = NDArray[np.float32]


class Steps(NamedTuple):
    t: Floats  # (n,) the end of each second, from the first sample
    second: Inputs  # (n, 60, channels)
    amplitude: Inputs  # (n, 2 * channels)
    ready: NDArray[np.bool_]  # (n,) steps i-19 to i are unbroken, so the device estimates at t[i]


def stream_steps(samples: Samples, features: Features) -> Steps:
    channels = len(features.channels)
    state, ring = signal_state(features, TICKS_PER_S)
    window, history = state[0]["window"], np.zeros(STREAM_STEPS - 1, np.float32)
    times, seconds, amplitudes, ready = [], [], [], []
    for t in _network_times(state, ring, samples):
        seconds.append(np.empty(STEP_ROWS * channels, np.float32))
        amplitudes.append(np.empty(2 * channels, np.float32))
        fill_stream_inputs(state, ring, seconds[-1], amplitudes[-1], history)
        times.append(t)
        ready.append(window["end_row"] - window["start_row"] == features.window_rows)
    return Steps(
        np.array(times),
        np.array(seconds, np.float32).reshape(-1, STEP_ROWS, channels),
        np.array(amplitudes, np.float32).reshape(-1, 2 * channels),
        np.array(ready, bool),
    )


def windows(samples: Samples, features: Features, every_s: float) -> tuple[Floats, Inputs]:
    """End times (n,) and inputs (n, rows, channels) of the whole windows at those intervals."""
    shape = (features.window_rows, len(features.channels))
    state, ring = signal_state(features, max(round(every_s * TICKS_PER_S), 1))
    times, inputs = [], []
    for t in _network_times(state, ring, samples):
        inputs.append(np.empty(math.prod(shape), np.float32))
        fill_window_input(state, ring, inputs[-1])
        times.append(t)
    return np.array(times), np.array(inputs, np.float32).reshape(-1, *shape)


def _network_times(state: Any, ring: Floats, samples: Samples) -> Iterator[float]:
    """Stop wherever the device would run its network."""
    clock = state[0]["clock"]
    start(state, math.nan)
    while need := work(state, ring, samples) % (1 << NEED_BITS):  # type: ignore[arg-type]
        if need == Need.NETWORK:
            yield float(clock["event_offset_s"] + clock["tick"] / TICKS_PER_S)
