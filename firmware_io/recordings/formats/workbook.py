"""Excel workbooks. A sheet is read as text, with the same treatment of titles as any table."""

import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sealegs.base.errors import DataError, NotARecording, OpenQuestions
from sealegs.firmware_io.delimited.lines import MAX_COLUMNS
from sealegs.firmware_io.recordings.formats.source import MAX_WHOLE_BYTES, TABS, Source, text_of
from sealegs.firmware_io.recordings.logs.text.header import count_recognised

WORKBOOKS = (".xlsx", ".xlsm")
Sheet = list[list[object]]
_MAX_ROWS = 1 << 20
_HEADER_ROWS = 20


def open_workbook(path: Path, wanted: str | None) -> Source:
    sheets = read_sheets(path, MAX_WHOLE_BYTES)
    names = [name for name in sheets if name.lower() == (wanted or "").lower()]
    if not wanted:
        counts = {name: _most_recognised(rows) for name, rows in sheets.items()}
        names = [name for name in sheets if 2 * counts[name] > max(counts.values())]
        names = names or list(sheets)[:1]
    if not names:
        error = DataError if wanted else NotARecording
        raise error(f"{path} has no sheet {wanted or 'with a table'}. It has: {', '.join(sheets)}.")
    if names[1:]:
        raise OpenQuestions(
            f"{path}: its sheets {', '.join(names)} each hold motion. "
            "Pick one with --use sheet=NAME.",
            ("--use", f"sheet={names[0]}"),
        )
    width = max(map(len, sheets[names[0]]))
    chunks = list(text_of((row + [None] * (width - len(row)) for row in sheets[names[0]]), width))
    return Source(f"sheet {names[0]}", chunks.__iter__, dialect=TABS)


def read_sheets(path: Path, max_bytes: int) -> dict[str, Sheet]:
    """The cells of each sheet that holds a table."""
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles
        try:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > max_bytes:
                raise ValueError(f"it unpacks to over {max_bytes >> 20} MB")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {sheet.title: list(_filled(sheet)) for sheet in book.worksheets}
        except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
            raise DataError(
                f"Cannot read workbook {path}: {error}. Save the table as CSV."
            ) from error
    return {name: rows for name, rows in sheets.items() if sum(len(row) > 1 for row in rows) > 1}


def _filled(sheet: Any) -> Iterator[list[object]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for number, row in enumerate(sheet.iter_rows(values_only=True)):
        if number == _MAX_ROWS:
            raise ValueError(f"a sheet has over {_MAX_ROWS} rows")
        cells = list(row[:MAX_COLUMNS])
        while cells and cells[-1] is None:
            cells.pop()
        yield cells


def _most_recognised(rows: Sheet) -> int:
    titles = ([str(cell) for cell in row] for row in rows[:_HEADER_ROWS])
    return max(count_recognised(title, tuples=True) for title in titles)
