"""Repeats virtual motion that is logged seldom until its next row, since silence counts as rest."""

from collections.abc import Iterable, Iterator

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.firmware_io.samples import SAMPLE, Kind, Samples, merge

_SPARSE_S = 1.5  # with jitter, some such steps pass the 2 s that the pipeline takes for silence
_REPEATS_S = np.arange(0.5, 600, 0.5)


def is_sparse(t: Floats) -> bool:
    steps = np.diff(np.unique(t[np.isfinite(t)]))
    return bool(len(steps) and np.median(steps) > _SPARSE_S)


def with_motion_held(blocks: Iterable[Samples]) -> Iterator[Samples]:
    repeats = np.empty(0, SAMPLE)
    for samples in blocks:
        starts = np.flatnonzero(np.isin(samples["kind"], (Kind.MOTION, Kind.NEW_WEARER)))
        for run in filter(len, np.split(samples, starts)):
            if run["kind"][0] in (Kind.MOTION, Kind.NEW_WEARER):
                yield repeats[repeats["t"] < run["t"][0]]
                repeats = np.repeat(run[:1], len(_REPEATS_S))
                repeats["t"] += _REPEATS_S
                repeats = repeats[repeats["kind"] == Kind.MOTION]  # none for the next person
            is_due = repeats["t"] < run["t"][-1]
            yield merge(run, repeats[is_due])
            repeats = repeats[~is_due]
