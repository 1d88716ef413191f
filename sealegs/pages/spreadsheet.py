"""Tables as CSV files, which a spreadsheet opens without running anything in them."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from sealegs.base.writing import writing

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')  # some locales split at a semicolon


def write_csv(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], public: bool = False
) -> None:
    """None and NaN are empty cells. Text that would be a formula gets an apostrophe before it."""
    text = "".join(",".join(map(_cell, row)) + "\r\n" for row in chain([header], rows))
    # Excel takes a file for UTF-8 only if it has the mark, which other readers may not expect.
    encoding = "ascii" if text.isascii() else "utf-8-sig"
    with writing(path, public) as file:
        file.write(text.encode(encoding, errors="replace"))


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if not isinstance(value, str):
        return str(int(value) if isinstance(value, bool) else value)
    text = f"'{value}" if _FORMULA.match(value) else value
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text
