"""The forecast as a model file stores it, and as the kernels need it.

    {"assumed": {constant: value}, "weights": {inputs: {term: weight}}, "card": {...}}

`inputs` names what is present besides self-reports, such as "motion+mssq". Reports need no rows
of their own: as they fade, their terms go to those of a wearer who never gave one.
"""

import json
import math
from typing import Any

from sealegs.base.arrays import new_state
from sealegs.base.errors import ModelError
from sealegs.edge.kernels.event_schema import Evidence
from sealegs.edge.kernels.sickness.forecast import TERMS, Assumed, Coefficients
from sealegs.edge.model.file import SHIPPED

SHIPPED_FORECAST = SHIPPED / "forecast.json"
_LARGEST_NUMBER = 1e6


def shipped_forecast() -> dict[str, Any]:
    """The forecast fitted on the public ride, with its card."""
    forecast: dict[str, Any] = json.loads(SHIPPED_FORECAST.read_bytes())
    return forecast


def row_name(evidence: int) -> str:
    """Which row of weights serves these Evidence bits."""
    inputs = (Evidence.MOTION, Evidence.MSSQ, Evidence.P_SICK)
    return "+".join(bit.name.lower() for bit in inputs if evidence & bit) or "reports_only"


def coefficients_of(forecast: dict[str, Any]) -> Any:
    """A one-element array of `Coefficients`. With no row for it, `p_sick` has weight zero."""
    coefficients = new_state(Coefficients)
    try:
        for name in Assumed.__annotations__:
            coefficients["assumed"][name] = _number(forecast["assumed"], name, 1 / _LARGEST_NUMBER)
        rows = forecast["weights"]
        for evidence, weights in enumerate(coefficients["weights"][0]):
            row = rows.get(row_name(evidence)) or rows[row_name(evidence & ~Evidence.P_SICK)]
            weights[0] = _number(row, "intercept", -_LARGEST_NUMBER)
            for term in row.keys() - {"intercept"}:
                if term not in TERMS:
                    raise ValueError(f"{term} is not a term")
                weights[TERMS.index(term)] = _number(row, term, 0.0)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ModelError(
            f"The model's forecast cannot be used ({cause}). "
            "Make the model again with `sealegs export` or `sealegs train`."
        ) from error
    return coefficients


def _number(values: dict[str, Any], name: str, least: float) -> float:
    value = values[name] if isinstance(values[name], int | float) else math.nan
    if not least <= value <= _LARGEST_NUMBER:
        raise ValueError(f"{name} must be a number from {least:g} to {_LARGEST_NUMBER:g}")
    return float(value)
