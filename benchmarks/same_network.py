"""The baseline, given Sealegs's own `stream` file, so that only the runtimes differ.

It keeps running sums for the z-score, caches the network's steps as Sealegs does, and writes
straight into LiteRT's tensors. Like the baseline, it handles no faults and has no forecast.
"""

from typing import Any

import numpy as np

from benchmarks.baseline import RATE_HZ, TRIAL_S, WINDOW_ROWS, BaselinePipeline
from sealegs.base.constants import STREAM_STEPS, STREAM_Z_LIMIT
from sealegs.edge.model.file import Model
from sealegs.edge.model.interpreter import open_interpreter
from sealegs.edge.model.record import signal_record

_CHANGE_ROWS, _MAX_DECADES = 6, 3.5
_HELD_ROWS = 8 * WINDOW_ROWS  # the window slides along these, and is seldom copied back
# OpenXR's x, y, z, yaw, pitch and roll are these of a Flock's channels, times these signs.
_FLOCK_ORDER, _FLOCK_SIGNS = (1, 2, 0, 3, 4, 5), (1, -1, -1, -1, 1, -1)


class SameNetworkPipeline(BaselinePipeline):
    def __init__(self, model: Model, scale_in: float, update_hz: float) -> None:
        sensors = len(model.features.sensors)
        super().__init__(float, sensors, scale_in, update_hz)
        channels, record = 6 * sensors, signal_record(model.features)[0]
        self._units = np.where(self._is_angle, np.radians(self._units), self._units)
        self._to_model = np.zeros((channels, channels))
        for number, own in enumerate(record["channels"][:sensors]):
            self._to_model[np.add(_FLOCK_ORDER, 6 * number), own] = record["gains"] * _FLOCK_SIGNS
        self._floor = record["floor"][:channels]
        self._held, self._end = np.zeros((_HELD_ROWS, channels)), WINDOW_ROWS
        self._level, self._sum, self._squares = np.zeros((3, channels))
        self._decades = np.empty((2, channels))
        self._spreads: dict[int, Any] = {}
        self._interpreter = interpreter = open_interpreter(model.flatbuffer)
        details = [*interpreter.get_input_details(), *interpreter.get_output_details()]
        self._tensors = {d["name"]: interpreter.tensor(d["index"]) for d in details}
        self._scales = {d["name"]: d["quantization"] for d in details}
        width = self._tensors["step"]().size
        self._steps = np.zeros((round(update_hz), (STREAM_STEPS - 1) * width), np.int8)

    def _resample(self, frames: Any) -> bool:
        if not len(frames):
            return False
        frames = np.concatenate([frames[:1] if self._last is None else self._last, frames])
        self._last, steps = frames[-1:], frames[1:] - frames[:-1]
        steps -= np.rint(steps * (self._is_angle / (2 * np.pi))) * (2 * np.pi)
        # Turns about the sensor's own axes, from the changes of its angles.
        middle = frames[:-1] + 0.5 * steps
        pitch, roll = middle[:, 4::6], middle[:, 5::6]
        sin_roll, cos_roll = np.sin(roll), np.cos(roll)
        yawed, pitched = steps[:, 3::6] * np.cos(pitch), steps[:, 4::6]
        steps[:, 5::6] -= steps[:, 3::6] * np.sin(pitch)
        steps[:, 3::6], steps[:, 4::6] = (
            yawed * cos_roll - pitched * sin_roll,
            pitched * cos_roll + yawed * sin_roll,
        )
        rows = self._spread(len(steps)) @ steps @ self._to_model + self._level
        self._level = rows[-1]
        if self._end + len(rows) > _HELD_ROWS:
            self._held[:WINDOW_ROWS] = self._held[self._end - WINDOW_ROWS : self._end]
            self._end = WINDOW_ROWS
        old = self._held[self._end - WINDOW_ROWS :][: len(rows)]
        self._held[self._end :][: len(rows)] = rows
        gained = rows - old
        self._sum += gained.sum(axis=0)
        self._squares += np.einsum("ij,ij->j", gained, rows + old)
        self._end += len(rows)
        self._rows += len(rows)
        return True

    def _spread(self, count: int) -> Any:
        """The matrix that sums `count` steps and interpolates them on the grid, in one product."""
        if count not in self._spreads:
            self._spreads[count] = np.clip(self._shares[:, None] * count - np.arange(count), 0, 1)
        return self._spreads[count]

    def _update(self) -> list[bytes]:
        count, second = min(self._rows, WINDOW_ROWS), self._held[self._end - RATE_HZ : self._end]
        mean = self._sum / count
        sd = np.sqrt(np.maximum(self._squares / count - mean * mean, self._floor**2))
        self._put("second", (second - mean) / sd, -STREAM_Z_LIMIT, STREAM_Z_LIMIT)
        change = second[_CHANGE_ROWS:] - second[:-_CHANGE_ROWS]
        self._decades[0] = sd
        self._decades[1] = np.sqrt(np.einsum("ij,ij->j", change, change) * (25 / len(change)))
        self._put("amplitude", np.log10(self._decades / self._floor + 1e-9), 0, _MAX_DECADES)
        history = self._steps[self._rows // self._rows_per_update % len(self._steps)]
        self._tensors["history"]().ravel()[:] = history
        self._interpreter.invoke()
        step = self._tensors["step"]().ravel()
        history[: -len(step)], history[-len(step) :] = history[len(step) :], step
        if self._rows < WINDOW_ROWS:
            return []
        scale, zero = self._scales["probability"]
        p_sick = (self._tensors["probability"]().item() - zero) * scale
        return self._events(p_sick, self._held[self._end - TRIAL_S * RATE_HZ : self._end])

    def _put(self, name: str, values: Any, lowest: float, highest: float) -> None:
        scale, zero = self._scales[name]
        values *= 1 / scale
        values += zero
        np.maximum(values, max(lowest / scale + zero, -128), out=values)
        np.minimum(values, min(highest / scale + zero, 127), out=values)
        self._tensors[name]().ravel()[:] = np.rint(values, out=values).ravel()
