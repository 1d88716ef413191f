"""Does a change in expected information gain come before curiosity, or after it?"""

from dataclasses import dataclass

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import UsageError
from sealegs.sim.study.decoders.decoding import Bits

_SLOPE_REACH = 3  # the derivative is the least-squares slope over seven trials
_PUBLISHED_BURN_IN, _PUBLISHED_MAX_LAG = 49, 60


@dataclass(frozen=True)
class Lagged:
    """Correlation of information gain at trial t + lag with a series at trial t.

    So at a negative lag information leads. NaN where either does not vary.
    """

    lags: Bits
    correlation: Floats

    @property
    def peak(self) -> tuple[int, float]:
        """The lag and value of the strongest correlation, of either sign."""
        index = np.argmax(np.abs(self.correlation))
        return int(self.lags[index]), float(self.correlation[index])


def lagged_correlations(
    information: Floats, series: Floats, burn_in: int | None, max_lag: int | None
) -> dict[str, Lagged]:
    """With the series ("level") and its "derivative". The defaults shrink for a short series."""
    count = len(series)
    burn_in = min(_PUBLISHED_BURN_IN, count // 10) if burn_in is None else burn_in
    max_lag = min(_PUBLISHED_MAX_LAG, (count - burn_in) // 3) if max_lag is None else max_lag
    if count - burn_in < max(max_lag, 0) + 2:
        raise UsageError(f"--burn-in and --max-lag leave too little of {count} trials. Lower them.")
    return {
        name: _correlate(information[burn_in:], values[burn_in:], max_lag)
        for name, values in (("level", series), ("derivative", slope(series)))
    }


def slope(series: Floats) -> Floats:
    """A trial's rate of change. The first and last three take that of their nearest neighbour."""
    offsets = np.arange(-_SLOPE_REACH, _SLOPE_REACH + 1)
    return np.pad(np.correlate(series, offsets / (offsets @ offsets)), _SLOPE_REACH, "edge")


def _correlate(x: Floats, y: Floats, max_lag: int) -> Lagged:
    x, y = x - x.mean(), y - y.mean()
    with np.errstate(invalid="ignore"):
        correlation = np.correlate(np.pad(x, max_lag), y) / np.sqrt((x @ x) * (y @ y))
    return Lagged(np.arange(-max_lag, max_lag + 1), correlation)
