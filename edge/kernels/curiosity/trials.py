"""Cuts the stream into 8 s trials, each with an action and an outcome, and decodes them."""

import math
from enum import IntEnum

from sealegs.base.constants import SICK_FMS, TICK_S, TICKS_PER_S, TRIAL_S
from sealegs.base.jit import kernel
from sealegs.edge.kernels.curiosity.ifep import Curiosity, observe_trial, start_curiosity
from sealegs.edge.kernels.event_schema import EventKind
from sealegs.edge.kernels.queue import EventQueue, add_event
from sealegs.edge.kernels.sickness.forecast import Forecast
from sealegs.edge.kernels.sickness.motion import Motion
from sealegs.edge.kernels.signal.resample import Sensor

TRIAL_TICKS = round(TRIAL_S * TICKS_PER_S)
_ENOUGH_TICKS = 60  # a trial that is less covered than this is skipped
_REPORT_LASTS_S = 120.0
_STEADY_MSDV = 0.1  # m/s^1.5: a speed that gives less only jitters
_BOTH = 0b11


class OutcomeSource(IntEnum):
    """In the order of the `outcome` setting's choices."""

    AUTO = 0  # the first of the others that has a value
    MSDV = 1
    REPORT = 2
    NETWORK = 3
    RISK = 4


class Trials:
    outcome_source: int
    speed_threshold_mps: float
    head_speed_threshold_mps: float
    msdv_threshold: float
    risk_threshold: float
    epsilon: float
    p0: float
    seed: int
    speed_ticks: int
    virtual_path_m: float
    squared_speed_change: float  # integrated over time, like the next
    squared_accel: float
    accel_ticks: int
    head_ticks: int
    head_path_m: float
    head_x: float  # NaN while the head is not tracked
    head_z: float
    actions_seen: int  # bit i: value i has occurred
    outcomes_seen: int
    decoder: Curiosity


@kernel
def start_trials(trials: Trials) -> None:
    clear_trial(trials)
    trials.head_x = math.nan
    trials.actions_seen = trials.outcomes_seen = 0
    start_curiosity(trials.decoder, trials.epsilon, trials.p0, trials.seed)


@kernel
def clear_trial(trials: Trials) -> None:
    trials.speed_ticks = trials.accel_ticks = trials.head_ticks = 0
    trials.virtual_path_m = trials.head_path_m = 0.0
    trials.squared_speed_change = trials.squared_accel = 0.0


@kernel
def add_virtual_tick(trials: Trials, motion: Motion) -> None:
    if motion.has_speed:
        trials.speed_ticks += 1
        trials.virtual_path_m += motion.speed * TICK_S
        trials.squared_speed_change += motion.speed_change**2 * TICK_S
    if motion.has_given_accel:
        trials.accel_ticks += 1
        trials.squared_accel += motion.accel**2 * TICK_S


@kernel
def add_head_tick(trials: Trials, head: Sensor) -> None:
    x, z = (head.level[0], head.level[2]) if head.live else (math.nan, math.nan)
    moved_m = math.sqrt((x - trials.head_x) ** 2 + (z - trials.head_z) ** 2)
    trials.head_x, trials.head_z = x, z
    if not math.isnan(moved_m):
        trials.head_ticks += 1
        trials.head_path_m += moved_m


@kernel
def close_trial(trials: Trials, forecast: Forecast, p_sick: float, queue: EventQueue) -> None:
    """Decode and emit the trial that ends now, if both its action and outcome are known."""
    speed = threshold = math.nan
    msdv = _msdv(trials)
    if trials.speed_ticks >= _ENOUGH_TICKS:
        speed = trials.virtual_path_m / (trials.speed_ticks * TICK_S)
        threshold = trials.speed_threshold_mps
    elif trials.head_ticks >= _ENOUGH_TICKS:
        speed = trials.head_path_m / (trials.head_ticks * TICK_S)
        threshold = trials.head_speed_threshold_mps
    clear_trial(trials)
    margin = _outcome_margin(trials, forecast, msdv, p_sick)
    if math.isnan(speed) or math.isnan(margin):
        return
    action, outcome = int(speed > threshold), int(margin > 0.0)
    decoder = trials.decoder
    observe_trial(decoder, action, outcome)
    trials.actions_seen |= 1 << action
    trials.outcomes_seen |= 1 << outcome
    unvaried = (trials.actions_seen != _BOTH) + 2 * (trials.outcomes_seen != _BOTH)
    known = math.nan if unvaried else 1.0
    trial = add_event(queue, EventKind.TRIAL).trial
    trial.action, trial.outcome, trial.unvaried = action, outcome, unvaried
    trial.curiosity, trial.curiosity_sd = known * decoder.curiosity, known * decoder.curiosity_sd
    trial.belief_rest, trial.belief_accelerate = decoder.belief[0], decoder.belief[1]
    trial.speed, trial.msdv = speed, msdv


@kernel
def _msdv(trials: Trials) -> float:
    """From the change of speed or, where that is steady or unknown, the acceleration given."""
    msdv = math.nan
    if trials.speed_ticks >= _ENOUGH_TICKS:
        msdv = math.sqrt(trials.squared_speed_change)
    if trials.accel_ticks >= _ENOUGH_TICKS and not msdv >= _STEADY_MSDV:
        return math.sqrt(trials.squared_accel)
    return msdv


@kernel
def _outcome_margin(trials: Trials, forecast: Forecast, msdv: float, p_sick: float) -> float:
    """Above zero if the trial counts as sick; NaN if the chosen source of outcomes has no value."""
    report = forecast.report_fms if forecast.report_age_s <= _REPORT_LASTS_S else math.nan
    margins = (
        msdv - trials.msdv_threshold,
        report - SICK_FMS + 1e-9,
        p_sick - 0.5,
        forecast.risk - trials.risk_threshold,
    )
    for i in range(len(margins)):  # in the order of `OutcomeSource`
        is_allowed = trials.outcome_source == OutcomeSource.AUTO or trials.outcome_source == i + 1
        if is_allowed and not math.isnan(margins[i]):
            return margins[i]
    return math.nan
