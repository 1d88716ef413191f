"""Mends a logger's clock. Each step streams blocks of rows that open with these columns."""

from collections.abc import Iterable, Iterator

import numpy as np

from sealegs.base.arrays import Floats

TIME, DEVICE, RESTART = range(3)

_DAY_S, _HOUR_S = 86_400.0, 3600.0
_RESTART_S = 2.0  # a clock that goes back less has only been corrected
_UNSET_S, _SET_S = 1e8, 9e8  # a calendar clock before and after it is set
_ANCHOR_S = 0.1  # a coarse or bursty clock is believed this often
_GAP_S = 0.5
_MAX_HELD_ROWS = 20_000


def steadied(
    blocks: Iterable[Floats], step_s: float, slack_s: float, wraps: bool
) -> Iterator[Floats]:
    """Blank a single wrong time, and carry on where the clock wraps, is set, or restarts.

    Only a time of day `wraps`. Rows may be out of order by `slack_s`.
    Each row is held back until the next confirms its time.
    """
    last, offset_s, held = np.nan, 0.0, None
    blocks = iter(blocks)
    while (block := next(blocks, None)) is not None or held is not None:
        rows = np.concatenate([part.T for part in (held, block) if part is not None], axis=1).T
        timed = np.flatnonzero(np.isfinite(rows[:, 0]))
        t = rows[timed, 0]
        before, after = np.append(last, t)[:-1], np.append(t, np.nan)[1:]
        is_wild = (before <= after + slack_s) & ((t > after + slack_s) | (t < before - slack_s))
        rows[timed[is_wild], 0] = np.nan
        rows, held = (rows, None) if block is None else (rows[:-1], rows[-1:])
        timed = np.flatnonzero(np.isfinite(rows[:, 0]))
        if len(timed):
            steps = np.diff(rows[timed, 0], prepend=last)
            t, last = rows[timed, 0], rows[timed[-1], 0]
            is_break = (steps < -slack_s) | (steps > _DAY_S)
            shifts = np.where(is_break, step_s - steps, 0.0)
            if is_break.any():
                rows[timed, RESTART] = (
                    is_break & (abs(steps) > _RESTART_S) & ~((t > _SET_S) & (t - steps < _UNSET_S))
                )
                for period_s in (_HOUR_S, _DAY_S) if wraps else ():
                    has_wrapped = (steps + period_s > 0) & (steps + period_s < 60) & (t < 60)
                    shifts[has_wrapped], rows[timed[has_wrapped], RESTART] = period_s, 0
            offsets_s = offset_s + np.cumsum(shifts)
            rows[timed, 0] += offsets_s
            offset_s = offsets_s[-1]
        yield rows


def looks_packed(t: Floats) -> bool:
    """Whether the seconds may really be hhmmss: they pass a hundred, and skip from 59 to it."""
    steps = np.diff(t)
    crossings = np.diff(t // 100) != 0
    if not crossings.any() or np.mean(t % 100 >= 60) > 0.01 or t.max() >= 240_000:
        return False
    usual_s = np.median(steps[steps > 0]) if (steps > 0).any() else 0.0
    if usual_s > 20:  # so sparse that only their size can show it
        return bool(t.min() >= 10_000 and (t % 10_000 < 6000).all())
    return bool((np.diff(unpacked(t))[crossings] % _DAY_S < 10 * usual_s + 2).any())


def unpacked(hhmmss: Floats) -> Floats:
    minutes = np.floor(hhmmss / 100 + 1e-9)
    return np.asarray(hhmmss - 40 * minutes - 2400 * np.floor(minutes / 100))


def is_coarse(t: Floats, step_s: float) -> bool:
    """Whether one sensor's times repeat or bunch up too often to be used as they are."""
    return len(t) > 10 and bool(np.mean(abs(np.diff(t)) <= step_s / 10) > 0.02)


def spread(blocks: Iterable[Floats], step_s: float) -> Iterator[Floats]:
    """Space rows evenly between the times at which the clock has moved on. Gaps stay gaps."""
    held = None
    for block in blocks:
        rows = block if held is None else np.concatenate([held, block])
        timed = np.flatnonzero(np.isfinite(rows[:, 0]))
        anchors = _anchors(rows[timed, 0])
        end = timed[anchors[-1]] if len(timed) else len(rows)
        if len(rows) - end > _MAX_HELD_ROWS:  # the clock has stopped
            end = len(rows)
        held = rows[end:].copy()
        yield _spaced(rows, step_s)[:end]
    if held is not None:
        yield _spaced(held, step_s)


def _anchors(t: Floats) -> np.ndarray:
    return np.flatnonzero(np.diff(np.floor(t / _ANCHOR_S), prepend=-np.inf))


def _spaced(rows: Floats, step_s: float) -> Floats:
    timed = np.flatnonzero(np.isfinite(rows[:, 0]))
    t = rows[timed, 0]
    anchors = _anchors(t)
    counts = np.diff(anchors, append=len(t))
    spans = np.diff(t[anchors], append=np.inf)
    is_gap = (spans > 2 * counts * step_s + _GAP_S) | (spans < 0)
    steps = np.where(is_gap, step_s, spans / counts)
    places = np.arange(len(t)) - np.repeat(anchors, counts)
    rows[timed, 0] = np.repeat(t[anchors], counts) + places * np.repeat(steps, counts)
    return rows
