"""The windows that an export is calibrated on, and the separate ones that it is checked on."""

import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.conventions import ANGLES
from sealegs.base.errors import DataError
from sealegs.edge.model.features import Features
from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.model_export.data.datasets import LabelledRecording, load_dataset
from sealegs.model_export.data.examples import spread
from sealegs.model_export.data.network_inputs import InputArray, windows
from sealegs.model_export.data.options import DataOptions

MIN_WINDOWS = 12
_MAX_ROWS = 1_500_000  # kept in memory: 1,250 windows of 20 s at 60 Hz
_OVERLAP = 4  # windows that a moment of a recording falls in


class Split(NamedTuple):
    calibration: InputArray
    check: InputArray
    calibration_labels: Floats  # NaN where a window has none
    check_labels: Floats
    held_out: str

    @property
    def labels(self) -> Floats | None:
        """Of `check`, if every window has one."""
        return None if np.isnan(self.check_labels).any() else self.check_labels

    def whole(self) -> tuple[InputArray, Floats]:
        parts = [(self.calibration, self.calibration_labels), (self.check, self.check_labels)]
        return _joined(parts)


def split_windows(path: Path, features: Features, options: ReadOptions) -> Split:
    if path.is_dir():
        return _from_dataset(path, features, options)
    inputs = read_array(path, features.window_rows, len(features.channels))
    _require_as_stated(inputs, features, path)
    return split_array(inputs, path)


def split_array(inputs: InputArray, path: Path) -> Split:
    return _by_time(inputs, np.full(len(inputs), np.nan), path)


def is_z_scored(inputs: InputArray) -> bool:
    mean, sd = inputs.mean(axis=1, dtype=float), inputs.std(axis=1, dtype=float)
    # A channel that barely moves has a smaller sd, where the z-score adds an epsilon.
    return bool(((np.abs(mean) < 0.01) & (sd < 1.05)).mean() > 0.95 and np.median(sd) > 0.5)


def _from_dataset(folder: Path, features: Features, read: ReadOptions) -> Split:
    options = DataOptions(
        sensors=features.sensors, orientation_only=not features.needs_position, read=read
    )
    entries = load_dataset(folder, options, needs_labels=False).entries
    by_person: dict[object, list[tuple[InputArray, Floats]]] = defaultdict(list)
    for entry in entries:
        if entry.recording.contents.sensors:
            cut = _cut(entry, features, max(_most_windows(features.window_rows) // len(entries), 1))
            by_person[entry.participant or entry.path] += [cut] if len(cut[0]) else []
    people = [_joined(cuts) for cuts in by_person.values() if cuts]
    _require_enough(sum(len(inputs) for inputs, _ in people), folder)
    if len(people) < 3:
        return _by_time(*_joined(people), folder)
    calibration, seen = _joined(people[0::3] + people[2::3])
    check, labels = _joined(people[1::3])
    return Split(calibration, check, seen, labels, f"{len(people[1::3])} of {len(people)} people")


def _cut(entry: LabelledRecording, features: Features, most: int) -> tuple[InputArray, Floats]:
    t, inputs = windows(entry.samples(), features, features.window_s / _OVERLAP)
    kept = spread(len(t), most)
    return inputs[kept], entry.label.at(t[kept]) if entry.label else np.full(len(kept), np.nan)


def _joined(cuts: list[tuple[InputArray, Floats]]) -> tuple[InputArray, Floats]:
    inputs, labels = zip(*cuts, strict=True)
    return np.concatenate(inputs), np.concatenate(labels)


def _by_time(inputs: InputArray, labels: Floats, path: Path) -> Split:
    """Hold out the middle, since the ends differ most. Neighbours may overlap it, so skip them."""
    _require_enough(len(inputs), path)
    third = len(inputs) // 3
    gap = max(_OVERLAP - 1, third // 10)
    ends, middle = np.r_[: third - gap, gap - third : 0], slice(third, -third)
    return Split(inputs[ends], inputs[middle], labels[ends], labels[middle], "the middle third")


def _most_windows(window_rows: int) -> int:
    return min(_MAX_ROWS // window_rows, 3000)


def _require_enough(count: int, path: Path) -> None:
    if count < MIN_WINDOWS:
        raise DataError(
            f"{path} gives {count} windows, too few to calibrate on some and check on others. "
            f"Give at least {MIN_WINDOWS}, and better a few hundred."
        )


def read_array(path: Path, rows: int | None, channels: int) -> InputArray:
    """`rows` is None for a model that takes any length."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # which never unpickles
    except (ValueError, SyntaxError, OverflowError) as error:
        raise DataError(
            f"{path} is not a whole .npy file of numbers. "
            "Give a folder of recordings, or model inputs saved with numpy.save."
        ) from error
    fits = array.ndim == 3 and array.shape[1:] == (rows or max(array.shape[1], 1), channels)
    if not fits or array.dtype.kind not in "fiu":
        raise DataError(
            f"{path} holds {array.dtype} of shape {array.shape}. "
            f"The model takes numbers of shape (windows, {rows or 'rows'}, {channels})."
        )
    _require_enough(len(array), path)
    inputs = array[spread(len(array), _most_windows(array.shape[1]))]
    if not (np.abs(inputs.astype(float)) < 1e12).all():
        raise DataError(f"{path} holds NaN, infinite or huge values. Remove those windows.")
    return np.asarray(inputs, np.float32)


def _require_as_stated(inputs: InputArray, features: Features, path: Path) -> None:
    """Real inputs can show that the runtime was told to feed the model something else."""
    if (found := is_z_scored(inputs)) != (features.scaling == "window"):
        raise DataError(
            f"The windows in {path} are {'' if found else 'not '}z-scored one by one. "
            "Save exactly what the model takes, or correct --input-scaling."
        )
    if features.scaling == "window" or features.angles == "continuous":
        return
    half_turn = 180 if features.angle_unit == "deg" else math.pi
    middle = half_turn if features.angles == "positive" else 0
    for i, channel in enumerate(features.channels):
        values = inputs[..., i] * features.sd[i] + features.mean[i]
        if channel.endswith(ANGLES) and np.abs(values - middle).max() > 1.01 * half_turn:
            raise DataError(
                f"{channel} in {path} runs from {values.min():.4g} to {values.max():.4g}, so it is "
                f"not {features.angles} {features.angle_unit}. Correct the --input options."
            )
