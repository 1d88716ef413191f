"""Opening a label table, and finding its columns under the headings that people give them."""

import csv
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sealegs.firmware_io.delimited.cells import (
    MAX_SMALL_TABLE_BYTES,
    PERSON,
    Cells,
    plain_name,
    read_cells,
)
from sealegs.firmware_io.recordings.formats.workbook import WORKBOOKS, read_sheets
from sealegs.model_export.data.questionnaires import Questionnaire

# Patterns for whole headings, as `plain_name` gives them. The first that matches wins.
PARTICIPANT = (PERSON, r"[ps]?id|user(id)?")
VERDICT = (r".*(sickwell|wellsick|sickorwell).*", r"(is|motion|cyber)?sick(ness)?|label")
FMS = (r"fms(score|rating)?(020)?",)
UNITLESS_TIME = r"t|time|elapsed(time)?"
TIME = (rf"({UNITLESS_TIME})?(in)?(s|secs?|seconds?|mins?|minutes?)", UNITLESS_TIME)
PHASES = {"before": "pre|before|baseline", "after": "post|after"}


def read_tables(path: Path) -> Iterator[Cells]:
    """The table in a text file, or the one on each sheet of a workbook."""
    if path.suffix.lower() not in WORKBOOKS:
        yield read_cells(path)
        return
    with tempfile.TemporaryDirectory() as folder:
        # As text, a sheet gets the same treatment of titles, blanks and numbers as any table.
        copy = Path(folder, path.name)
        for rows in read_sheets(path, MAX_SMALL_TABLE_BYTES).values():
            with copy.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file, delimiter="\t").writerows(rows)
            yield read_cells(copy)


def phase_of(text: str) -> tuple[str | None, str]:
    """Whether a heading or cell says "before" or "after", and the rest of it as a plain name."""
    name = plain_name(text)
    for phase, words in PHASES.items():
        rest, count = re.subn(rf"({words})(test|exposure|vr)?", "", name, count=1)
        if count:
            return phase, rest
    return None, name


def item_columns(names: dict[int, str], form: Questionnaire) -> dict[str, list[int]]:
    """The columns that name or number each item of a questionnaire. Ideally there is one."""
    return {
        item: [
            column
            for column, name in names.items()
            if item in name or re.fullmatch(rf"{form.name.lower()}(q|item)?0?{number}", name)
        ]
        for number, item in enumerate(form.weights, 1)
    }


def total_column(names: dict[int, str], form: Questionnaire) -> list[int]:
    pattern = rf"(total)?{form.name.lower()}(total|ts)?(severity)?(score)?"
    return [column for column, name in names.items() if re.fullmatch(pattern, name)]
