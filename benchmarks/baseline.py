"""The same job as a competent engineer would do it with NumPy and a stock model runtime.

Bytes are only appended until an update is due. Then the whole batch is decoded, resampled and
z-scored with vectorised NumPy. It handles a Flock's phasing bit and angle wrap, and none of the
other faults; it has no forecast, alerts or status. All of that favours it.
"""

from collections.abc import Callable
from typing import Any

import msgpack
import numpy as np

from benchmarks.numpy_filters import NumpyLightFilter

RATE_HZ, WINDOW_ROWS, TRIAL_S = 60, 1200, 8
_MEAN = np.full(WINDOW_ROWS, 1 / WINDOW_ROWS, np.float32)


class BaselinePipeline:
    def __init__(
        self, predict: Callable[[Any], float], sensors: int, scale_in: float, update_hz: float
    ) -> None:
        self.consumed_bytes = 0
        self._predict, self._sensors, self._period_s = predict, sensors, 1 / update_hz
        self._offsets = np.arange((12 + (sensors > 1)) * sensors)
        self._units = np.tile([scale_in * 0.0254 / 32768] * 3 + [180 / 32768] * 3, sensors)
        self._is_angle = np.tile([0.0] * 3 + [1.0] * 3, sensors)
        self._rows_per_update = round(RATE_HZ / update_hz)
        self._shares = np.arange(1, self._rows_per_update + 1) / self._rows_per_update
        self._buffer = bytearray()
        self._window = np.zeros((WINDOW_ROWS, 6 * sensors), np.float32)
        self._last: Any = None
        self._due_s: float | None = None
        self._rows = 0
        self._filter = NumpyLightFilter()
        self._pack = msgpack.Packer(use_single_float=True).pack

    def feed(self, data: bytes, arrival_s: float) -> list[bytes]:
        self._buffer += data
        if self._due_s is None:
            self._due_s = arrival_s + self._period_s - 1e-6
        if arrival_s < self._due_s:
            return []
        self._due_s += self._period_s
        return self._update() if self._resample(self._decode()) else []

    def _decode(self) -> Any:
        """(instants, channels) in metres and degrees."""
        raw, size = np.frombuffer(bytes(self._buffer), np.uint8), len(self._offsets)
        starts = np.flatnonzero(raw[: max(len(raw) - size + 1, 0)] & 0x80)
        if self._sensors > 1:
            starts = starts[raw[starts + 12] == 1]
        used = int(starts[-1]) + size if len(starts) else 0
        del self._buffer[:used]
        self.consumed_bytes += used
        records = raw[starts[:, None] + self._offsets].reshape(len(starts), self._sensors, -1)
        pairs = np.ascontiguousarray(records[..., :12]).view("<u2")
        words = ((pairs & 0x7F) << 2 | (pairs & 0x7F00) << 1).view(np.int16)
        return words.reshape(len(starts), 6 * self._sensors) * self._units

    def _resample(self, frames: Any) -> bool:
        if not len(frames):
            return False
        frames = np.concatenate([frames[:1] if self._last is None else self._last, frames])
        turns = np.rint((frames[1:] - frames[:-1]) * (self._is_angle / 360))
        frames[1:] -= 360 * turns.cumsum(axis=0)
        self._last = frames[-1:]
        position = self._shares * (len(frames) - 1.000001)
        before = position.astype(np.intp)
        rows = frames[before] + (position - before)[:, None] * (frames[before + 1] - frames[before])
        window, count = self._window, len(rows)
        window[:-count] = window[count:]
        window[-count:] = rows
        self._rows += count
        return self._rows >= WINDOW_ROWS

    def _update(self) -> list[bytes]:
        window = self._window
        # Matrix products: several times faster than mean() and std() down a long, narrow array.
        centred = window - _MEAN @ window
        centred *= 1 / np.maximum(np.sqrt(_MEAN @ (centred * centred)), 1e-4)
        return self._events(float(self._predict(centred)), window)

    def _events(self, p_sick: float, window: Any) -> list[bytes]:
        t = self._rows / RATE_HZ
        events = [self._pack(["estimate", 0, t, p_sick, self.consumed_bytes])]
        if self._rows % (TRIAL_S * RATE_HZ) == 0:
            steps = np.diff(window[-TRIAL_S * RATE_HZ :: 6, :2], axis=0)
            action, outcome = int(np.hypot(*steps.T).sum() / TRIAL_S > 0.1), int(p_sick > 0.5)
            curiosity = map(float, self._filter.observe(action, outcome))
            events.append(self._pack(["trial", 0, t, action, outcome, *curiosity]))
        return events
