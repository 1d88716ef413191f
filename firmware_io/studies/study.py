"""A folder of recordings and label tables, at any depth. All commands read one through here."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sealegs.base.errors import DataError, NotARecording, OpenQuestions
from sealegs.firmware_io.recordings.folders import files_in
from sealegs.firmware_io.recordings.formats.uxf import is_part_of_another
from sealegs.firmware_io.recordings.formats.workbook import WORKBOOKS
from sealegs.firmware_io.recordings.logs.text.header import count_recognised
from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.firmware_io.recordings.recording import Recording, open_recording
from sealegs.firmware_io.recordings.session_file import SUFFIX
from sealegs.firmware_io.samples import Kind
from sealegs.firmware_io.studies.about import ABOUT, read_about
from sealegs.firmware_io.studies.matching import Entry, Matching, conditions_shown
from sealegs.firmware_io.studies.names import key_of, split_humps
from sealegs.firmware_io.studies.tables.answers import NotLabels, Table, read_answers
from sealegs.firmware_io.studies.tables.scales import SCALES, Scale
from sealegs.firmware_io.studies.tables.sheets import FACTOR_HEADINGS, PARTICIPANT, read_tables

log = logging.getLogger(__name__)

# Such a file that cannot be read stops the work. Any other may be a picture or a script.
_DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", SUFFIX, *WORKBOOKS)
_HEAD = re.compile(r"head|hmd|cam|eye", re.I)
_OTHER_PART = re.compile(
    r"(left|right|l|r)?(controller|ctrl|hand|wrist|foot)s?|wand|torso|chest|pelvis|hips?|waist"
)
_OWN_RESULTS = {"peak_risk", "p_sick", "ssq_class"}  # of replay, evaluate and decode
_LISTED, _POSE_PARTS = 5, 6


def holds(recording: Recording, *kinds: Kind) -> bool:
    """Whether the recording has any app data of these kinds."""
    return recording.contents.has_app_data and any(
        np.isin(samples["kind"], kinds).any() for _, samples in recording.blocks()
    )


class Survey:
    """Opens each file of a folder. `labels` are tables to use in place of those found there."""

    def __init__(self, folder: Path, read: ReadOptions, labels: Sequence[Path] = ()) -> None:
        if not folder.is_dir():
            raise DataError(f"{folder} is not a folder. Give one that holds recordings and labels.")
        self.about = read_about(folder)
        self.recordings: dict[Path, Recording] = {}  # read only when their samples are asked for
        self.failures: dict[Path, DataError] = {}  # of files that look like data, and are no labels
        self._folder, self._read, self._labels = folder, read, labels
        self.others: list[Path] = []  # with no motion: label tables, and whatever else lies there
        for path in files_in(folder):
            if not (any(path.samefile(named) for named in labels) or is_part_of_another(path)):
                self._open(path)

    def raise_failures(self) -> None:
        """Call it after `entries`, which finds that some of them are label tables."""
        for failure in self.failures.values():
            raise failure

    def entries(
        self, threshold: float | None = None, scales: Sequence[Scale] = SCALES
    ) -> list[Entry]:
        """Each recording of the study, with its person and label."""
        entries = [Entry(path, path.relative_to(self._folder)) for path in self._chosen()]
        tables = self._tables(conditions_shown(entries, self.about))
        if not entries:
            return entries
        tables = [t._replace(answers=[a for a in t.answers if a.scale in scales]) for t in tables]
        matching = Matching(tables, self.about, self._own_column)
        matching.fill(entries, threshold)
        if absent := matching.absent(entries):
            log.info(f"{len(absent)} listed people have no recording, such as {absent[0]}.")
        if not tables:
            people, first = {entry.participant for entry in entries}, entries[0]
            log.info(
                f"No table lists the participants. The recordings show {len(people)}: "
                f"{first.path.name} is {first.name}, for one."
            )
        return entries

    def _open(self, path: Path) -> None:
        """Ratings over time look like a recording, but have a participant column and no motion."""
        try:
            recording = open_recording(path, self._read)
            if recording.contents.sensors or holds(recording, Kind.RIG, Kind.MOTION):
                self.recordings[path] = recording
                return
            self.others.append(path)
        except DataError as error:
            self.others.append(path)
            is_data = path.suffix.lower() in _DATA_SUFFIXES and not isinstance(error, NotARecording)
            is_asked = isinstance(error, OpenQuestions)
            if is_asked or (is_data and path.suffix.lower() not in WORKBOOKS):
                self.failures[path] = error

    def _chosen(self) -> list[Path]:
        if self.about.paths:
            paths = [p for p in self.recordings if self._fits(p)]
            if self.recordings and not paths:
                example = next(iter(self.recordings)).relative_to(self._folder)
                raise DataError(f"No recording fits `paths` in {ABOUT}. One is {example}.")
            self.failures = {
                path: error for path, error in self.failures.items() if self._fits(path)
            }
            reason = f"do not fit `paths` in {ABOUT}"
        else:
            paths, reason = self._without_other_parts(), "are named for another part than the head"
        if left := sorted(self.recordings.keys() - set(paths)):
            log.info(f"Left out {len(left)} recordings that {reason}, such as {left[0]}.")
        return paths

    def _fits(self, path: Path) -> bool:
        return self.about.named_by(path.relative_to(self._folder)) is not None

    def _without_other_parts(self) -> list[Path]:
        """A lone sensor with no name is read as the head, but a controller's log looks the same."""
        doubtful = {
            p for p, recording in self.recordings.items() if self._may_be_no_head(p, recording)
        }
        kept = [path for path in self.recordings if path not in doubtful]
        has_head = {path.parent for path in kept if _HEAD.search(path.stem)}
        for path in sorted(doubtful):
            if path.parent not in has_head:
                raise DataError(
                    f"{path} may not be of a head, by its name. If it is, add --roles head. "
                    f'If not, choose files with a line such as paths = "*/*head*" in {ABOUT}.'
                )
        return kept

    def _may_be_no_head(self, path: Path, recording: Recording) -> bool:
        table, stem = recording.table, path.stem
        if (
            not table
            or recording.contents.sensors != ("head",)
            or self._read.roles
            or self._read.use
        ):
            return False
        is_named = _HEAD.search(" ".join([stem, *table.used]))
        return not is_named and any(map(_OTHER_PART.fullmatch, key_of(split_humps(stem))))

    def _tables(self, conditions: set[str]) -> list[Table]:
        tables, passed = [], defaultdict(list)
        for path in self._labels or self.others:
            found, reasons = self._tables_in(path, conditions)
            if self._labels and not found:
                raise DataError(f"{path} is not a label table: {'; '.join(reasons.values())}.")
            if found:
                self.failures.pop(path, None)
            tables += found
            for name, reason in reasons.items() if path not in self.failures else ():
                passed[reason].append(name)
        for reason, names in passed.items():
            more = f" and {len(names) - 1} more" if names[1:] else ""
            log.info(f"Passed over {names[0]}{more}: {reason}.")
        for table in tables[:_LISTED]:
            scales = ", ".join(dict.fromkeys(a.scale.name for a in table.answers)) or "files"
            people = {key_of(row.participant) for row in table.rows}
            log.info(
                "; ".join([f"{table.sheet.name}: {scales}, {len(people)} ids", *table.remarks])
            )
        return tables

    def _tables_in(self, path: Path, conditions: set[str]) -> tuple[list[Table], dict[str, str]]:
        """Those that hold labels, and why each of the others does not."""
        try:
            sheets = list(read_tables(path))
        except DataError:
            if self._labels or (
                path.suffix.lower() in _DATA_SUFFIXES and path not in self.failures
            ):
                raise
            return [], {str(path): "it is neither a recording nor a table"}
        tables, reasons = [], {}
        for sheet in sheets:
            try:
                if (
                    path in self.failures
                    and count_recognised(sheet.cells.header, True) >= _POSE_PARTS
                ):
                    raise NotLabels("it holds poses")
                if _OWN_RESULTS & set(sheet.cells.header) and not self._labels:
                    raise NotLabels("it holds Sealegs's own results")
                tables.append(read_answers(sheet, self.about, conditions))
            except NotLabels as reason:
                reasons[sheet.name] = str(reason)
        return tables, reasons or ({} if tables else {str(path): "it holds no table"})

    def _own_column(self, path: Path, factor: str) -> str | None:
        table = self.recordings[path].table
        return table.only_value(FACTOR_HEADINGS.get(factor, PARTICIPANT)) if table else None
