"""A text table or the sheets of a workbook, and the columns that say whose each row is."""

import csv
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.cells import (
    MAX_SMALL_TABLE_BYTES,
    PERSON,
    Cells,
    plain_name,
    read_cells,
)
from sealegs.firmware_io.recordings.formats.workbook import WORKBOOKS, read_sheets
from sealegs.firmware_io.studies.about import ABOUT, About
from sealegs.firmware_io.studies.names import key_of

_NUMBER = r"(id|no|nr|num|number)?"
# Patterns for whole headings, as `plain_name` gives them.
FACTOR_HEADINGS = {
    "condition": r"(exp|experimental)?cond(ition)?(name|id)?|treatment|scene|scenario|technique",
    "visit": rf"(session|visit|day){_NUMBER}",
    "trial": rf"(trial|run){_NUMBER}",
}
PARTICIPANT = (
    rf"{PERSON}|p?pid|(vp|your|personal)(code|id|nr)"
    r"|.*(participant|subject|study)(id|number|code).*"
)
_ANY_ID = r"s?id|user(id)?|recordid"
_FORM_HEADINGS = r"starttime|completiontime|timestamp|submitdate|startdate"
_QUALTRICS = {"startdate", "responseid", "recordeddate"}


@dataclass(frozen=True)
class Sheet:
    path: Path
    title: str  # empty for a text file
    cells: Cells
    codes: list[str]  # a survey tool's own names for the columns, or else the headings again

    @property
    def name(self) -> str:
        return f"{self.path}, sheet {self.title}" if self.title else str(self.path)

    def find(self, pattern: str) -> list[int]:
        pairs = enumerate(zip(self.cells.header, self.codes, strict=True))
        return [i for i, names in pairs if any(re.fullmatch(pattern, plain_name(n)) for n in names)]

    def values(self, column: int) -> list[str]:
        return [row[column] for row in self.cells.rows]

    def place(self, row: int, columns: list[int]) -> str:
        """As a spreadsheet names it, such as `ssq.xlsx Post!B3:Q3`."""
        ends = dict.fromkeys(_letters(column) for column in (min(columns), max(columns)))
        cells = ":".join(f"{letters}{self.cells.line_numbers[row]}" for letters in ends)
        return f"{self.path.name} {self.title + '!' if self.title else ''}{cells}"


def read_tables(path: Path) -> Iterator[Sheet]:
    if path.suffix.lower() not in WORKBOOKS:
        yield _sheet(path, "", read_cells(path))
        return
    with tempfile.TemporaryDirectory() as folder:
        # As text, a sheet gets the same treatment of titles, blanks and numbers as any table.
        copy = Path(folder, path.name)
        for title, rows in read_sheets(path, MAX_SMALL_TABLE_BYTES).items():
            with copy.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file, delimiter="\t").writerows(map(_on_one_line, rows))
            yield _sheet(path, title, read_cells(copy))


def declared_column(sheet: Sheet, heading: str) -> int | None:
    return next(iter(sheet.find(re.escape(plain_name(heading)))), None) if heading else None


def participant_column(sheet: Sheet, about: About) -> int | None:
    declared = declared_column(sheet, about.participant_column or "")
    if declared is not None:
        return declared
    named = [column for column in sheet.find(PARTICIPANT) if any(sheet.values(column))]
    columns = named or sheet.find(_ANY_ID)
    if len({tuple(map(key_of, sheet.values(column))) for column in columns}) > 1:
        doubt = " and ".join(repr(sheet.cells.header[column][:40]) for column in columns[:2])
        raise _which_column(sheet, f"{doubt} could each name the participant")
    if columns and not named and _may_count_rows(sheet, columns[0]):
        raise _which_column(sheet, f"{sheet.cells.header[columns[0]]!r} may only count the rows")
    return columns[0] if columns else None


def _sheet(path: Path, title: str, cells: Cells) -> Sheet:
    """Qualtrics heads its columns with codes, then the questions, and perhaps a row of JSON."""
    codes = cells.header
    has_codes = len(_QUALTRICS & set(map(plain_name, codes))) > 1 and cells.rows
    if not (has_codes and len(_QUALTRICS & set(map(plain_name, cells.rows[0]))) > 1):
        return Sheet(path, title, cells, codes)
    status = cells.find("status")
    kept = [
        i
        for i, row in enumerate(cells.rows)
        if i and "ImportId" not in row[0] and (status is None or row[status] != "Survey Preview")
    ]
    rows, numbers = [cells.rows[i] for i in kept], [cells.line_numbers[i] for i in kept]
    cells = replace(cells, header=cells.rows[0], rows=rows, line_numbers=numbers)
    return Sheet(path, title, cells, codes)


def _may_count_rows(sheet: Sheet, column: int) -> bool:
    """It rises from row to row, and the table is a form's or has another column like ids."""
    numbers = [int(cell) for cell in sheet.values(column) if cell.isdecimal()]
    if len(numbers) < len(sheet.cells.rows) or numbers != sorted(set(numbers)):
        return False
    others = (sheet.values(other) for other in range(len(sheet.codes)) if other != column)
    return bool(sheet.find(_FORM_HEADINGS)) or any(_are_ids(cells, numbers) for cells in others)


def _are_ids(cells: list[str], counted: list[int]) -> bool:
    keys = list(map(key_of, cells))
    are_coded = all(len(key) == 2 and key[0].isalpha() and key[1].isdigit() for key in keys)
    is_shuffled = cells != list(map(str, counted)) and set(cells) == set(map(str, counted))
    return len(set(keys)) == len(keys) > 2 and (are_coded or is_shuffled)


def _which_column(sheet: Sheet, doubt: str) -> DataError:
    return DataError(
        f'{sheet.name}: {doubt}. Say which column does, with participant_column = "..." in {ABOUT}.'
    )


def _on_one_line(row: list[object]) -> list[object]:
    """So that line numbers stay row numbers."""
    return [" ".join(cell.split()) if isinstance(cell, str) else cell for cell in row]


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
