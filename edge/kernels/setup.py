"""The model and settings as plain numbers, from which every host starts a wearer.

Packed models hold both records, so a change to either makes a new format of those.
"""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Floats
from sealegs.base.constants import MAX_SENSORS, TICKS_PER_S
from sealegs.base.jit import kernel
from sealegs.edge.kernels.sickness.belief import Constants
from sealegs.edge.kernels.signal.resample import Grid
from sealegs.edge.kernels.signal.zscore import MAX_CHANNELS, Quantisation
from sealegs.edge.kernels.wearer import Wearer
from sealegs.edge.settings import CONTENTS

_PROVOCATIONS = np.array(list(CONTENTS.values()))


class ModelRecord:
    """Each field is explained where `configure` puts it."""

    grid: Grid
    sensor_count: int
    head_index: int
    kinds: Annotated[NDArray[np.int64], "i8", MAX_SENSORS]
    channels: Annotated[NDArray[np.int64], "i8", MAX_SENSORS, 6]
    gains: Annotated[Floats, "f8", 6]
    ring_shape: Annotated[NDArray[np.int64], "i8", 2]  # of the array that the host provides
    window_rows: int
    is_stream: bool
    is_fixed: bool
    has_skill: bool
    floor: Annotated[Floats, "f8", MAX_CHANNELS]
    mean: Annotated[Floats, "f8", MAX_CHANNELS]
    sd: Annotated[Floats, "f8", MAX_CHANNELS]
    signal: Quantisation
    amplitude: Quantisation
    output: Quantisation
    slope: float
    intercept: float
    forecast: Constants


class SettingsRecord:
    """`Settings` without the wearer's own. A word is given as its place among the choices."""

    update_hz: float
    caution: float
    warning: float
    hysteresis: float
    content: float
    outcome: float
    speed_threshold_mps: float
    head_speed_threshold_mps: float
    msdv_threshold: float
    epsilon: float
    p0: float
    seed: float


@kernel
def configure(wearer: Wearer, model: ModelRecord, settings: SettingsRecord) -> None:
    """Fill in the constants of a state that is all zeros."""
    wearer.clock.stream_start, wearer.hold_t = math.nan, math.inf
    _take_model(wearer, model)
    _take_settings(wearer, settings)


@kernel
def _take_model(wearer: Wearer, model: ModelRecord) -> None:
    sensors, window = wearer.sensors, wearer.window
    sensors.grid, sensors.count, wearer.head_index = (
        model.grid,
        model.sensor_count,
        model.head_index,
    )
    for i in range(model.sensor_count):
        sensor = sensors.each[i]
        sensor.kind = model.kinds[i]
        for part in range(6):
            sensor.channel[part], sensor.gain[part] = model.channels[i, part], model.gains[part]
    window.rows, window.is_stream, window.is_fixed = (
        model.window_rows,
        model.is_stream,
        model.is_fixed,
    )
    for i in range(MAX_CHANNELS):
        window.floor[i], window.mean[i], window.sd[i] = model.floor[i], model.mean[i], model.sd[i]
    window.signal, window.amplitude, window.output = model.signal, model.amplitude, model.output
    wearer.slope, wearer.intercept, wearer.has_skill = model.slope, model.intercept, model.has_skill
    wearer.forecast.constants = model.forecast


@kernel
def _take_settings(wearer: Wearer, settings: SettingsRecord) -> None:
    wearer.estimate_ticks = ticks = int(TICKS_PER_S / settings.update_hz + 0.5)
    # A stream network has to see every second, however rarely it is asked for its answer.
    wearer.network_ticks = min(ticks, TICKS_PER_S) if wearer.window.is_stream else ticks
    wearer.forecast.assumed_provocation = _PROVOCATIONS[int(settings.content)]
    thresholds, trials = wearer.thresholds, wearer.trials
    thresholds.caution = trials.risk_threshold = settings.caution
    thresholds.warning, thresholds.hysteresis = settings.warning, settings.hysteresis
    trials.outcome_source, trials.msdv_threshold = int(settings.outcome), settings.msdv_threshold
    trials.speed_threshold_mps = settings.speed_threshold_mps
    trials.head_speed_threshold_mps = settings.head_speed_threshold_mps
    trials.epsilon, trials.p0, trials.seed = settings.epsilon, settings.p0, int(settings.seed)
