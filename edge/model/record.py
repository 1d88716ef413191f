"""A model as the `ModelRecord` that starts the engine."""

import math
from typing import Any

from sealegs.base.arrays import new_state
from sealegs.base.conventions import ANGLES, AXES, METRES_PER_UNIT
from sealegs.edge.kernels.engine import RING_SLACK_S
from sealegs.edge.kernels.setup import ModelRecord
from sealegs.edge.kernels.signal.resample import AngleForm
from sealegs.edge.model.features import Features
from sealegs.edge.model.file import Model
from sealegs.edge.model.forecast import constants_of
from sealegs.edge.model.interpreter import Tensors
from sealegs.firmware_io.samples import pose_kind


def signal_record(features: Features) -> Any:
    """Only what makes the network's inputs, and those as floats."""
    record = new_state(ModelRecord)
    _set_sensors(record[0], features)
    _set_window(record[0], features)
    return record


def model_record(model: Model, tensors: Tensors | None) -> Any:
    """Without `tensors`, the engine takes no poses for the network and never asks to run it."""
    features, record = model.features, signal_record(model.features)
    record["slope"], record["intercept"] = model.slope, model.intercept
    record["has_skill"], record["forecast"] = model.has_skill, constants_of(model.forecast)
    if tensors is None:
        record["sensor_count"] = 0
        return record
    if "head" in features.sensors and features.needs_position:
        record["head_index"] = features.sensors.index("head")
    for name, tensor in tensors.quantised.items():
        scale, zero = tensor["quantization"]
        record[name] = (1 / scale, zero, True) if scale else (1, 0, False)
    return record


def _units_per_radian(features: Features) -> float:
    return math.degrees(1) if features.angle_unit == "deg" else 1.0


def _set_sensors(record: Any, features: Features) -> None:
    axes, grid = AXES[features.axes], record["grid"]
    grid["rate_hz"] = features.rate_hz
    grid["angle_form"] = AngleForm[features.angles.upper()]
    grid["full_turn"] = math.tau * _units_per_radian(features)
    grid["keeps_jumps"] = features.scaling == "fixed" or features.angles in ("wrapped", "positive")
    record["gains"] = axes.channel_gains(
        1 / METRES_PER_UNIT[features.length_unit], _units_per_radian(features)
    )
    channel_of = {name: index for index, name in enumerate(features.channels)}
    record["sensor_count"], record["head_index"] = len(features.sensors), -1
    for i, role in enumerate(features.sensors):
        record["kinds"][i] = pose_kind(role)
        record["channels"][i] = [channel_of.get(f"{role}_{n}", -1) for n in axes.channel_names]


def _set_window(record: Any, features: Features) -> None:
    count = len(features.channels)
    record["window_rows"], record["is_stream"] = features.window_rows, features.is_stream
    record["ring_shape"] = count, features.window_rows + math.ceil(RING_SLACK_S * features.rate_hz)
    length_floor = features.floor_m / METRES_PER_UNIT[features.length_unit]
    angle_floor = math.radians(features.floor_deg) * _units_per_radian(features)
    record["floor"][:count] = [
        angle_floor if name.endswith(ANGLES) else length_floor for name in features.channels
    ]
    if features.scaling == "fixed":
        record["is_fixed"] = True
        record["mean"][:count], record["sd"][:count] = features.mean, features.sd
