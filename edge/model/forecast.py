"""The forecast as a model file stores it, `{"fitted": {constant: value}, "card": {...}}`."""

from numbers import Real
from typing import Any

from sealegs.base.arrays import new_state
from sealegs.base.errors import ModelError
from sealegs.edge.kernels.sickness.belief import Constants

# The range that each of `Constants` may take.
RANGES = {
    "gain": (0.5, 40.0),
    "gain_sd": (0.5, 20.0),
    "mssq_weight": (0.01, 1.0),
    "swing_sd": (0.1, 5.0),
    "swing_s": (5.0, 300.0),
}


def constants_of(forecast: dict[str, Any]) -> Any:
    """A one-element array of `Constants`."""
    constants = new_state(Constants)
    fitted = forecast.get("fitted") if isinstance(forecast, dict) else None
    for name, (low, high) in RANGES.items():
        value = fitted.get(name) if isinstance(fitted, dict) else None
        if not (isinstance(value, Real) and low <= float(value) <= high):
            raise ModelError(
                f"The model's forecast cannot be used: {name} must be from {low:g} to {high:g}. "
                "Make the model again with `sealegs export` or `sealegs train`."
            )
        constants[name] = value
    return constants
