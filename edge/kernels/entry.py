"""The engine's entry points. Python and the native library both drive it through these alone.

Each takes its records as one-element arrays.
"""

import math
from collections.abc import Sequence

from sealegs.base.arrays import Rows
from sealegs.base.constants import TICKS_PER_S
from sealegs.base.jit import entry
from sealegs.edge.kernels.clock import time_of_notice
from sealegs.edge.kernels.engine import advance
from sealegs.edge.kernels.setup import ModelRecord, SettingsRecord, configure
from sealegs.edge.kernels.sickness.belief import set_mssq
from sealegs.edge.kernels.sickness.profile import Profile, restore_profile, save_profile
from sealegs.edge.kernels.signal.zscore import Tensor, collect, stage_stream, stage_window
from sealegs.edge.kernels.wearer import Wearer, mitigation_at, start_wearer
from sealegs.firmware_io.samples import Sample

NEED_BITS = 2
NEED_MASK = (1 << NEED_BITS) - 1


@entry
def start(
    state: Sequence[Wearer],
    model: Sequence[ModelRecord],
    settings: Sequence[SettingsRecord],
    mssq: float,
) -> None:
    """The state must be all zeros. An MSSQ that is not known is NaN."""
    configure(state[0], model[0], settings[0])
    start_wearer(state[0])
    set_mssq(state[0].forecast.belief, state[0].forecast.constants, mssq)


@entry
def work(state: Sequence[Wearer], ring: Rows, samples: Sequence[Sample]) -> int:
    """`advance`, with the number of queued events above its `Need`: zero in the usual case."""
    need = advance(state[0], ring, samples)
    return state[0].queue.count << NEED_BITS | need.value


@entry
def fill_stream_inputs(
    state: Sequence[Wearer], ring: Rows, second: Tensor, amplitude: Tensor, history: Tensor
) -> None:
    stage_stream(state[0].window, ring, second, amplitude, history)


@entry
def fill_window_input(state: Sequence[Wearer], ring: Rows, signal: Tensor) -> None:
    stage_window(state[0].window, ring, signal)


@entry
def take_outputs(state: Sequence[Wearer], probability: Tensor, step: Tensor) -> None:
    collect(state[0].window, probability, step)


@entry
def notice_time(state: Sequence[Wearer], t: float) -> float:
    return time_of_notice(state[0].clock, t)


@entry
def estimate_due(state: Sequence[Wearer]) -> float:
    clock, period = state[0].clock, state[0].estimate_ticks
    tick = (clock.tick + period - 1) // period * period
    due_t = clock.origin + tick / TICKS_PER_S - 1 / state[0].sensors.grid.rate_hz
    return due_t if clock.started else math.nan


@entry
def mitigation_now(state: Sequence[Wearer]) -> float:
    return mitigation_at(state[0], state[0].clock.now_s)


@entry
def save(state: Sequence[Wearer], now_unix_s: float, profile: Sequence[Profile]) -> None:
    save_profile(state[0].forecast, now_unix_s, profile[0])


@entry
def restore(state: Sequence[Wearer], now_unix_s: float, profile: Sequence[Profile]) -> int:
    return restore_profile(state[0].forecast, now_unix_s, profile[0]).value
