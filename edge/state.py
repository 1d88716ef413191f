"""A wearer's state in Python: starting it, and what of it outlasts a restart."""

import math
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from sealegs.base.arrays import Floats, layout, new_state
from sealegs.base.jit import loaded
from sealegs.edge.kernels.curiosity.recu import Agent
from sealegs.edge.kernels.engine import Need
from sealegs.edge.kernels.entry import NEED_MASK, start, work
from sealegs.edge.kernels.setup import SettingsRecord
from sealegs.edge.kernels.wearer import Wearer
from sealegs.edge.settings import WORDS, Settings
from sealegs.firmware_io.samples import Samples

# What outlasts a restart besides the profile. None of it is a pose or a setting.
_LASTING = (
    "paused",
    *(f"alerts.{name}" for name in ("level", "strength")),
    *(f"forecast.{name}" for name in ("has_motion", "has_profile", "quiet_s", "ask_gap_s")),
    *(f"trials.{name}" for name in ("actions_seen", "outcomes_seen")),
    *(f"trials.decoder.{name}" for name in ("particles", "weights", "random_state")),
    *(f"trials.decoder.agent.{name}" for name in layout(Agent).names or () if name != "reward"),
)


def settings_record(settings: Settings) -> Any:
    record = new_state(SettingsRecord)
    for name in SettingsRecord.__annotations__:
        value = getattr(settings, name)
        record[name] = WORDS[name].index(value) if name in WORDS else value
    return record


def start_state(model: Any, settings: Any, mssq: float | None = None) -> tuple[Any, Floats]:
    """A `Wearer` and its ring, from a `ModelRecord` and a `SettingsRecord`."""
    state = new_state(Wearer)
    start(state, model, settings, math.nan if mssq is None else float(mssq))
    return state, np.zeros(model["ring_shape"][0])


def lasting_fields(state: Any) -> dict[str, bytes]:
    return {name: reduce(getitem, name.split("."), state).tobytes() for name in _LASTING}


def set_lasting_fields(state: Any, saved: dict[str, bytes]) -> None:
    for name in _LASTING:
        field = reduce(getitem, name.split("."), state)
        field[:] = np.frombuffer(saved[name], field.dtype).reshape(field.shape)


def engine_stops(state: Any, ring: Floats, samples: Samples) -> Iterator[int]:
    """Run `samples` through the engine, for training. Events are discarded.

    Yields each `Need` that stops the engine, so that the caller can read or change the state.
    """
    advance: Any = loaded(work)
    return iter(lambda: advance(state, ring, samples) & NEED_MASK, Need.NOTHING.value)
