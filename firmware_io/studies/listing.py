"""What `inspect` says of a recording in a study."""

from typing import Any

import numpy as np

from sealegs.base.constants import STREAM_STEPS
from sealegs.firmware_io.recordings.summary import Stint
from sealegs.firmware_io.studies.about import FACTORS
from sealegs.firmware_io.studies.labels import Label, from_ratings
from sealegs.firmware_io.studies.matching import Entry


def study_facts(entry: Entry, stints: list[Stint], threshold: float | None) -> dict[str, Any]:
    label, lack = entry.label, entry.lack
    if len(stints) != 1:
        label, lack = None, f"it holds {len(stints)} wearers"
    elif not label and entry.participant and stints[0].reports:
        t, fms = np.transpose(stints[0].reports)
        label = from_ratings(t - stints[0].start_s, fms, threshold)
    facts: dict[str, Any] = {factor: entry.levels.get(factor) for factor in FACTORS}
    if entry.name and len(stints) == 1:
        facts["participant"] = entry.name
    if not label:
        return facts | {"label": None, "score": None, "rule": None, "source": lack, "usable_s": 0}
    own = {"label": label.word, "score": label.score, "rule": label.rule, "source": label.source}
    return facts | own | {"usable_s": _usable_s(stints[0], label)}


def _usable_s(stint: Stint, label: Label) -> int:
    """Whole seconds that have a label, in unbroken stretches as long as a network's window."""
    ends = (np.subtract(each, stint.start_s) for each in stint.stretches)
    seconds = [
        np.arange(start + 1, end + 1e-6) for start, end in ends if end - start >= STREAM_STEPS
    ]
    return int(np.isfinite(label.at(np.concatenate([[], *seconds]))).sum())
