"""A study as a data set: the recordings that have the sensors wanted, and a label."""

import logging
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sealegs.base.conventions import ROLES
from sealegs.base.errors import DataError
from sealegs.edge.model.features import Features, channels_of
from sealegs.firmware_io.recordings.recording import Recording
from sealegs.firmware_io.samples import SAMPLE, Kind, Samples
from sealegs.firmware_io.studies.about import ABOUT, read_about
from sealegs.firmware_io.studies.labels import Label
from sealegs.firmware_io.studies.matching import Entry
from sealegs.firmware_io.studies.names import Key
from sealegs.firmware_io.studies.study import Survey, holds
from sealegs.model_export.data.options import DataOptions

log = logging.getLogger(__name__)


_BODY = ROLES[:3]
_LISTED = 12


@dataclass(frozen=True, eq=False)
class LabelledRecording:
    """A recording of a data set, with whose it is and how they felt."""

    path: Path
    recording: Recording  # opened, but read only when its samples are asked for
    participant: Key
    label: Label | None  # None: its own self-reports, if it has any
    name: str  # of the participant, as the study spells it

    def samples(self) -> Samples:
        """A label and an id belong to one person, so a recording of several is refused."""
        streams = self.recording.by_wearer()
        if len(streams) > 1:
            raise DataError(
                f"{self.path} holds several wearers ({', '.join(map(str, streams))}). "
                "Give each a file of their own with `sealegs convert --wearer N`."
            )
        return next(iter(streams.values()), np.empty(0, SAMPLE))

    def holds(self, *kinds: Kind) -> bool:
        """Whether the recording has any app data of these kinds."""
        return holds(self.recording, *kinds)


@dataclass(frozen=True)
class Dataset:
    entries: list[LabelledRecording]
    sensors: tuple[str, ...]  # empty when nobody wore one
    options: DataOptions
    data: str
    credit: str
    simulated: bool

    def features_for(self, architecture: str) -> Features:
        if not self.sensors:
            raise DataError("No recording has a head, torso or pelvis. Name others with --sensors.")
        channels = channels_of(self.sensors, position=not self.options.orientation_only)
        if architecture == "stream":
            return Features(channels)
        return Features(channels, scaling="window", angles="continuous")


def load_dataset(folder: Path, options: DataOptions, needs_labels: bool = True) -> Dataset:
    survey = Survey(folder, options.read, options.labels)
    found = sorted(
        survey.entries(options.threshold), key=lambda e: (e.path.parent.parts, e.path.name)
    )
    survey.raise_failures()
    recordings = {entry.path: survey.recordings[entry.path] for entry in found}
    for recording in recordings.values():
        recording.require_handedness()
    sensors = _choose_sensors(recordings, options)
    usable = [e for e in found if _suits(e.path, recordings[e.path], sensors, options)]
    if not usable:
        raise DataError(
            f"{folder} has no recordings{' of ' + ', '.join(sensors) if sensors else ''}. "
            "See how its files are read with `sealegs inspect`."
        )
    if len(usable) < len(found):
        log.info(f"Left out {len(found) - len(usable)} recordings of other sensors.")
    first = recordings[usable[0].path]
    if needs_labels:
        usable = [entry for entry in usable if _has_label(entry, recordings[entry.path], options)]
    log.info(f"{len(usable)} recordings, such as {first.path.name}: {first.description}")
    _log_labels(usable)
    entries = [
        LabelledRecording(e.path, recordings[e.path], e.participant, e.label, e.name)
        for e in usable
    ]
    simulated = any(read_about(path.parent).simulated for path in folder.rglob(ABOUT))
    data = survey.about.data or folder.resolve().name
    return Dataset(entries, sensors, options, data, survey.about.credit, simulated)


def _log_labels(entries: list[Entry]) -> None:
    groups = defaultdict(list)
    for entry in (entry for entry in entries if entry.label):
        groups[entry.levels.get("condition"), entry.label and entry.label.rule].append(entry)
    for (condition, rule), own in list(groups.items())[:_LISTED]:
        words = Counter(entry.label.word for entry in own if entry.label)
        counts = ", ".join(f"{count} {word}" for word, count in sorted(words.items()))
        people = len({entry.participant for entry in own})
        log.info(f"{condition or 'Labels'}: {counts}, of {people} people, by {rule}.")
    if groups:
        log.info("`sealegs inspect` lists each recording's label, with the cells that gave it.")


def _choose_sensors(recordings: dict[Path, Recording], options: DataOptions) -> tuple[str, ...]:
    worn = [set(_BODY) & set(recording.contents.sensors) for recording in recordings.values()]
    if options.sensors or not any(worn):
        return options.sensors
    common = tuple(role for role in _BODY if all(role in roles for roles in worn if roles))
    if not common:
        raise DataError("No sensor is in every recording. Choose with --sensors, such as head.")
    return common


def _suits(
    path: Path, recording: Recording, sensors: tuple[str, ...], options: DataOptions
) -> bool:
    contents = recording.contents
    missing = [role for role in sensors if role not in contents.sensors]
    if len(missing) == len(sensors):  # it may still serve the forecast
        return contents.has_app_data and not contents.sensors
    if missing:
        raise DataError(f"{path} has no {missing[0]} sensor. Remove it, or use fewer --sensors.")
    if not (contents.has_position or options.orientation_only):
        raise DataError(f"{path} has no positions. Add --orientation-only.")
    return True


def _has_label(entry: Entry, recording: Recording, options: DataOptions) -> bool:
    if entry.label or (entry.participant and holds(recording, Kind.REPORT)):
        return True
    if not options.skip_unlabelled:
        raise DataError(
            f"{entry.path} has no label: {entry.lack}. Give it a complete row in a label table "
            "(--labels), or add --skip-unlabelled."
        )
    log.info(f"Left out {entry.path}, which has no label: {entry.lack}.")
    return False
