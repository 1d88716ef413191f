"""Across participants: does the sign of curiosity go with the SSQ class?"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError
from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.firmware_io.studies.runs import read_runs
from sealegs.firmware_io.studies.tables.answers import Row
from sealegs.sim.study.analysis import Study
from sealegs.sim.study.decoders.decoding import Bits

SSQ_CLASSES = ("negligible", "low", "moderate", "high")
_CLASS_TOPS = (5, 20, 40)
_CURIOSITY = "curiosity"
_PERMUTATIONS = 100_000


@dataclass(frozen=True)
class Participant:
    name: str
    ssq: float  # after less before, averaged over their runs
    ssq_class: str
    curiosity: float  # the mean of the smoothed series
    counts: dict[str, int] | None = None  # None, like the rest, when curiosity was given
    habit_suffices: bool | None = None
    imbalanced: bool | None = None
    habit_wins: bool | None = None
    caveats: list[str] | None = None
    epsilon: float | None = None
    log_evidence: dict[str, float] | None = None  # by model


@dataclass(frozen=True)
class Association:
    counts: dict[str, list[int]]  # by SSQ class: participants with negative, positive curiosity
    chi_square: float
    degrees_of_freedom: int
    p_chi_square: float
    p_permutation: float
    cramers_v: float


def ssq_class(ssq: float) -> str:
    """Each class includes its upper end. Feeling better afterwards is negligible."""
    return SSQ_CLASSES[bisect_left(_CLASS_TOPS, round(ssq, 9))]


def read_participants(
    source: Path,
    read: ReadOptions,
    study_runs: Callable[[list[Path], str, Collection[Path]], Study],
) -> list[Participant]:
    """`study_runs` takes a person's files, their name, and the files that others have too."""
    by_name = read_runs(source, read, _CURIOSITY)
    users = Counter(path for runs in by_name.values() for path in {run.path for run in runs})
    shared = {path for path, count in users.items() if path and count > 1}
    participants = []
    for name, runs in by_name.items():
        score = fmean(run.ssq for run in runs)
        participant = partial(Participant, name, score, ssq_class(score))
        # A file that holds all of a person's runs may stand in each of their rows.
        if paths := list(dict.fromkeys(run.path for run in runs if run.path)):
            try:
                participants.append(participant(**_decoded(study_runs(paths, name, shared))))
            except DataError as error:
                raise DataError(f"Participant {name}: {error}") from error
        else:
            participants.append(participant(fmean(_given_curiosity(r.row) for r in runs if r.row)))
    return participants


def associate(participants: Sequence[Participant], seed: int) -> Association:
    """Pearson's test, with a permutation p-value too, since its own is wrong in a small study."""
    counts = {name: [0, 0] for name in SSQ_CLASSES}
    for participant in participants:
        counts[participant.ssq_class][int(participant.curiosity > 0)] += 1
    table = np.array([row for row in counts.values() if any(row)]).reshape(-1, 2)
    if len(table) < 2 or not table.sum(axis=0).all():
        return Association(counts, math.nan, 0, math.nan, math.nan, math.nan)
    sizes, positives = table.sum(axis=1), table[:, 1]
    rng = np.random.default_rng(seed)
    shuffled = rng.multivariate_hypergeometric(sizes, positives.sum(), _PERMUTATIONS)
    observed = float(_chi_square(positives, sizes))
    as_extreme = np.count_nonzero(_chi_square(shuffled, sizes) >= observed - 1e-9)
    freedom, cramers_v = len(table) - 1, math.sqrt(observed / sizes.sum())
    p_values = _chi_square_tail(observed, freedom), (as_extreme + 1) / (_PERMUTATIONS + 1)
    return Association(counts, observed, freedom, *p_values, cramers_v)


def _decoded(study: Study) -> dict[str, Any]:
    """The fields of a `Participant` that come from their choices."""
    return {
        "curiosity": float(study.smoothed[0].mean()),
        "counts": study.choices.counts,
        "habit_suffices": study.habit_suffices,
        "imbalanced": bool(study.choices.imbalances()),
        "habit_wins": study.habit_wins,
        "caveats": study.caveats(),
        "epsilon": study.epsilon,
        "log_evidence": study.log_evidence,
    }


def _chi_square(positives: Bits, sizes: Bits) -> Floats:
    share = positives.sum(axis=-1, keepdims=True) / sizes.sum()
    terms = (positives - sizes * share) ** 2 / (sizes * share * (1 - share))
    return np.asarray(terms.sum(axis=-1), np.float64)


def _chi_square_tail(x: float, freedom: int) -> float:
    """Four classes by two signs leave at most three degrees of freedom."""
    if freedom == 2:
        return math.exp(-x / 2)
    third = math.sqrt(2 * x / math.pi) * math.exp(-x / 2) if freedom == 3 else 0.0
    return math.erfc(math.sqrt(x / 2)) + third


def _given_curiosity(row: Row) -> float:
    cells = row.sheet.cells
    text = cells.rows[row.index][cells.find(_CURIOSITY) or 0]
    if not math.isfinite(number := cells.number(text)):
        line = cells.line_numbers[row.index]
        raise DataError(
            f"{row.sheet.name}, line {line}: {text[:40]!r} is not a number. Correct it or its row."
        )
    return number
