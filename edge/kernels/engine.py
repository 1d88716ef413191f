"""Drives a wearer's state through a batch of samples.

The network is the host's job (LiteRT in Python, an executor in the native library), so `advance`
stops when it needs one and is called again with the same batch:

    while (need := advance(wearer, ring, samples)) != Need.NOTHING:
        take the events; if need is NETWORK: stage, invoke, collect
    take the events

While every sensor is live, a tick runs as soon as the poses before it are in. Otherwise it runs
once any sample shows that its time has passed. Neither depends on how samples are batched.
"""

import math
from collections.abc import Sequence
from enum import IntEnum

from sealegs.base.arrays import Floats
from sealegs.base.constants import MAX_FMS, MAX_MSSQ, TICKS_PER_S
from sealegs.base.jit import kernel
from sealegs.edge.kernels.clock import check_frame_time, wearer_time
from sealegs.edge.kernels.curiosity.trials import clear_trial
from sealegs.edge.kernels.queue import has_room_for_tick
from sealegs.edge.kernels.sickness.belief import set_mssq
from sealegs.edge.kernels.sickness.forecast import add_report
from sealegs.edge.kernels.sickness.motion import (
    expect_jump,
    push_body,
    push_motion,
    push_rig,
    stand_still,
)
from sealegs.edge.kernels.signal.guard import Verdict
from sealegs.edge.kernels.signal.resample import push_pose
from sealegs.edge.kernels.signal.sensors import survey
from sealegs.edge.kernels.wearer import (
    Wearer,
    place_window,
    report_status,
    rows_by_tick,
    run_tick,
    start_wearer,
)
from sealegs.firmware_io.samples import Kind, Sample

RING_SLACK_S = 1.5  # how far one sensor can get ahead of the tick that waits for another
_MAX_CATCH_UP_S = 300.0  # a longer silence passes in one step


class Need(IntEnum):
    NOTHING = 0
    NETWORK = 1
    ROOM = 2  # the event queue is full
    LATER_HOLD = 3  # the next tick lies after `hold_t`


@kernel
def advance(wearer: Wearer, ring: Floats, samples: Sequence[Sample]) -> Need:
    """Work through `samples`. Events from the previous call are discarded."""
    wearer.queue.count = 0
    while True:
        # Ticks run both before and after a sample, so a resumed call can always start here.
        need = _run_due_ticks(wearer) if _tick_is_due(wearer) else Need.NOTHING
        if need != Need.NOTHING:
            return need
        if wearer.cursor >= len(samples):
            wearer.cursor = 0
            return Need.NOTHING
        sample = samples[wearer.cursor]
        t = wearer_time(wearer.clock, wearer.forecast, sample)
        if t > wearer.clock.now_s:
            wearer.clock.now_s = t
            survey(wearer.sensors, t)
            if _tick_is_due(wearer):
                continue
        _apply(wearer, ring, sample, t)
        wearer.cursor += 1


@kernel
def _tick_is_due(wearer: Wearer) -> bool:
    if wearer.sensors.tracking:
        return wearer.sensors.next_row >= rows_by_tick(wearer)
    return wearer.clock.now_s * TICKS_PER_S > wearer.clock.tick + 1e-6


@kernel
def _run_due_ticks(wearer: Wearer) -> Need:
    clock = wearer.clock
    while _tick_is_due(wearer):
        if clock.origin + clock.tick / TICKS_PER_S > wearer.hold_t:
            return Need.LATER_HOLD
        if not has_room_for_tick(wearer.queue):
            return Need.ROOM
        if not wearer.awaits_network and place_window(wearer):
            wearer.awaits_network = True
            return Need.NETWORK
        run_tick(wearer, wearer.awaits_network)
        wearer.awaits_network = False
        clock.last_tick = clock.tick
        clock.tick += 1
        if clock.now_s - clock.tick / TICKS_PER_S > _MAX_CATCH_UP_S:
            clock.tick = int(clock.now_s * TICKS_PER_S)
            clear_trial(wearer.trials)
    return Need.NOTHING


@kernel
def _apply(wearer: Wearer, ring: Floats, sample: Sample, t: float) -> None:
    sensors = wearer.sensors
    is_frame = 0 <= sample.kind <= Kind.MOTION
    if is_frame and check_frame_time(wearer.clock, sample) and has_room_for_tick(wearer.queue):
        report_status(wearer, math.nan)  # now, since such times may never reach another tick
    if sample.kind >= Kind.RIG:
        _apply_other(wearer, sample, t)
        return
    push_body(wearer.motion, t, sample.kind == Kind.HEAD, sample.values)
    for i in range(sensors.count):
        if sensors.each[i].kind == sample.kind:
            verdict = Verdict.LATE
            if not math.isnan(t):
                verdict = push_pose(sensors.each[i], sensors.grid, ring, t, sample.values)
            wearer.corrupt += verdict == Verdict.CORRUPT
            wearer.dropped += verdict == Verdict.LATE or verdict == Verdict.FROZEN
            survey(sensors, wearer.clock.now_s)


@kernel
def _apply_other(wearer: Wearer, sample: Sample, t: float) -> None:
    kind, value = sample.kind, sample.values[0]
    if math.isnan(t) and kind > Kind.MOTION:
        t = wearer.clock.now_s  # only motion is of no use without its time
    if kind == Kind.TICK:
        wearer.sensors.expected |= value == 1.0
    elif kind == Kind.CORRUPT:
        wearer.corrupt += int(value)
    elif kind == Kind.DROPPED:
        wearer.dropped += int(value)
    elif kind == Kind.NEW_WEARER:
        is_numbered = wearer.queue.wearer < value < 2**31
        wearer.queue.wearer = int(value) if is_numbered else wearer.queue.wearer + 1
        start_wearer(wearer)
    elif math.isnan(t):
        wearer.dropped += 1
    elif kind == Kind.RIG:
        if not wearer.paused:
            push_rig(wearer.motion, t, sample.values)
    elif kind == Kind.MOTION:
        if not wearer.paused:
            push_motion(wearer.motion, t, value, sample.values[1], sample.values[2])
    elif kind == Kind.REPORT and 0.0 <= value <= MAX_FMS:
        add_report(wearer.forecast, value)
    elif kind == Kind.MSSQ and 0.0 <= value <= MAX_MSSQ:
        set_mssq(wearer.forecast.belief, wearer.forecast.constants, value)
    elif kind == Kind.PAUSE:
        if wearer.paused != (value != 0.0):  # an app may repeat its state in every message
            wearer.paused, wearer.resumed_s = not wearer.paused, t
            stand_still(wearer.motion, t)
            expect_jump(wearer.motion)
    elif kind == Kind.TELEPORT:
        expect_jump(wearer.motion)
    elif kind == Kind.RECENTRE:
        expect_jump(wearer.motion)
        for i in range(wearer.sensors.count):
            wearer.sensors.each[i].jump_expected = True
    else:
        wearer.corrupt += 1
