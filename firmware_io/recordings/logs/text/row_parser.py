"""Lines of text to an array of numbers.

Regular lines are flattened by a few string replacements and parsed by NumPy. The rest go through
a cell-by-cell reading, which defines the result. Blank cells become NaN, and damaged ones infinity.
"""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import compress, repeat

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.firmware_io.delimited.dialect import COMMENT_MARKS, is_remark, trimmed
from sealegs.firmware_io.recordings.logs.text.header import Header

Converter = Callable[[str], float]
BLANKS = frozenset(("", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat"))
_RETRY_LINES = 64


class RowParser:
    """Parses the `wanted` columns. A line that ends before column `reach` was cut short."""

    def __init__(
        self, header: Header, wanted: Sequence[int], converters: Mapping[int, Converter], reach: int
    ) -> None:
        self._shape, self._dialect = header.shape, header.shape.dialect
        self._wanted, self._reach = list(wanted), reach
        self._converters: dict[int | str, Converter] = dict(converters.items())
        self._width = sum(self._shape.sizes)
        self._names = len(header.names)
        self._titles = frozenset(header.lines)
        self._separator = self._dialect.separator.replace(" ", "\t")
        tuples = [packed for packed in self._shape.tuples if packed]
        between = {gap: self._separator for packed in tuples for gap in packed.gaps[1:-1]}
        around = {gap: "" for packed in tuples for gap in (packed.gaps[0], packed.gaps[-1]) if gap}
        swaps = between | around
        self._swaps = [('"', ""), *sorted(swaps.items(), key=lambda swap: -len(swap[0]))]
        is_spaced = self._dialect.separator == " "
        self._may_be_clean = not (tuples or is_spaced or self._dialect.decimal_comma)
        if self._separator != ",":
            self._swaps.append((",", "." if self._dialect.decimal_comma or tuples else ","))

    def parse(self, text: str) -> Floats:
        """One row for each line that is not a remark, from a chunk of `read_chunks`."""
        if not text.endswith("\n"):  # the last line, which a crash may have cut anywhere
            rows = self.parse_slowly([text])[0]
            return rows[~np.isinf(rows).any(axis=1)]
        if (clean := self._load_clean(text)) is not None:
            return clean
        flat = self._flatten(text)
        counts = np.fromiter(map(str.count, flat, repeat(self._separator)), int, len(flat))
        is_regular = counts == self._width - 1
        if any(mark[0] in text for mark in COMMENT_MARKS):
            is_regular &= [not line.lstrip().startswith(COMMENT_MARKS) for line in flat]
        rows = np.full((len(flat), len(self._wanted)), np.nan)
        if is_regular.any():
            rows[is_regular] = self._load(list(compress(flat, is_regular.tolist())))
        again = np.flatnonzero(~np.isfinite(rows).any(axis=1))
        if not len(again):
            return rows
        lines = text.split("\n")
        slow, is_row = self.parse_slowly([lines[i] for i in again])
        rows[again[is_row]] = slow
        return np.delete(rows, again[~is_row], axis=0)

    def parse_slowly(self, lines: Sequence[str]) -> tuple[Floats, np.ndarray]:
        """The rows, and which lines gave one."""
        is_row = [not (is_remark(line) or line in self._titles) for line in lines]
        rows = [self._parse_line(line) for line in compress(lines, is_row)]
        return np.array(rows).reshape(-1, len(self._wanted)), np.array(is_row)

    def _load_clean(self, text: str) -> Floats | None:
        """The usual chunk needs no preparing. None if this one does."""
        if not self._may_be_clean or '"' in text or any(mark[0] in text for mark in "#%`"):
            return None
        lines = text.split("\n")[:-1]
        is_whole = len(self._wanted) == self._width  # NumPy then checks the width itself
        if is_whole or text.count(self._separator) == len(lines) * (self._width - 1):
            with suppress(ValueError):
                rows = self._loadtxt(lines, None if is_whole else self._wanted)
                if rows.shape[1] == len(self._wanted) and np.isfinite(rows).all():
                    return rows
        return None

    def _loadtxt(self, lines: list[str], columns: list[int] | None) -> Floats:
        with warnings.catch_warnings(action="ignore"):  # that there are no rows
            return np.loadtxt(
                lines,
                delimiter=self._separator,
                usecols=columns,
                converters=self._converters or None,
                comments=None,
                encoding=None,
                ndmin=2,
            )

    def _flatten(self, text: str) -> list[str]:
        """Each line as plain numbers between separators, with `nan` in place of nothing."""
        for old, new in self._swaps:
            if old != new and old[0] in text:
                text = text.replace(old, new)
        if self._dialect.separator == " ":
            return ["\t".join(line.split()) for line in text[:-1].split("\n")]
        mark, codes = self._separator, np.frombuffer(f"\n{text}".encode(), np.uint8)
        is_edge = (codes == ord(mark)) | (codes == ord("\n"))
        if (is_edge[1:] & is_edge[:-1]).any():
            text = f"\n{text}"
            for pair in (mark + mark, mark + mark, mark + "\n", "\n" + mark):
                text = text.replace(pair, f"{pair[0]}nan{pair[1]}")
            text = text[1:]
        return text[:-1].split("\n")

    def _load(self, lines: list[str]) -> Floats:
        """NaN rows stand in for any that NumPy refuses, and for a few around them."""
        with suppress(ValueError):
            return self._loadtxt(lines, self._wanted)
        if len(lines) <= _RETRY_LINES:
            return np.full((len(lines), len(self._wanted)), np.nan)
        starts = range(0, len(lines), _RETRY_LINES)
        return np.concatenate([self._load(lines[i : i + _RETRY_LINES]) for i in starts])

    def _parse_line(self, line: str) -> list[float]:
        cells = self._dialect.split(line)
        spare = trimmed(cells[len(self._shape.tuples) :])
        columns = self._shape.open_out(cells) + spare
        if len(columns) <= self._reach or any(
            map(self._dialect.is_numeric, columns[self._names :])
        ):
            return [math.inf] * len(self._wanted)
        columns += [""] * (self._names - len(columns))
        return [self._converters.get(i, self._number)(columns[i]) for i in self._wanted]

    def _number(self, cell: str) -> float:
        value = self._dialect.number(cell)
        return math.inf if math.isnan(value) and cell.lower() not in BLANKS else value
