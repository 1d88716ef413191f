"""How a table is punctuated: separators, decimal marks, and tuples within cells."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from statistics import mode

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
COMMENT_MARKS = ("#", "//", "%", "```")

_BRACKETED = r'"[^"]*"|\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>'
_NEEDS_CARE = re.compile(r'["(\[{<:]')
_TORN_TUPLE = re.compile(r'"\([-\d.,]+"')  # a spreadsheet took its items for cells, and quoted them
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
# Between spaces, a date keeps its time and a name keeps its unit.
_SPACED_CELL = re.compile(rf"(?:{_BRACKETED}|(?<=\d) (?=\d\d?:\d\d:)| (?=[(\[][^\d\s-])|\S)+")
_DIGITS = r"[-+]?(?:\d+(?:{0}\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|-?inf(?:inity)?"
_ITEM = {
    spaced: re.compile(rf"({_DIGITS.format(marks)})", re.I)
    for spaced, marks in ((True, r"(?:\.|,(?=\d))"), (False, r"\."))
}
_SPACED_ITEMS = re.compile(r"\d,?\s+\S+\s|[;|]")
_OPENING = re.compile(r"""(?:\w*[(\[{<]\s*)?(?:["']*([a-z]+)["']*\s*[=:]\s*)?""", re.I)
_BETWEEN = re.compile(r"""(?:[,;|]\s*|\s+)(?:["']*([a-z]+)["']*\s*[=:]\s*)?""", re.I)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.' \u00a0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_COMMA_DECIMAL = re.compile(r"[-+]?\d*,\d+(?:e[-+]?\d+)?", re.I)
_POINT_DECIMAL = re.compile(r"[-+]?\d*\.\d+(?:e[-+]?\d+)?", re.I)


@dataclass(frozen=True)
class Packed:
    """Several numbers in one cell, such as `(1.0, 2.0, 3.0)` or `X=1 Y=2 Z=3`."""

    items: list[str]
    gaps: list[str]  # the text before, between and after the items
    labels: list[str]  # empty strings where the items have none


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal_comma: bool = False

    def split(self, line: str) -> list[str]:
        """The cells of a line. A separator within quotes or brackets does not end a cell."""
        if '"(' in line and _TORN_TUPLE.search(line):
            line = line.replace('"', "")
        if not _NEEDS_CARE.search(line):
            cells = line.split(None if self.separator == " " else self.separator)
        elif self.separator == " ":
            cells = _SPACED_CELL.findall(line)
        else:
            cells = _cell_pattern(self.separator).findall(self.separator + line)
        return [cell.strip(' "\t\u00a0') for cell in cells]

    def number(self, cell: str) -> float:
        """The number in a cell, or NaN if it holds none."""
        if "_" in cell:  # Python would read the name 1_2 as 12
            return math.nan
        cell = cell.replace("\u2212", "-")
        if grouped := _GROUPED.fullmatch(cell):
            is_decimal_mark = grouped[1] == "." or (grouped[1] == "," and self.decimal_comma)
            if not (is_decimal_mark and cell.count(".") + cell.count(",") == 1):
                cell = cell.replace(grouped[1], "")
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            return math.nan

    def is_numeric(self, cell: str) -> bool:
        return not math.isnan(self.number(cell)) or unpack(cell) is not None


def unpack(cell: str) -> Packed | None:
    """The parts of a cell that holds three numbers or more."""
    # Where something else parts the items, a comma between digits is a decimal mark.
    pieces = _ITEM[bool(_SPACED_ITEMS.search(cell))].split(cell)
    items, gaps = pieces[1::2], pieces[::2]
    labels = _labels(tuple(gaps)) if len(items) > 2 and not _GROUPED.fullmatch(cell) else None
    return Packed([item.replace(",", ".") for item in items], gaps, labels) if labels else None


@lru_cache(maxsize=64)
def _labels(gaps: tuple[str, ...]) -> list[str] | None:
    """None unless the text around some numbers is the punctuation of a tuple."""
    marks = [_OPENING.fullmatch(gaps[0]), *map(_BETWEEN.fullmatch, gaps[1:-1])]
    is_closed = gaps[-1].strip() in tuple(")]}>") if set(gaps[0]) & set("([{<") else not gaps[-1]
    labels = [(mark[1] or "").lower() for mark in marks if mark]
    return labels if is_closed and all(marks) else None


def trimmed(cells: Sequence[str]) -> list[str]:
    """Without the blank cells that trailing separators leave."""
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return list(cells[:width])


def is_remark(line: str) -> bool:
    """Whether a line is a comment or an empty row."""
    start = line.lstrip('\t "')
    is_comment = start.startswith(COMMENT_MARKS) and not _SPREADSHEET_ERROR.match(start)
    return is_comment or not line.strip('\t;|, "')


def sniff(lines: Sequence[str]) -> Dialect:
    """The dialect under which the first lines of a file make the most sense."""
    content = [line for line in lines if not is_remark(line)] or [""]
    body = content[len(content) // 2 :][:20]  # far from titles, and from any footer
    separator = max(SEPARATORS, key=lambda mark: _sense(Dialect(mark), content[:30], body))
    cells = [cell for line in content[:200] for cell in Dialect(separator).split(line)]
    return Dialect(separator, _uses_decimal_comma(cells))


def _sense(dialect: Dialect, top: Sequence[str], body: Sequence[str]) -> float:
    """Score a separator: up for each number it yields or a header that fits, down for cells
    that still hold another separator."""
    bare = (re.sub(_BRACKETED, "", line) for line in body)
    if dialect.separator == " " and all(re.search(r"[\t;|]|,\D|[^-\d\s],", line) for line in bare):
        return -math.inf
    rows = [dialect.split(line) for line in body if dialect.separator in line]
    if 2 * sum(len(row) > 1 for row in rows) <= len(body):
        return -1e9 if dialect.separator == "," else -math.inf  # one column: nothing else to cut
    score = 1 + sum(
        1 if dialect.is_numeric(cell) else -bool(re.search(r"[,;|\t]", cell))
        for row in rows
        for cell in row
    ) / len(rows)
    width = mode(map(len, rows))
    has_header = any(
        width in (len(cells), len(trimmed(cells))) and not any(map(dialect.is_numeric, cells))
        for cells in map(dialect.split, top)
    )
    return score + 3 * abs(score) + 1 if has_header else score


def _uses_decimal_comma(cells: Iterable[str]) -> bool:
    """1,234 counts as a thousand only among decimal points and no other kind of comma."""
    distinct = set(cells)
    commas = list(filter(_COMMA_DECIMAL.fullmatch, distinct))
    if all(map(_GROUPED.fullmatch, commas)) and any(map(_POINT_DECIMAL.fullmatch, distinct)):
        return False
    return bool(commas)


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    return re.compile(rf'[{separator}]((?:[^{separator}"(\[{{<]+|{_BRACKETED}|[^{separator}])*)')
