"""A network's inputs for a whole recording, computed by the device's own kernels, unquantised."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Floats
from sealegs.base.constants import STREAM_STEPS, TICKS_PER_S
from sealegs.edge.kernels.engine import Need
from sealegs.edge.kernels.entry import fill_stream_inputs, fill_window_input
from sealegs.edge.kernels.signal.zscore import STEP_ROWS
from sealegs.edge.model.features import Features
from sealegs.edge.model.record import signal_record
from sealegs.edge.settings import Settings
from sealegs.edge.state import engine_stops, settings_record, start_state
from sealegs.firmware_io.samples import Samples

InputArray = NDArray[np.float32]


class Steps(NamedTuple):
    t: Floats  # (n,) the end of each second, from the first sample
    second: InputArray  # (n, 60, channels)
    amplitude: InputArray  # (n, 2 * channels)
    ready: NDArray[np.bool_]  # (n,) steps i-19 to i are unbroken, so the device estimates at t[i]


def stream_steps(samples: Samples, features: Features) -> Steps:
    channels = len(features.channels)
    state, ring = _signal_state(features, TICKS_PER_S)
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


def windows(samples: Samples, features: Features, every_s: float) -> tuple[Floats, InputArray]:
    """End times (n,) and inputs (n, rows, channels) of the whole windows at those intervals."""
    shape = (features.window_rows, len(features.channels))
    state, ring = _signal_state(features, max(round(every_s * TICKS_PER_S), 1))
    times, inputs = [], []
    for t in _network_times(state, ring, samples):
        inputs.append(np.empty(math.prod(shape), np.float32))
        fill_window_input(state, ring, inputs[-1])
        times.append(t)
    return np.array(times), np.array(inputs, np.float32).reshape(-1, *shape)


def _signal_state(features: Features, network_ticks: int) -> tuple[Any, Floats]:
    settings = settings_record(Settings())
    settings["update_hz"] = TICKS_PER_S / network_ticks
    return start_state(signal_record(features), settings)


def _network_times(state: Any, ring: Floats, samples: Samples) -> Iterator[float]:
    """Stop wherever the device would run its network."""
    clock = state[0]["clock"]
    for need in engine_stops(state, ring, samples):
        if need == Need.NETWORK:
            yield float(clock["event_offset_s"] + clock["tick"] / TICKS_PER_S)
