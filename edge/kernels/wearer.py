"""One wearer's whole state, and what happens to it at each tick, ten times a second."""

import math

from sealegs.base.constants import TICKS_PER_S
from sealegs.base.jit import kernel
from sealegs.edge.kernels.clock import ODD_FRAMES, Clock, start_clock
from sealegs.edge.kernels.curiosity.trials import (
    TRIAL_TICKS,
    Trials,
    add_head_tick,
    add_virtual_tick,
    close_trial,
    start_trials,
)
from sealegs.edge.kernels.event_schema import EventKind, TrackingState
from sealegs.edge.kernels.queue import EventQueue, add_event
from sealegs.edge.kernels.sickness.alerts import Alerts, Thresholds, start_alerts, step_alerts
from sealegs.edge.kernels.sickness.exposure import dose_of
from sealegs.edge.kernels.sickness.forecast import (
    Forecast,
    is_present,
    should_ask,
    start_forecast,
    step_forecast,
)
from sealegs.edge.kernels.sickness.motion import Motion, moving_share, start_motion, step_motion
from sealegs.edge.kernels.signal.sensors import Sensors, poses_are_due, start_sensors
from sealegs.edge.kernels.signal.zscore import STEP_ROWS, Window

_HEARTBEAT_TICKS = 50
_RESUME_S = 1.0  # how long after a pause the app has to send motion again
LOGIT_MARGIN = 1 / 512  # half an int8 step: keeps a saturated output finite


class Wearer:
    # Set once by `configure`, as are the constants inside `sensors`, `window` and `trials`.
    estimate_ticks: int
    network_ticks: int
    slope: float
    intercept: float
    has_skill: bool  # the network's
    head_index: int  # among the sensors, or -1 when the head's position is not tracked
    thresholds: Thresholds
    hold_t: float  # no tick runs after this source time, so that a fit can look at the state

    clock: Clock
    sensors: Sensors
    window: Window
    motion: Motion
    forecast: Forecast
    alerts: Alerts
    trials: Trials
    queue: EventQueue
    score: float
    p_sick: float
    sent_mitigation: float
    paused: bool
    resumed_s: float
    dropped: int
    corrupt: int
    status_key: int
    status_tick: int
    cursor: int  # the next sample of the batch in hand
    awaits_network: bool


@kernel
def start_wearer(wearer: Wearer) -> None:
    """Forget the person; keep the settings and the stream's start."""
    start_clock(wearer.clock)
    wearer.paused = wearer.awaits_network = False
    wearer.score = wearer.p_sick = math.nan
    wearer.resumed_s = -math.inf
    wearer.status_key, wearer.sent_mitigation = -1, 0.0
    wearer.dropped = wearer.corrupt = wearer.window.core.end_row = 0
    start_sensors(wearer.sensors)
    start_motion(wearer.motion)
    start_forecast(wearer.forecast)
    start_alerts(wearer.alerts)
    start_trials(wearer.trials)


@kernel
def rows_by_tick(wearer: Wearer) -> int:
    """How many grid rows lie before the next tick."""
    return math.ceil(wearer.clock.tick * wearer.sensors.grid.rate_hz / TICKS_PER_S - 1e-9)


@kernel
def place_window(wearer: Wearer) -> bool:
    """Point the window at the next tick, and say whether the network should run on it."""
    window, tick = wearer.window, wearer.clock.tick
    window.end_row = rows_by_tick(wearer)
    window.start_row = window.end_row
    if wearer.sensors.tracking:
        earliest = max(wearer.sensors.first_row, window.end_row - window.rows)
        window.start_row = min(earliest, window.end_row)
    window.second, window.phase = tick // TICKS_PER_S, tick % TICKS_PER_S
    needed_rows = STEP_ROWS if window.is_stream else window.rows
    return tick % wearer.network_ticks == 0 and window.end_row - window.start_row >= needed_rows


@kernel
def run_tick(wearer: Wearer, network_ran: bool) -> None:
    clock, window, forecast, queue = wearer.clock, wearer.window, wearer.forecast, wearer.queue
    tick_s, elapsed_s = clock.tick / TICKS_PER_S, (clock.tick - clock.last_tick) / TICKS_PER_S
    queue.t = clock.event_offset_s + tick_s
    warmup = (window.end_row - window.start_row) / window.rows
    if warmup < 1.0:
        wearer.score = wearer.p_sick = math.nan
    elif network_ran:
        wearer.score = window.probability
        wearer.p_sick = _calibrated(wearer) if wearer.has_skill else math.nan

    step_motion(wearer.motion, tick_s)
    is_due = clock.tick % min(wearer.estimate_ticks, TICKS_PER_S) == 0
    step_forecast(forecast, wearer.motion, tick_s, elapsed_s, wearer.paused, wearer.p_sick, is_due)
    if step_alerts(wearer.alerts, wearer.thresholds, forecast, elapsed_s):
        alert = add_event(queue, EventKind.ALERT).alert
        alert.level, alert.probability = wearer.alerts.level, forecast.risk
        alert.evidence = forecast.evidence
    report_status(wearer, warmup)
    if clock.tick % wearer.estimate_ticks == 0:
        _report_estimate(wearer, tick_s)
    may_ask = clock.tick % TICKS_PER_S == 0 and not wearer.paused
    if may_ask and is_present(forecast, wearer.motion, tick_s) and should_ask(forecast):
        add_event(queue, EventKind.ASK).ask.risk = forecast.risk
    _step_trials(wearer, tick_s)


@kernel
def mitigation_at(wearer: Wearer, t: float) -> float:
    """Without motion from the app, there is no telling when the wearer stands still."""
    share = moving_share(wearer.motion, t) if wearer.forecast.has_motion else 1.0
    return 0.0 if wearer.paused else wearer.alerts.strength * share


@kernel
def _calibrated(wearer: Wearer) -> float:
    p = min(max(wearer.score, LOGIT_MARGIN), 1.0 - LOGIT_MARGIN)
    return 1.0 / (1.0 + math.exp(-(wearer.slope * math.log(p / (1.0 - p)) + wearer.intercept)))


@kernel
def _report_estimate(wearer: Wearer, tick_s: float) -> None:
    """With no risk left, estimates go on until an app has seen its mitigation fade to zero."""
    forecast = wearer.forecast
    if not math.isnan(forecast.risk) or wearer.sent_mitigation > 0.0:
        estimate = add_event(wearer.queue, EventKind.ESTIMATE).estimate
        estimate.p_sick, estimate.score, estimate.risk = wearer.p_sick, wearer.score, forecast.risk
        estimate.dose = dose_of(forecast.exposure) if forecast.has_motion else math.nan
        estimate.mitigation = wearer.sent_mitigation = mitigation_at(wearer, tick_s)


@kernel
def _step_trials(wearer: Wearer, tick_s: float) -> None:
    if not wearer.paused:
        if wearer.motion.live:
            add_virtual_tick(wearer.trials, wearer.motion)
        if wearer.head_index >= 0:
            add_head_tick(wearer.trials, wearer.sensors.each[wearer.head_index])
    if wearer.clock.tick % TRIAL_TICKS == 0:
        close_trial(wearer.trials, wearer.forecast, wearer.p_sick, wearer.queue)


@kernel
def report_status(wearer: Wearer, warmup: float) -> None:
    has_poses, has_risk = poses_are_due(wearer.sensors), not math.isnan(wearer.forecast.risk)
    tick_s = wearer.clock.tick / TICKS_PER_S
    is_resuming = tick_s < wearer.resumed_s + _RESUME_S
    if wearer.clock.odd_frames >= ODD_FRAMES:
        state = TrackingState.BAD_CLOCK
    elif wearer.paused or (is_resuming and not (wearer.motion.live or has_poses)):
        state = TrackingState.PAUSED
    elif wearer.sensors.tracking:
        state = TrackingState.WARMING_UP if math.isnan(wearer.score) else TrackingState.TRACKING
    elif has_poses or (has_risk and not is_present(wearer.forecast, wearer.motion, tick_s)):
        state = TrackingState.LOST
    else:
        state = TrackingState.TRACKING if has_risk else TrackingState.WAITING
    missing = wearer.sensors.missing if has_poses else 0
    level, tick = wearer.alerts.level, wearer.clock.tick
    key = state.value | level << 4 | missing << 8 | has_risk << 12
    interval = TICKS_PER_S if state == TrackingState.WARMING_UP else _HEARTBEAT_TICKS
    if key != wearer.status_key or tick // interval > wearer.status_tick // interval:
        wearer.status_key, wearer.status_tick = key, tick
        status = add_event(wearer.queue, EventKind.STATUS).status
        status.state, status.level, status.has_risk = state.value, level, has_risk
        status.warmup, status.missing = warmup if has_poses else math.nan, missing
        status.dropped, status.corrupt = wearer.dropped, wearer.corrupt
