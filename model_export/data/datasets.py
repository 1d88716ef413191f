"""A data set: a folder of recordings and label tables, at any depth."""

import logging
import os
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sealegs.base.conventions import ROLES
from sealegs.base.errors import DataError, NotARecording, OpenQuestions
from sealegs.edge.model.features import Features, channels_of
from sealegs.firmware_io.recordings.folders import files_in
from sealegs.firmware_io.recordings.formats.uxf import is_part_of_another
from sealegs.firmware_io.recordings.formats.workbook import WORKBOOKS
from sealegs.firmware_io.recordings.recording import Recording, open_recording
from sealegs.firmware_io.recordings.session_file import SUFFIX
from sealegs.firmware_io.samples import SAMPLE, Kind, Samples
from sealegs.model_export.data.labels import Label, LabelTable, read_labels
from sealegs.model_export.data.options import DataOptions
from sealegs.model_export.data.participants import (
    Key,
    ends_with,
    find_participant,
    guess_participants,
)

log = logging.getLogger(__name__)


_ABOUT = "dataset.toml"
_BODY = ROLES[:3]
# Such a file that cannot be read stops the work. Any other may be a picture or a script.
_DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", SUFFIX, *WORKBOOKS)


@dataclass(frozen=True, eq=False)
class LabelledRecording:
    """A recording of a data set, with whose it is and how they felt."""

    path: Path
    recording: Recording  # opened, but read only when its samples are asked for
    participant: Key
    label: Label | None  # None: its own self-reports, if it has any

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
        return _holds(self.recording, *kinds)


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
    if not folder.is_dir():
        raise DataError(f"{folder} is not a folder. Give one that holds recordings and labels.")
    recordings, tables = _survey(folder, options)
    if options.labels:
        tables = [_named_table(path, options) for path in options.labels]
    for table in tables:
        log.info(f"{table.path}: {table.scale}, {len({who for who, _ in table.labels})} people")
    sensors = _choose_sensors(recordings, options)
    usable = {path: rec for path, rec in recordings.items() if _suits(path, rec, sensors, options)}
    if not usable:
        raise DataError(
            f"{folder} has no recordings{' of ' + ', '.join(sensors) if sensors else ''}. "
            "Try one of its files with `sealegs convert` to see how it is read."
        )
    if len(usable) < len(recordings):
        log.info(f"Left out {len(recordings) - len(usable)} recordings of other sensors.")
    entries = _labelled(folder, usable, tables) if tables else _guessed(folder, usable)
    if needs_labels:
        entries = [entry for entry in entries if _has_label(entry, options)]
    path, first = next(iter(usable.items()))
    log.info(f"{len(entries)} recordings, such as {path.name}: {first.description}")
    return Dataset(entries, sensors, options, *_about(folder))


def _survey(folder: Path, options: DataOptions) -> tuple[dict[Path, Recording], list[LabelTable]]:
    recordings, tables, ignored = {}, [], []
    for path in sorted(files_in(folder), key=lambda path: (path.parent.parts, path.name)):
        if any(path.samefile(named) for named in options.labels) or is_part_of_another(path):
            continue
        try:
            found = _open(path, options)
        except DataError:
            if path.suffix.lower() in _DATA_SUFFIXES:
                raise
            found = None
        if isinstance(found, Recording):
            recordings[path] = found
        elif found:
            tables.append(found)
        else:
            ignored.append(path)
    if ignored:
        log.info(
            f"Ignored {len(ignored)} files with neither motion nor labels, such as {ignored[0]}."
        )
    return recordings, tables


def _open(path: Path, options: DataOptions) -> Recording | LabelTable | None:
    """Ratings over time look like a recording, but have a participant column and no motion."""
    recording = failure = None
    try:
        recording = open_recording(path, options.read)
        if recording.contents.sensors or _holds(recording, Kind.RIG, Kind.MOTION):
            recording.require_handedness()
            return recording
    except NotARecording:
        pass
    except DataError as error:
        failure = (
            None
            if path.suffix.lower() in WORKBOOKS and not isinstance(error, OpenQuestions)
            else error
        )
    try:
        table = read_labels(path, options.threshold)
    except DataError:
        if not (failure or options.labels):
            raise
        table = None
    if failure and not table:
        raise failure
    return table


def _named_table(path: Path, options: DataOptions) -> LabelTable:
    table = read_labels(path, options.threshold)
    if table is None:
        raise DataError(
            f"{path} is not a label table. It needs a `participant` column, and `sick`, `fms`, "
            "`pre_ssq` and `post_ssq`, `vrsq`, or a questionnaire's items."
        )
    return table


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


def _labelled(
    folder: Path, recordings: dict[Path, Recording], tables: list[LabelTable]
) -> list[LabelledRecording]:
    entries, timed = [], Counter[int]()
    for path, recording in recordings.items():
        who, label = _look_up(path, path.relative_to(folder), tables)
        entries.append(LabelledRecording(path, recording, who, label))
        timed[id(label)] += bool(label and label.t)
        if timed[id(label)] > 1:
            raise DataError(
                f"{path} is a second recording of someone whose ratings are timed. "
                "Add a `file` column that says which recording each rating belongs to."
            )
    listed = {who for table in tables for who, _ in table.labels}
    if absent := sorted(listed - {entry.participant for entry in entries}):
        log.info(f"{len(absent)} listed people have no recording, such as {''.join(absent[0])}.")
    return entries


def _look_up(path: Path, relative: Path, tables: list[LabelTable]) -> tuple[Key, Label | None]:
    """Two studies may use the same id, so the table nearest to the recording answers."""
    answers = []
    for table in tables:
        rows = {
            (who, file): label
            for (who, file), label in table.labels.items()
            if file and ends_with(relative, file)
        }
        if len(rows) != 1:
            rows = rows or {key: label for key, label in table.labels.items() if not key[1]}
            person = find_participant(relative, {who for who, _ in rows})
            rows = {key: label for key, label in rows.items() if key[0] == person}
        own = table.path.absolute()
        nearness = len(Path(os.path.commonpath([path.absolute(), own])).parts), -len(own.parts)
        for (who, _), label in rows.items():
            answers.append(((bool(label), nearness), who, label, table))
    if not answers:
        return (), None
    rank, who, label, table = max(answers, key=lambda answer: answer[0])
    for rival in answers:
        if rival[0] == rank and rival[1:3] != (who, label):
            raise DataError(
                f"{table.path} and {rival[3].path} disagree about {path}. Choose with --labels."
            )
    return who, label


def _guessed(folder: Path, recordings: dict[Path, Recording]) -> list[LabelledRecording]:
    people = guess_participants([path.relative_to(folder) for path in recordings])
    log.info(
        f"No table lists the participants. The paths show {len(set(people))}: "
        f"{next(iter(recordings)).name} is {''.join(people[0])}, for one."
    )
    pairs = zip(recordings.items(), people, strict=True)
    return [LabelledRecording(path, recording, who, None) for (path, recording), who in pairs]


def _holds(recording: Recording, *kinds: Kind) -> bool:
    return recording.contents.has_app_data and any(
        np.isin(samples["kind"], kinds).any() for _, samples in recording.blocks()
    )


def _has_label(entry: LabelledRecording, options: DataOptions) -> bool:
    if entry.label or (entry.participant and entry.holds(Kind.REPORT)):
        return True
    cause = "has no label" if entry.participant else "has no label: no listed id is in its path"
    if not options.skip_unlabelled:
        raise DataError(
            f"{entry.path} {cause}. Give its participant a complete row in a label table "
            "(--labels), or add --skip-unlabelled."
        )
    log.info(f"Left out {entry.path}, which {cause}.")
    return False


def _about(folder: Path) -> tuple[str, str, bool]:
    """The description and credit in dataset.toml, and whether any part of the data is simulated."""
    found = {}
    for path in folder.rglob(_ABOUT):
        try:
            found[path.parent] = tomllib.loads(path.read_text("utf-8-sig", errors="replace"))
        except tomllib.TOMLDecodeError as error:
            raise DataError(f"{path}: {error}. Correct it, or remove it.") from error
    own = found.get(folder, {})
    simulated = any(about.get("simulated") for about in found.values())
    return str(own.get("data", folder.resolve().name)), str(own.get("credit", "")), simulated
