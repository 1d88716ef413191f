"""Folds that keep apart what a model is fitted on, stopped on and scored on."""

from dataclasses import dataclass

import numpy as np

from sealegs.base.arrays import Flags, Indices
from sealegs.base.errors import DataError

FOLDS = 5


@dataclass(frozen=True)
class Fold:
    """Window numbers. A fifth of the groups is `test`, and a fifth of the rest is `stop`."""

    fit: Indices
    stop: Indices
    test: Indices


def require_both_classes(sick: Flags, person: Indices) -> None:
    """Every fold needs sick and well people to be scored on."""
    counts = {"sick": len(np.unique(person[sick])), "well": len(np.unique(person[~sick]))}
    if not all(counts.values()):
        raise DataError(
            f"The data has one class only: every window is {max(counts, key=counts.__getitem__)}. "
            "Add people of the other class, or move the line with --threshold."
        )
    if min(counts.values()) < FOLDS or len(np.unique(person)) < 2 * FOLDS:
        raise DataError(
            f"Too few people: {len(np.unique(person))} in all, {counts['sick']} sick and "
            f"{counts['well']} well. Scoring on unseen people needs {2 * FOLDS}, "
            f"with {FOLDS} of each. Add recordings."
        )


def fold_of_each(sick: Flags, group: Indices, seed: int) -> Indices:
    """The fold of each row. Groups are dealt out whole, from the most well to the most sick."""
    return _places(sick, group, seed) % FOLDS


def make_folds(sick: Flags, group: Indices, seed: int) -> list[Fold]:
    """Five stratified 80/20 splits that test each group once. A group is never divided."""
    hand = fold_of_each(sick, group, seed)
    folds = []
    for number in range(FOLDS):
        rest = np.flatnonzero(hand != number)
        held = hold_out(sick[rest], group[rest], seed + number)
        folds.append(Fold(rest[~held], rest[held], np.flatnonzero(hand == number)))
    return folds


def hold_out(sick: Flags, group: Indices, seed: int) -> Flags:
    """Mark the windows of a fifth of the groups, from the most well to the most sick."""
    place = _places(sick, group, seed)
    count = max(2, round((place.max() + 1) / FOLDS))
    return np.isin(place, np.linspace(0, place.max(), count).round())


def _places(sick: Flags, group: Indices, seed: int) -> Indices:
    """The rank of each window's group by its share of sick windows. Ties are broken at random."""
    _, member = np.unique(group, return_inverse=True)
    share = np.bincount(member, sick) / np.bincount(member)
    lots = np.random.default_rng(seed).random(len(share))
    return np.argsort(np.lexsort((lots, share)))[member]
