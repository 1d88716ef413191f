"""Small tables of any kind, such as labels or choices, read whole as cells of text."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.dialect import Dialect, is_remark, trimmed
from sealegs.firmware_io.delimited.lines import read_chunks, sniff_file

MAX_SMALL_TABLE_BYTES = 32 << 20

# Headings that mean the same in every kind of table, as patterns for `Cells.find`.
PERSON = r"(participant|subject|subj|person|wearer)s?(id|no|nr|number|code)?|ppid"
FILE = r"(file|recording)(name|path)?|path"


_UNIT = re.compile(r"|-|%|s|sec|min|years|points|[(\[]\D*[)\]]")


@dataclass(frozen=True)
class Cells:
    """A table whose rows are each as long as its header."""

    header: list[str]
    rows: list[list[str]]
    line_numbers: list[int]  # of each row, from 1
    dialect: Dialect

    def number(self, cell: str) -> float:
        """The number in a cell, or NaN if it holds none."""
        return self.dialect.number(cell)

    def find(self, *patterns: str) -> int | None:
        """The first column whose whole `plain_name` matches. Earlier patterns win."""
        names = [plain_name(heading) for heading in self.header]
        matches = (i for p in patterns for i, name in enumerate(names) if re.fullmatch(p, name))
        return next(matches, None)

    def column(self, *patterns: str) -> list[str] | None:
        """The cells of the column that `find` finds."""
        index = self.find(*patterns)
        return None if index is None else [row[index] for row in self.rows]


def plain_name(text: str) -> str:
    """Lower-case letters and digits alone, so that `Participant ID` equals `participant_id`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def read_cells(path: Path) -> Cells:
    """A whole table, less its titles, comments and empty rows."""
    if path.stat().st_size > MAX_SMALL_TABLE_BYTES:
        raise DataError(
            f"{path} is over {MAX_SMALL_TABLE_BYTES >> 20} MB, too large for this kind of table. "
            "Check that it is the right file."
        )
    lines = "".join(read_chunks(path)).split("\n")
    dialect = sniff_file(path, lines)
    numbered = [(number, row) for number, row in _rows(path, lines, dialect) if row]
    if not numbered:
        raise DataError(f"{path} has only empty cells. Check that it is the right file.")
    start = _header_index(numbered[:200], dialect)
    header, body = numbered[start][1], numbered[start + 1 :]
    if body and all(map(_UNIT.fullmatch, body[0][1])):
        del body[0]
    for number, row in body:
        if len(row) > len(header) and dialect.separator == "," and row[-1].isdigit():
            raise DataError(
                f"{path}, line {number}, has more cells than the header. "
                "If commas are also its decimal mark, save it with semicolons."
            )
    body = [(number, row) for number, row in body if row != header]
    rows = [(row + [""] * len(header))[: len(header)] for _, row in body]
    return Cells(header, rows, [number for number, _ in body], dialect)


def _rows(path: Path, lines: list[str], dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Numbered rows. Unlike in a recording, a quoted cell may run over several lines."""
    # A column may be called "#", so only a mark that starts some text makes a comment.
    kept = (
        "" if is_remark(line) and not re.match(r"[#%][,;\t]", line) else line.strip(" ") + "\n"
        for line in lines
    )
    reader = csv.reader(kept, delimiter=dialect.separator, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, trimmed([cell.strip() for cell in row])
    except csv.Error as error:
        raise DataError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from error


def _header_index(numbered: list[tuple[int, list[str]]], dialect: Dialect) -> int:
    """The first row as wide as most, unless it is a setting or a title above a row of names."""
    numbers, rows = zip(*numbered, strict=True)
    width = median_low(map(len, rows[len(rows) // 2 :]))
    wide = [i for i, row in enumerate(rows) if len(row) >= width]
    is_text = [not any(map(dialect.is_numeric, row)) for row in rows]
    first = wide[0]
    if (
        first + 1 in wide
        and not all(rows[first][1:])
        and all(rows[first + 1])
        and is_text[first + 1]
    ):
        return first + 1  # below the names of groups of columns
    if not any(is_text[wide[-1] :]):
        for i in wide[1:6]:
            is_set_apart = numbers[i] > numbers[i - 1] + 1 and rows[i] != rows[first]
            if is_text[i] and all(rows[i]) and is_set_apart:
                return i
    settings = {i for i in wide if rows[i][0].endswith(":") or (width == 2 and not is_text[i])}
    return next((i for i in wide[:6] if i not in settings), first)
