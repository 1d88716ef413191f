"""Each person's runs with their rise in SSQ, for an analysis across participants."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.cells import FILE
from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.firmware_io.studies.about import About, read_about
from sealegs.firmware_io.studies.labels import label_of
from sealegs.firmware_io.studies.participants import Roster
from sealegs.firmware_io.studies.study import Survey
from sealegs.firmware_io.studies.tables.answers import Answer, NotLabels, Row, Table, read_answers
from sealegs.firmware_io.studies.tables.scales import SSQ
from sealegs.firmware_io.studies.tables.sheets import Sheet, participant_column, read_tables

_NO_SSQ = "Add a column ssq, or ssq_before and ssq_after, or the 16 items."


class Run(NamedTuple):
    ssq: float
    path: Path | None
    row: Row | None  # where the table lists the runs


def read_runs(source: Path, read: ReadOptions, result_column: str) -> dict[str, list[Run]]:
    """By person. `source` is a study's folder, or a table.

    A table may list the runs itself, with a `file` column or with results in `result_column`.
    """
    if source.is_dir():
        return _recorded_runs(Survey(source, read))
    sheets = [
        sheet for sheet in read_tables(source) if sheet.cells.find(FILE, result_column) is not None
    ]
    if not sheets:
        return _recorded_runs(Survey(source.parent, read, [source]))
    tables = [_table_of(sheet, read_about(source.parent)) for sheet in sheets]
    roster = Roster(row.participant for table in tables for row in table.rows)
    phases = defaultdict(set)
    for answer in (answer for table in tables for answer in table.answers):
        phases[answer.row].add(answer.phase)
    groups: dict[tuple[str, object], list[Answer]] = defaultdict(list)
    for answer in (a for table in tables for a in table.answers if a.scale is SSQ):
        row = answer.row
        name = roster.spelling(roster.person(row.participant) or ())
        # Before and after may be two rows. Otherwise each row is a run.
        is_half = phases[row] == {answer.phase} != {None}
        groups[name, (row.file, *row.levels.values()) if is_half and row.file else row].append(
            answer
        )
    runs = defaultdict(list)
    for (name, _), answers in groups.items():
        row, label = answers[0].row, label_of(answers, None)
        if not label:
            raise DataError(
                f"{source.parent / answers[0].place} gives {name} no SSQ. Fill that in."
            )
        runs[name].append(Run(label.score, source.parent / row.file if row.file else None, row))
    if not runs:
        raise DataError(f"{source} has no SSQ. {_NO_SSQ}")
    return runs


def _table_of(sheet: Sheet, about: About) -> Table:
    """With no column of participants, each file or row is a person."""
    cells, file = sheet.cells, sheet.cells.find(FILE)
    who = participant_column(sheet, about)
    who = cells.find("name", FILE) if who is None else who
    if who is None:
        who, pairs = len(cells.header), zip(cells.rows, cells.line_numbers, strict=True)
        cells = replace(
            cells, header=[*cells.header, ""], rows=[[*row, str(n)] for row, n in pairs]
        )
        sheet = replace(sheet, cells=cells, codes=[*sheet.codes, ""])
    try:
        table = read_answers(sheet, about, who=who, may_fall=True)
    except NotLabels as reason:
        raise DataError(f"{sheet.name} has no SSQ. {_NO_SSQ}") from reason
    lacking = [i for i, row in enumerate(cells.rows) if not row[who]]
    lacking += [row.index for row in table.rows if file is not None and not row.file]
    for index in lacking:
        line = cells.line_numbers[index]
        raise DataError(f"{sheet.name}, line {line}, lacks its participant or file. Fill that in.")
    return table


def _recorded_runs(survey: Survey) -> dict[str, list[Run]]:
    entries = survey.entries(scales=[SSQ])
    survey.raise_failures()
    if not entries:
        raise DataError(
            "No recording was found, and no table has a column named file or curiosity. Add one."
        )
    runs, names = defaultdict(list), {entry.participant: entry.name for entry in entries}
    for entry in entries:
        if not entry.label:
            raise DataError(
                f"{entry.path} has no SSQ: {entry.lack}. Add it, or list runs in a `file` column."
            )
        runs[names[entry.participant]].append(Run(entry.label.score, entry.path, None))
    return runs
