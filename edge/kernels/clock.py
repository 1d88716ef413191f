"""Maps the source's times to the wearer's, which start at zero and never go back."""

import math
from typing import Annotated

from sealegs.base.arrays import Floats
from sealegs.base.constants import MAX_TIME_S
from sealegs.base.jit import kernel
from sealegs.edge.kernels.sickness.forecast import REPORT_LASTS_S, Forecast
from sealegs.firmware_io.samples import Kind, Sample

_MAX_SKEW_S = 2.0  # sources may lag each other by this much
_RESTART_TIMES = 4  # this many in a row from further back mean that the clock was reset
_RESTART_STEP_S = 0.05
_MAX_LEAP_S = 10.0
_MAX_SIGNAL_LEAP_S = 86_400.0  # reports and ticks may be far apart
_PATIENCE_S = 2.0
_NOTICE_LEAD_S = 0.25  # a notice may be pushed before the frame whose time it carries
_LONGEST_FRAME_S = 3.0  # a frame at 240 Hz lasts 4 of these when counted in milliseconds
ODD_FRAMES = 100  # this many in a row show that the times are not seconds


class Clock:
    started: bool
    stream_start: float  # source time of the stream's t = 0; NaN until known
    waiting_since: float
    origin: float  # source time of the wearer's zero
    event_offset_s: float
    now_s: float
    stray_times: int  # different ones in a row that were far from now
    stray_t: float
    notice_t: float  # the stamp of a notice that nothing has borne out yet, or NaN
    is_provisional: bool  # notices alone have set it
    frame_t: Annotated[Floats, "f8", Kind.MOTION.value + 1]  # the last, by kind
    odd_frames: int
    tick: int  # the next one to run
    last_tick: int


@kernel
def start_clock(clock: Clock) -> None:
    clock.started = clock.is_provisional = False
    clock.waiting_since = clock.notice_t = math.nan
    clock.now_s, clock.tick = 0.0, 1
    clock.last_tick = clock.stray_times = clock.odd_frames = 0


@kernel
def time_of_notice(clock: Clock, t: float) -> float:
    """The time for a report, MSSQ or new wearer that an app stamped `t`. NaN is "as of now".

    Its stamp may be from any clock, so it moves ours only while nothing else does.
    """
    if not clock.started:
        clock.is_provisional, clock.notice_t = abs(t) < MAX_TIME_S, t
        return t
    ahead_s = t - clock.origin - clock.now_s
    if ahead_s <= _NOTICE_LEAD_S:
        return t if ahead_s >= 0 else math.nan
    follows_another = t - clock.notice_t > _NOTICE_LEAD_S and ahead_s < _MAX_SIGNAL_LEAP_S
    clock.notice_t = t
    return t if follows_another else math.nan


@kernel
def wearer_time(clock: Clock, forecast: Forecast, sample: Sample) -> float:
    """The sample's time on the wearer's clock, or NaN if it has no place there."""
    if not abs(sample.t) < MAX_TIME_S:
        return math.nan
    if not clock.started:
        if math.isnan(clock.waiting_since):
            clock.waiting_since = sample.t
        # Time starts with the first real input; without any, start anyway so that status flows.
        if sample.kind >= Kind.NEW_WEARER and sample.t - clock.waiting_since < _PATIENCE_S:
            return math.nan
        _start_at(clock, sample.t)
    if not math.isnan(clock.notice_t) and sample.kind != Kind.REPORT and sample.kind != Kind.MSSQ:
        _weigh_notice(clock, forecast, sample)
    ahead_s = sample.t - clock.origin - clock.now_s
    is_leap = ahead_s > _longest_leap_s(sample)
    if ahead_s >= -_MAX_SKEW_S and not is_leap:
        clock.stray_times = 0
        return sample.t - clock.origin
    # One wrong timestamp must not move the clock, even if several samples carry it.
    clock.stray_times += clock.stray_times == 0 or sample.t > clock.stray_t
    clock.stray_t = sample.t
    if clock.stray_times < (2 if is_leap else _RESTART_TIMES):
        return math.nan
    if not is_leap:
        clock.stream_start += ahead_s - _RESTART_STEP_S
        clock.origin += ahead_s - _RESTART_STEP_S
    return sample.t - clock.origin


@kernel
def check_frame_time(clock: Clock, sample: Sample) -> bool:
    """Follows the steps between poses or motions. True once, when they have all been odd."""
    step_s = sample.t - clock.frame_t[sample.kind]
    clock.frame_t[sample.kind] = sample.t
    clock.odd_frames = 0 if 0.0 < step_s <= _LONGEST_FRAME_S else clock.odd_frames + 1
    return clock.odd_frames == ODD_FRAMES


@kernel
def _longest_leap_s(sample: Sample) -> float:
    return _MAX_LEAP_S if sample.kind <= Kind.MOTION else _MAX_SIGNAL_LEAP_S


@kernel
def _start_at(clock: Clock, origin: float) -> None:
    if math.isnan(clock.stream_start):
        clock.stream_start = origin
    clock.started, clock.origin = True, origin
    clock.event_offset_s = origin - clock.stream_start


@kernel
def _weigh_notice(clock: Clock, forecast: Forecast, sample: Sample) -> None:
    """The first sample after a notice shows whether that was stamped on the same clock."""
    now_t = clock.origin + clock.now_s
    if clock.is_provisional and not -_MAX_SKEW_S <= sample.t - now_t <= REPORT_LASTS_S:
        if clock.event_offset_s == 0.0:
            clock.stream_start = math.nan
        _start_at(clock, sample.t - clock.now_s)
    elif sample.t > clock.notice_t - _NOTICE_LEAD_S and forecast.report_age_s == 0.0:
        # It was, after a silence, which is about to pass and must not age the report.
        forecast.report_age_s = min(now_t - clock.notice_t, 0.0)
    clock.notice_t, clock.is_provisional = math.nan, False
