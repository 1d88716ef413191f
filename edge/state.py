"""Writes a model and settings into a fresh kernel state, for Python and for the native build."""

import math
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from sealegs.base.arrays import Floats, layout, new_state
from sealegs.base.constants import TICKS_PER_S
from sealegs.base.conventions import ANGLES, AXES, METRES_PER_UNIT
from sealegs.base.jit import loaded
from sealegs.edge.kernels.curiosity.recu import Agent
from sealegs.edge.kernels.curiosity.trials import OutcomeSource
from sealegs.edge.kernels.engine import RING_SLACK_S, Need
from sealegs.edge.kernels.entry import NEED_MASK, start, work
from sealegs.edge.kernels.signal.resample import AngleForm
from sealegs.edge.kernels.wearer import Wearer
from sealegs.edge.model.features import Features
from sealegs.edge.model.file import Model
from sealegs.edge.model.forecast import constants_of
from sealegs.edge.settings import CONTENTS, Settings
from sealegs.firmware_io.samples import Samples, pose_kind

# What outlasts a restart besides the profile. None of it is a pose or a setting.
_LASTING = (
    "paused",
    *(f"alerts.{name}" for name in ("level", "strength")),
    *(f"forecast.{name}" for name in ("has_motion", "has_profile", "quiet_s", "ask_gap_s")),
    *(f"trials.{name}" for name in ("actions_seen", "outcomes_seen")),
    *(f"trials.decoder.{name}" for name in ("particles", "weights", "random_state")),
    *(f"trials.decoder.agent.{name}" for name in layout(Agent).names or () if name != "reward"),
)


def signal_state(features: Features, network_ticks: int) -> tuple[Any, Floats]:
    """A `Wearer` set up for the signal path alone, and its ring (channels, capacity)."""
    state = new_state(Wearer)
    wearer = state[0]
    wearer["network_ticks"] = wearer["estimate_ticks"] = network_ticks
    wearer["clock"]["stream_start"] = math.nan
    wearer["head_index"], wearer["hold_t"] = -1, math.inf
    _set_sensors(wearer["sensors"], features)
    _set_window(wearer["window"], features)
    capacity = features.window_rows + math.ceil(RING_SLACK_S * features.rate_hz)
    return state, np.zeros((len(features.channels), capacity))


def pipeline_state(model: Model, settings: Settings) -> tuple[Any, Floats]:
    """The same with everything but the tensors' quantisation. `start_wearer` comes next."""
    features = model.features
    estimate_ticks = round(TICKS_PER_S / settings.update_hz)
    # A stream network has to see every second, however rarely it is asked for its answer.
    state, ring = signal_state(
        features, min(estimate_ticks, TICKS_PER_S) if features.is_stream else estimate_ticks
    )
    wearer = state[0]
    wearer["estimate_ticks"] = estimate_ticks
    wearer["slope"], wearer["intercept"] = model.slope, model.intercept
    wearer["has_skill"] = model.has_skill
    if "head" in features.sensors and features.needs_position:
        wearer["head_index"] = features.sensors.index("head")
    state["forecast"]["constants"] = constants_of(model.forecast)
    wearer["forecast"]["assumed_provocation"] = CONTENTS[settings.content]
    for name in ("caution", "warning", "hysteresis"):
        wearer["thresholds"][name] = getattr(settings, name)
    wearer["trials"]["risk_threshold"] = settings.caution
    wearer["trials"]["outcome_source"] = OutcomeSource[settings.outcome.upper()]
    for name in (
        "speed_threshold_mps",
        "head_speed_threshold_mps",
        "msdv_threshold",
        "epsilon",
        "p0",
        "seed",
    ):
        wearer["trials"][name] = getattr(settings, name)
    return state, ring


def lasting_fields(state: Any) -> dict[str, bytes]:
    return {name: reduce(getitem, name.split("."), state).tobytes() for name in _LASTING}


def set_lasting_fields(state: Any, saved: dict[str, bytes]) -> None:
    for name in _LASTING:
        field = reduce(getitem, name.split("."), state)
        field[:] = np.frombuffer(saved[name], field.dtype).reshape(field.shape)


def _units_per_radian(features: Features) -> float:
    return math.degrees(1) if features.angle_unit == "deg" else 1.0


def _set_sensors(sensors: Any, features: Features) -> None:
    axes, grid = AXES[features.axes], sensors["grid"]
    grid["rate_hz"] = features.rate_hz
    grid["angle_form"] = AngleForm[features.angles.upper()]
    grid["full_turn"] = math.tau * _units_per_radian(features)
    grid["keeps_jumps"] = features.scaling == "fixed" or features.angles in ("wrapped", "positive")
    gains = axes.channel_gains(
        1 / METRES_PER_UNIT[features.length_unit], _units_per_radian(features)
    )
    channel_of = {name: index for index, name in enumerate(features.channels)}
    sensors["count"] = len(features.sensors)
    for sensor, role in zip(sensors["each"], features.sensors, strict=False):
        sensor["kind"], sensor["gain"] = pose_kind(role), gains
        sensor["channel"] = [channel_of.get(f"{role}_{part}", -1) for part in axes.channel_names]


def _set_window(window: Any, features: Features) -> None:
    count = len(features.channels)
    window["rows"], window["is_stream"] = features.window_rows, features.is_stream
    length_floor = features.floor_m / METRES_PER_UNIT[features.length_unit]
    angle_floor = math.radians(features.floor_deg) * _units_per_radian(features)
    window["floor"][:count] = [
        angle_floor if name.endswith(ANGLES) else length_floor for name in features.channels
    ]
    if features.scaling == "fixed":
        window["is_fixed"] = True
        window["mean"][:count], window["sd"][:count] = features.mean, features.sd


def engine_stops(state: Any, ring: Floats, samples: Samples) -> Iterator[int]:
    """Start a wearer and run `samples` through the engine, for training. Events are discarded.

    Yields each `Need` that stops the engine, so that the caller can read or change the state.
    """
    start(state, math.nan)
    advance: Any = loaded(work)
    return iter(lambda: advance(state, ring, samples) & NEED_MASK, Need.NOTHING.value)
