"""Places an app's timestamps on the local clock."""

import math

_DRIFT = 1e-3  # more than any crystal's
_MAX_DELAY_S = 1.0  # a longer delay means that the app's clock was stopped
# A smaller delay that lasts means the same. These stay under the 0.5 s that makes poses lost.
_LASTING_DELAY_S = _LASTING_FOR_S = 0.2
_MAX_LEAD_S = 5.0
_RESET_AFTER_S = 1.0
_MAX_LOST_S = 2.0


class AppClock:
    """The fastest delivery so far shows the offset between the clocks; the rest is delay.

    Beside a tracker no message may be placed after its arrival. An app on its own is free to run
    ahead of the wall clock, and `lead_s` says by how much it has.
    """

    def __init__(self) -> None:
        self.lead_s = 0.0
        self._offset_s = math.inf
        self._last_t = self._last_arrival_s = -math.inf
        self._late_since_s = self._stray_t = math.inf
        self._seen_at_last_t: list[bytes] = []

    def place(self, t: float | None, arrival_s: float, data: bytes, may_lead: bool) -> float | None:
        """The local time of a message, or None for a duplicate or one that was overtaken."""
        if t is None:
            return arrival_s + self.lead_s
        silent_s = arrival_s - self._last_arrival_s
        if _MAX_LEAD_S <= t + self._offset_s - arrival_s < math.inf:
            # One wrong stamp must not move the clock. A second that agrees with it does.
            is_confirmed, self._stray_t = 0 < t - self._stray_t < _MAX_LEAD_S, t
            if not is_confirmed:
                return arrival_s + self.lead_s
        self._stray_t = math.inf
        if t < self._last_t:
            if silent_s < _RESET_AFTER_S or self._last_t - t < _MAX_DELAY_S:
                return None
            self._offset_s = math.inf  # the app has restarted
        if t != self._last_t or len(self._seen_at_last_t) > 16:
            self._seen_at_last_t = [data]
        elif data in self._seen_at_last_t:
            return None
        else:
            self._seen_at_last_t.append(data)
        self._last_t, self._last_arrival_s = t, arrival_s

        early_s = self._offset_s - (arrival_s - t)
        if early_s >= -_LASTING_DELAY_S:
            self._late_since_s = math.inf
        elif arrival_s < self._late_since_s:
            self._late_since_s = arrival_s
        has_slipped = arrival_s - self._late_since_s > _LASTING_FOR_S
        if -_MAX_DELAY_S < early_s < _MAX_LEAD_S and not has_slipped:
            correction_s = early_s if early_s > -_DRIFT * silent_s else -_DRIFT * silent_s
            self._offset_s -= correction_s
            if may_lead:  # move the ticks instead, which keeps the app's own spacing exactly
                self.lead_s += correction_s
        else:
            self._offset_s = arrival_s - t
        return t + self._offset_s + self.lead_s

    def distance_s(self, t: float | None, arrival_s: float) -> float:
        """How far `t` is from what this clock reads now, or from where it stopped."""
        if t is None:
            return math.inf
        since_stop_s = t - self._last_t if t >= self._last_t else math.inf
        return min(abs(t + self._offset_s - arrival_s), since_stop_s)

    def has_stopped_just_before(self, t: float | None) -> bool:
        return t is not None and 0 < t - self._last_t < _MAX_LOST_S

    def save(self, now_s: float) -> list[float]:
        return [self._last_t, self._offset_s - now_s]

    def restore(self, saved: list[float], saved_s: float) -> None:
        """`saved_s` is when `save` was called, on this run's clock."""
        self._last_t, self._offset_s = float(saved[0]), saved[1] + saved_s
