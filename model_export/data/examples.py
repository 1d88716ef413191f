"""A data set cut into labelled windows, by the device's own signal path."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sealegs.base.arrays import Flags, Floats, Indices
from sealegs.base.constants import STREAM_STEPS
from sealegs.base.errors import DataError
from sealegs.edge.model.features import Features
from sealegs.firmware_io.samples import Kind, Samples
from sealegs.firmware_io.studies.labels import from_ratings
from sealegs.model_export.data.datasets import Dataset, LabelledRecording
from sealegs.model_export.data.network_inputs import InputArray, stream_steps, windows

log = logging.getLogger(__name__)

_MIDDLE_S, _END_S = 120, 180
_FINGERPRINT_POSES = 16


@dataclass(frozen=True)
class Examples:
    """One entry a window. Every kind of input covers the same windows."""

    inputs: dict[Features, list[InputArray]]
    sick: Flags
    person: Indices
    t: Floats  # the window's end, in seconds from the start of its recording
    recording: Indices  # among that person's
    participants: list[list[LabelledRecording]]  # the recordings of each `person`
    fingerprints: list[set[str]]  # of those recordings

    def summary(self) -> dict[str, int]:
        return {
            "people": len(np.unique(self.person)),
            "people_ever_sick": len(np.unique(self.person[self.sick])),
            "windows": len(self.sick),
            "sick_windows": int(self.sick.sum()),
        }


def cut_examples(dataset: Dataset, kinds: Sequence[Features], every_s: float) -> Examples:
    """Windows that end `every_s` apart. One person is in memory at a time, besides the result."""
    by_person = defaultdict(list)
    for entry in dataset.entries:
        if entry.recording.contents.sensors:
            by_person[entry.participant].append(entry)
    parts: list[list[Any]] = []
    participants, fingerprints = [], []
    for entries in by_person.values():
        cuts, prints = zip(
            *(_cut(entry, dataset, kinds, every_s) for entry in entries), strict=True
        )
        numbered = ([np.full(len(cut[0]), number), *cut] for number, cut in enumerate(cuts))
        columns = [np.concatenate(column) for column in zip(*numbered, strict=True)]
        if count := len(columns[0]):
            kept = spread(count, dataset.options.max_windows)
            parts.append([np.full(len(kept), len(parts)), *(column[kept] for column in columns)])
            participants.append(entries)
            fingerprints.append(set(prints))
        else:
            log.info(f"Left out the wearer of {entries[0].path}: no unbroken window has a label.")
    if not parts:
        raise DataError(
            f"No recording has {kinds[0].window_s:g} s of unbroken poses with a label. "
            "Check how the time column is read, with `sealegs convert`."
        )
    _refuse_copies(participants, fingerprints)
    person, recording, sick, t, *arrays = (
        np.concatenate(column) for column in zip(*parts, strict=True)
    )
    inputs = {kind: [arrays.pop(0) for _ in range(1 + kind.is_stream)] for kind in kinds}
    examples = Examples(inputs, sick == 1, person, t, recording, participants, fingerprints)
    log.info(
        "{windows} windows of {people} people; {sick_windows} are sick.".format(
            **examples.summary()
        )
    )
    return examples


def network_inputs(
    samples: Samples, features: Features, every_s: float
) -> tuple[Floats, list[InputArray]]:
    """The end times of a recording's whole windows, and what a Keras network takes for them."""
    if not features.is_stream:
        t, inputs = windows(samples, features, every_s)
        return t, [inputs]
    steps = stream_steps(samples, features)
    ends = np.flatnonzero(steps.ready & (np.round(steps.t) % every_s == 0))
    rows = ends[:, None] + np.arange(1 - STREAM_STEPS, 1)
    return steps.t[ends], [steps.second[rows], steps.amplitude[rows]]


def spread(count: int, most: int) -> Indices:
    """Up to `most` of `count` positions, each in the middle of an equal share."""
    kept = min(count, most)
    return ((np.arange(kept) + 0.5) * count / kept).astype(np.intp)


def paper_selection(t: Floats) -> Flags:
    """Windows that end in the middle two minutes or the last three. Under eight minutes the two
    would overlap, so the middle part comes earlier."""
    if not len(t):
        return np.zeros(0, bool)
    end_from = t[-1] - _END_S
    middle_to = min((t[-1] + _MIDDLE_S) / 2, end_from)
    return np.asarray((t > end_from) | ((t > middle_to - _MIDDLE_S) & (t <= middle_to)))


def fingerprint(samples: Samples) -> str:
    """Recognises a recording, also when renamed or converted, and tells nothing of its wearer."""
    poses = samples["values"][samples["kind"] == samples["kind"].min()]
    # The third keeps the steps away from the round numbers that text files hold.
    coarse = np.floor(100 * abs(poses[spread(len(poses), _FINGERPRINT_POSES)]) + 1 / 3)
    return hashlib.sha256(coarse.tobytes()).hexdigest()[:10]


def _cut(
    entry: LabelledRecording, dataset: Dataset, kinds: Sequence[Features], every_s: float
) -> tuple[list[Floats | InputArray], str]:
    """The labels, times and inputs of one recording's windows; and its fingerprint."""
    samples = entry.samples()
    if not (samples["kind"] < Kind.RIG).any():
        raise DataError(f"{entry.path} has no poses. Remove it from the data set.")
    reports = samples[samples["kind"] == Kind.REPORT]
    label = entry.label or from_ratings(
        reports["t"] - samples["t"][0], reports["values"][:, 0], dataset.options.threshold
    )
    cuts = [network_inputs(samples, kind, every_s) for kind in kinds]
    ticks = [np.round(times, 1) for times, _ in cuts]
    t = ticks[0][np.all([np.isin(ticks[0], other) for other in ticks], axis=0)]
    if dataset.options.paper_selection:
        t = t[paper_selection(t)]
    sick = label.at(t) if label else np.full(len(t), np.nan)
    t, sick = t[~np.isnan(sick)], sick[~np.isnan(sick)]
    inputs = [
        array[np.isin(own, t)]
        for own, (_, arrays) in zip(ticks, cuts, strict=True)
        for array in arrays
    ]
    return [sick, t, *inputs], fingerprint(samples)


def _refuse_copies(
    participants: list[list[LabelledRecording]], fingerprints: list[set[str]]
) -> None:
    """The same recording under two ids would be on both sides of a split."""
    owners: dict[str, LabelledRecording] = {}
    for (entry, *_), prints in zip(participants, fingerprints, strict=True):
        for owner in (owners.setdefault(mark, entry) for mark in prints):
            if owner is not entry:
                raise DataError(
                    f"The wearers of {owner.path} and {entry.path} have a recording in common. "
                    "Remove the copy."
                )
