"""The checks of `Settings`, for settings that an app gives to the library."""

from dataclasses import fields

import numpy as np

from sealegs.base.jit import kernel
from sealegs.edge.kernels.setup import SettingsRecord
from sealegs.edge.settings import WORDS, Settings
from sealegs.model_export.native.pointers import array_in


def _spans() -> list[tuple[float, float, float]]:
    """A field's place in the record, and the ends of a span of values that it may take."""
    rules, spans = {setting.name: setting.metadata for setting in fields(Settings)}, []
    for place, name in enumerate(SettingsRecord.__annotations__):
        choices = range(len(WORDS[name])) if name in WORDS else rules[name].get("choices", ())
        ends = [(choice, choice) for choice in choices] or [rules[name]["range"]]
        spans += [(float(place), low, high) for low, high in ends]
    return spans


_SPANS, _COUNT = np.array(_spans()), len(SettingsRecord.__annotations__)


@kernel
def are_in_range(settings: SettingsRecord) -> bool:
    values, fitting = array_in(settings, 0, (_COUNT,), np.float64), 0
    for i in range(len(_SPANS)):
        fitting += _SPANS[i, 1] <= values[int(_SPANS[i, 0])] <= _SPANS[i, 2]
    return fitting == _COUNT and settings.hysteresis < settings.caution < settings.warning
