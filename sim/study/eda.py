"""Phasic skin conductance from an Empatica E4 export: compared with beliefs, never an input."""

import math
from pathlib import Path

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.constants import TRIAL_S
from sealegs.base.errors import DataError, UsageError
from sealegs.firmware_io.delimited.cells import MAX_SMALL_TABLE_BYTES
from sealegs.firmware_io.delimited.lines import read_chunks

_RATES_HZ = (1, 1000)
_EARLIEST_UNIX_S = 1e9


def phasic_by_trial(path: Path, trial_ends_s: Floats, start_s: float | None) -> Floats:
    """Each trial's mean in microsiemens, or NaN for a trial that the file does not cover.

    `start_s` is when the run began: a Unix time, or seconds into the file. It may be left out only
    if the two are as long as each other.
    """
    import neurokit2

    began_unix_s, rate_hz, conductance = _read_e4(path)
    length_s, run_s = len(conductance) / rate_hz, trial_ends_s.max(initial=0)
    if start_s is None and abs(length_s - run_s) > 2 * TRIAL_S:
        raise UsageError(
            f"{path} lasts {length_s:.0f} s and its run {run_s:.0f} s. "
            "Say when the run began with --eda-start."
        )
    offset_s = start_s or 0.0
    offset_s -= began_unix_s if offset_s >= _EARLIEST_UNIX_S else 0
    ends = np.rint((trial_ends_s + offset_s) * rate_hz)
    span = round(TRIAL_S * rate_hz)
    covered = (ends >= span) & (ends <= len(conductance))
    if not covered.any() or len(conductance) < 2 * span:
        raise DataError(f"{path} covers too little of its run. Check the file and --eda-start.")
    phasic = neurokit2.eda_phasic(conductance, sampling_rate=rate_hz, method="highpass")
    totals = np.cumsum(np.append(0, phasic["EDA_Phasic"]))
    last = np.where(covered, ends, span).astype(np.intp)
    return np.where(covered, (totals[last] - totals[last - span]) / span, np.nan)


def correlation(x: Floats, y: Floats) -> float:
    """Pearson's r over the pairs that are known; NaN if there are too few or they do not vary."""
    known = np.isfinite(x + y)
    if known.sum() < 3 or not np.ptp(x[known]) or not np.ptp(y[known]):
        return math.nan
    return float(np.corrcoef(x[known], y[known])[0, 1])


def _read_e4(path: Path) -> tuple[float, float, Floats]:
    """EDA.csv has one column: the Unix time of its start, its rate, then microsiemens."""
    if path.stat().st_size > MAX_SMALL_TABLE_BYTES:
        raise DataError(f"{path} is over {MAX_SMALL_TABLE_BYTES >> 20} MB. Give an E4's EDA.csv.")
    numbers = []
    for line, text in enumerate("".join(read_chunks(path)).split("\n"), 1):
        if cell := text.strip(' \t,;"'):
            try:
                numbers.append(float(cell.replace(",", ".")))
            except ValueError:
                if numbers:  # text above the first number is a title
                    raise DataError(
                        f"{path}, line {line}, is not one number. Correct it."
                    ) from None
    is_e4 = len(numbers) > 2 and numbers[0] >= _EARLIEST_UNIX_S and np.isfinite(numbers).all()
    if not is_e4 or not _RATES_HZ[0] <= numbers[1] <= _RATES_HZ[1]:
        raise DataError(
            f"{path} is not an Empatica E4 export. Give its EDA.csv: a Unix time, the sample rate, "
            "then one number a line."
        )
    return numbers[0], numbers[1], np.array(numbers[2:])
