"""Gives each recording its person, its condition and visit, and the answers that are about it."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sealegs.base.errors import DataError
from sealegs.firmware_io.studies.about import FACTORS, About
from sealegs.firmware_io.studies.labels import Label, label_of
from sealegs.firmware_io.studies.names import (
    Key,
    ending_of,
    endings,
    key_of,
    level_of,
    levels_in,
    numbered,
    spellings_in,
    split_humps,
)
from sealegs.firmware_io.studies.participants import (
    HOW_TO_NAME,
    Roster,
    guess_participants,
    marked_id,
)
from sealegs.firmware_io.studies.tables.answers import Answer, Row, Table
from sealegs.firmware_io.studies.tables.headings import BEFORE

_WARM_UPS = frozenset({"baseline", "practice", "tutorial", "calibration", "warmup"})

# The one value that a recording's own column has for the participant or a factor, if it has one.
OwnColumn = Callable[[Path, str], str | None]


@dataclass(eq=False)
class Entry:
    """What a study says of one recording."""

    path: Path
    relative: Path
    participant: Key = ()
    name: str = ""
    levels: dict[str, str] = field(default_factory=dict)  # by factor, as spelt
    label: Label | None = None
    lack: str = "its answers are blank"  # why it has no label, if it has none
    rows: list[Row] = field(default_factory=list)  # that name its file


def conditions_shown(entries: Sequence[Entry], about: About) -> set[str]:
    """The words by which paths differ, any of which may be a condition."""
    if "{condition}" in about.paths:
        return {
            level_of((about.named_by(e.relative) or {})["condition"], "condition") for e in entries
        }
    each = (spellings_in(entry.relative.with_suffix("").as_posix()) for entry in entries)
    counts = Counter(name for own in each for name in own)
    return {name for name, count in counts.items() if count < len(entries)}


class Matching:
    def __init__(self, tables: Sequence[Table], about: About, own_column: OwnColumn) -> None:
        self._tables, self._about, self._own_column = tables, about, own_column
        self._rows = [row for table in tables for row in table.rows]
        self.roster = Roster(row.participant for row in self._rows)
        self._answers: dict[Key | None, list[Answer]] = defaultdict(list)
        self._levels: dict[str, set[str]] = {factor: set() for factor in FACTORS}
        self._befores: dict[tuple[Path, object], Answer] = {}  # one of each table and scale
        for answer in (answer for table in tables for answer in table.answers):
            self._answers[self.roster.person(answer.row.participant)].append(answer)
            for factor, level in answer.levels.items():
                self._levels[factor].add(level)
            if answer.phase == BEFORE:
                self._befores[answer.row.sheet.path, answer.scale] = answer
        conditions = (
            {a.levels.get("condition") for a in own} - {None} for own in self._answers.values()
        )
        # Where each person was put in one group, that tells nothing of which recording is meant.
        self._has_groups = len(self._levels["condition"]) > 1 and max(map(len, conditions)) == 1

    def fill(self, entries: Sequence[Entry], threshold: float | None) -> None:
        self._name_people(entries)
        for entry in entries:
            for factor in FACTORS:
                if factor not in entry.levels and (level := self._level(entry, factor)):
                    entry.levels[factor] = level
        shown = {
            f
            for e in entries
            for f, level in e.levels.items()
            if level_of(level, f) in self._levels[f]
        }
        counts = Counter(entry.participant for entry in entries)
        mains = {entry.participant for entry in entries if not _is_warm_up(entry)}
        timed: set[Answer] = set()
        for entry in entries:
            fitting = self._fitting(entry, shown, counts[entry.participant])
            if _is_warm_up(entry) and entry.participant in mains:
                named = [a for a in fitting if a.row.file or "condition" in a.levels]
                if not named or self._has_groups:
                    fitting, entry.lack = (
                        [a for a in named if a.row.file],
                        "its name shows a baseline or practice",
                    )
            answers = self._nearest(entry, fitting)
            try:
                entry.label = label_of(answers, threshold)
            except DataError as error:
                raise DataError(f"For {entry.path}, {error}") from error
            entry.levels = _agreed_levels([*entry.rows, *(a.row for a in fitting)]) | entry.levels
            own = (
                {a for a in answers if a.t_s is not None}
                if entry.label and entry.label.t
                else set()
            )
            if own & timed:
                raise DataError(
                    f"{entry.path} is a second recording of someone whose ratings are timed. "
                    f"{HOW_TO_NAME}"
                )
            timed |= own

    def absent(self, entries: Sequence[Entry]) -> list[str]:
        present = {entry.participant for entry in entries}
        people = dict.fromkeys(self.roster.person(row.participant) for row in self._rows)
        return [
            self.roster.spelling(person) for person in people if person and person not in present
        ]

    def _name_people(self, entries: Sequence[Entry]) -> None:
        """By `paths`, a `file` cell, the path, or the recording's own column, in that order."""
        by_ending = defaultdict(list)
        for row in (row for row in self._rows if row.file):
            by_ending[ending_of(row.file)].append(row)
        for entry in entries:
            entry.levels = self._about.named_by(entry.relative) or {}
            entry.name = entry.levels.pop("participant", "")
            entry.rows = [
                row for ending in endings(entry.relative) for row in by_ending.get(ending, ())
            ]
            if (
                not entry.name
                and len({self.roster.person(row.participant) for row in entry.rows}) == 1
            ):
                entry.name = entry.rows[0].participant
        unnamed = [entry for entry in entries if not entry.name]
        paths = [entry.relative for entry in unnamed]
        if self._tables:
            names = [
                self.roster.spelling(owner) if owner else "" for owner in self.roster.owners(paths)
            ]
        else:
            own = [self._own_column(entry.path, "participant") or "" for entry in unnamed]
            names = own if all(own) else guess_participants(paths)
        for entry, name in zip(unnamed, names, strict=True):
            entry.name = (
                name or self._own_column(entry.path, "participant") or marked_id(entry.relative)
            )
        others = Roster(entry.name for entry in entries if entry.name)
        for entry in entries:
            entry.participant = self.roster.person(entry.name) or others.person(entry.name) or ()
            entry.rows = [
                r for r in entry.rows if self.roster.person(r.participant) == entry.participant
            ]

    def _level(self, entry: Entry, factor: str) -> str | None:
        text = entry.relative.with_suffix("").as_posix()
        found = list(levels_in(text, self._levels[factor]).values())
        if not found:
            found = numbered(text, factor)
            if found and _is_their_only_id(found[0], text, entry.participant):
                del found[:1]  # S07 is the person
        if len(set(found)) == 1:
            return found[0]
        is_wanted = factor == "condition" or self._levels[factor]
        return self._own_column(entry.path, factor) if is_wanted else None

    def _fitting(self, entry: Entry, shown: set[str], recordings: int) -> list[Answer]:
        own = self._answers.get(entry.participant, []) if entry.participant else []
        answers = [a for a in own if a.row in entry.rows or not a.row.file]
        if not entry.participant:
            entry.lack = "no listed id is in its path"
        elif not answers:
            entry.lack = f"no table has {'a row for it' if own else entry.name}"
        for factor in FACTORS:
            level = level_of(entry.levels.get(factor, ""), factor)
            given = {a.levels[factor] for a in answers if factor in a.levels and not a.row.file}
            is_group = factor == "condition" and self._has_groups
            if factor not in shown and (is_group or recordings <= max(len(given), 1)):
                continue  # nothing shows it, and nothing need
            kept = [a for a in answers if _fits(a, factor, level)]
            if answers and not any(a.phase != BEFORE for a in kept) and given:
                entry.lack = (
                    f"the tables have {entry.name} only for {factor} {', '.join(sorted(given))}"
                )
            answers = kept
        return answers

    def _nearest(self, entry: Entry, answers: list[Answer]) -> list[Answer]:
        """Two studies may use the same id, so the tables nearest to the recording answer."""

        def shared(answer: Answer) -> int:
            paths = entry.path.absolute(), answer.row.sheet.path.absolute()
            return len(Path(os.path.commonpath(paths)).parts)

        def nearness(answer: Answer) -> tuple[int, int]:
            return shared(answer), -len(answer.row.sheet.path.absolute().parts)

        later = [answer for answer in answers if answer.phase != BEFORE]
        best = max((nearness(a) for a in later if not math.isnan(a.score)), default=(0, 0))
        found = [answer for answer in later if nearness(answer) == best]
        found += [a for a in answers if a.phase == BEFORE and shared(a) >= best[0]]
        # Where others were asked before, a total alone would be scored by another rule.
        asked = {answer.scale for answer in found if answer.phase == BEFORE}
        for other in self._befores.values():
            if other.scale not in asked and shared(other) >= best[0]:
                found.append(replace(other, score=math.nan))
                entry.lack = (
                    f"its {other.scale.name} from before is missing" if later else entry.lack
                )
        return found


def _is_warm_up(entry: Entry) -> bool:
    """How someone felt after the main recording says nothing of such a one."""
    return not _WARM_UPS.isdisjoint(key_of(split_humps(entry.relative.as_posix())))


def _fits(answer: Answer, factor: str, level: str) -> bool:
    """A row that names its file needs no more, but a column of it may still be another's."""
    is_settled = answer.row.file and factor in answer.row.levels
    return bool(is_settled) or answer.levels.get(factor, level) == level


def _is_their_only_id(number: str, text: str, person: Key) -> bool:
    is_always_marked = key_of(text).count(number) == numbered(text, "visit").count(number)
    return is_always_marked and person in ((number,), ("s", number))


def _agreed_levels(rows: list[Row]) -> dict[str, str]:
    given = {
        factor: {row.levels[factor] for row in rows if factor in row.levels} for factor in FACTORS
    }
    return {factor: levels.pop() for factor, levels in given.items() if len(levels) == 1}
