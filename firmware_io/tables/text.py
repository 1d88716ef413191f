"""Text files as lines, and small tables of any kind (labels, choices) as cells."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

from firmware_io.errors import DataError
from firmware_io.tables.dialect import Dialect, is_remark, sniff, trimmed

MAX_LINE_CHARS = 65_536
MAX_COLUMNS = 4096
MAX_SMALL_TABLE_BYTES = 32 << 20
CHUNK_CHARS = 1 << 18

_UNIT = re.compile(r"|-|%|s|sec|min|years|points|[(\[]\D*[)\]]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")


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


def plain_name(text: str) -> str:
    """Lower-case letters and digits alone, so that `Participant ID` equals `participant_id`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def read_chunks(path: Path) -> Iterator[str]:
    """Runs of whole lines. Only the last can lack its newline, and then it is that line alone."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(CHUNK_CHARS)
        if len(_CONTROL.findall(text, 0, 4096)) > len(text[:4096]) / 50:
            if path.suffix.lower() in (".gz", ".bz2", ".xz", ".zst", ".zip", ".7z", ".tgz"):
                raise DataError(f"{path} is compressed. Unpack it first.")
            raise DataError(
                f"{path} is not UTF-8 text. Save a spreadsheet or UTF-16 file as CSV UTF-8; "
                "for a raw serial capture, name its tracker with --tracker."
            )
        while text:
            whole, newline, rest = text.rpartition("\n")
            if _has_long_line(text):
                raise DataError(
                    f"{path} has a line of over {MAX_LINE_CHARS} characters. "
                    "Save it as a table with one row a line."
                )
            if newline:
                yield whole + newline
            more = file.read(CHUNK_CHARS)
            if rest and not more:
                yield rest
            text = more and rest + more


def sniff_file(path: Path, lines: list[str]) -> Dialect:
    """The dialect of a file that starts with `lines`."""
    if all(map(is_remark, lines)):
        raise DataError(f"{path} has no rows. Check that it is the right file, saved in full.")
    if any(line.count(mark) >= MAX_COLUMNS for line in lines[:200] for mark in ",;|\t"):
        raise DataError(f"{path} has over {MAX_COLUMNS} columns. Keep only those that are needed.")
    return sniff(lines[:200])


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


def _has_long_line(text: str) -> bool:
    start = 0
    while len(text) - start > MAX_LINE_CHARS:
        start = text.rfind("\n", start, start + MAX_LINE_CHARS + 1) + 1
        if not start:
            return True
    return False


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
