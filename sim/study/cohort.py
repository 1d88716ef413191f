"""Across participants: does the sign of curiosity go with the SSQ class?"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.cells import FILE, PERSON, Cells, plain_name, read_cells
from sealegs.sim.study.analysis import Study
from sealegs.sim.study.decoders.decoding import Bits

SSQ_CLASSES = ("negligible", "low", "moderate", "high")
_CLASS_TOPS = (5, 20, 40)
_SUMMARY_ROWS = ("total", "sum", "mean", "average", "median", "stdev")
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


def read_participants(path: Path, study_runs: Callable[[list[Path]], Study]) -> list[Participant]:
    """A row a run: participant, ssq (or ssq_before and ssq_after), and file or curiosity."""
    cells = read_cells(path)
    ssq = _ssq_scores(path, cells)
    files, curiosity = cells.column(FILE), _numbers(path, cells, "curiosity")
    if files is None and curiosity is None:
        raise DataError(f"{path} has no column named file or curiosity. Add one.")
    participants = []
    for name, rows in _rows_by_name(path, cells, files).items():
        score = float(ssq[rows].mean())
        participant = partial(Participant, name, score, ssq_class(score))
        if files:
            try:
                study = study_runs([path.parent / files[row] for row in rows])
            except DataError as error:
                raise DataError(f"Participant {name}: {error}") from error
            participants.append(participant(**_decoded(study)))
        elif curiosity is not None:
            participants.append(participant(curiosity[rows].mean()))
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


def _rows_by_name(path: Path, cells: Cells, files: list[str] | None) -> dict[str, list[int]]:
    names = cells.column(PERSON, "id", "name") or files or map(str, cells.line_numbers)
    rows = defaultdict(list)
    for row, (name, line) in enumerate(zip(names, cells.line_numbers, strict=True)):
        if plain_name(name) in _SUMMARY_ROWS:
            continue
        if not name or (files and not files[row]):
            raise DataError(f"{path}, line {line}, lacks its participant or file. Fill that in.")
        rows[name].append(row)
    if not rows:
        raise DataError(f"{path} lists no participants. Add a row for each run.")
    return rows


def _ssq_scores(path: Path, cells: Cells) -> Floats:
    before = _numbers(path, cells, "ssqbefore", "ssqpre", "pressq")
    after = _numbers(path, cells, "ssqafter", "ssqpost", "postssq")
    scores = _numbers(path, cells, "ssq") if before is None or after is None else after - before
    if scores is None:
        raise DataError(f"{path} has no SSQ. Add a column ssq, or ssq_before and ssq_after.")
    return scores


def _numbers(path: Path, cells: Cells, *names: str) -> Floats | None:
    texts = cells.column(*names)
    if texts is None:
        return None
    numbers = np.array([cells.number(text) for text in texts])
    for row in np.flatnonzero(~np.isfinite(numbers)):
        line, text = cells.line_numbers[row], texts[row][:40]
        raise DataError(f"{path}, line {line}: {text!r} is not a number. Correct it or its row.")
    return numbers
