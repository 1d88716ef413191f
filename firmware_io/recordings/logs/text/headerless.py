"""Tables that do not name their columns: the C-RNN paper's three receivers, and TUM's layout."""

from collections.abc import Sequence

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import NotARecording
from sealegs.firmware_io.delimited.dialect import Dialect

RECEIVERS = 3
_RECEIVER = ["x", "y", "z", "azimuth", "elevation", "roll"]


def guess_names(sample: Sequence[Sequence[str]], dialect: Dialect, is_named: bool) -> list[str]:
    """Column names for a table that has no header and fits a known layout."""
    values = np.array([[dialect.number(cell) for cell in row] for row in sample])
    names = [] if is_named or len(values) < 2 * RECEIVERS else _layout(values)
    if not names:
        raise NotARecording(
            "no column is named as a position, rotation, speed or report. "
            "If it is a recording, name its columns, such as --columns t,x,y,z,qx,qy,qz,qw."
        )
    return names


def cycle_length(values: Floats) -> int:
    """How many sensors take turns in rows of numbers: each row is most like that many back."""
    lags = range(1, min(5, len(values)))
    changes = [np.median(np.nansum(abs(values[lag:] - values[:-lag]), axis=1)) for lag in lags]
    return next((lag for lag in lags if changes[lag - 1] < changes[0] / 3), 1)


def _layout(values: Floats) -> list[str]:
    width = values.shape[1]
    if width == 8 and np.median(abs(np.linalg.norm(values[:, 4:], axis=1) - 1)) < 0.01:
        return [_lead(values[:, 0]), "x", "y", "z", "q0", "q1", "q2", "q3"]
    if width in (18, 19, 20):
        poses = _RECEIVER * RECEIVERS
    elif width in (21, 22, 23):
        poses = ["", *_RECEIVER] * RECEIVERS  # each after its number
    elif width in (6, 7, 8, 9) and cycle_length(values[:, -6:]) == RECEIVERS:
        poses = _RECEIVER
    else:
        return []
    leads = [_lead(column) for column in values.T[: width - len(poses)]]
    names = leads + poses
    elevations = values[:, [name == "elevation" for name in names]]
    return names if all(leads) and np.mean(abs(elevations) <= 90) > 0.9 else []


def _lead(column: Floats) -> str:
    """What a column before the poses holds."""
    steps = np.diff(column)
    if np.isnan(column).all():
        return "time"  # as text, perhaps
    if np.isin(column, range(16)).all() and (steps < 0).any():
        return "receiver"
    if np.mean(np.isin(steps, (0, 1))) > 0.9:
        return "frame"
    return "time" if np.mean(steps >= 0) > 0.9 else ""
