"""The top of a table: where its rows start, and a name for each number in a row."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, filterfalse, islice, pairwise
from statistics import mode

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError, NotARecording
from sealegs.firmware_io.delimited.dialect import Dialect, Packed, is_remark, trimmed, unpack
from sealegs.firmware_io.recordings.logs.columns import (
    NO_WEARER,
    find_groups,
    find_signals,
    role_of,
)
from sealegs.firmware_io.recordings.logs.text.headerless import guess_names
from sealegs.firmware_io.recordings.logs.vocabulary import MATRICES, words_of

MAX_TITLE_LINES = 200
_SAMPLE_ROWS = 600
_ALIKE_ROWS = 40  # more than any block of settings above a header
_LISTED_PARTS = re.compile(r"(.*?)[(\[]\s*(\w+(?:\s*[,;/ ]\s*\w+){2,3})\s*[)\]](.*)")
_PART_NAMES = {"x", "y", "z", "w", "yaw", "pitch", "roll"}
_ROTATOR = {"p": "pitch", "y": "yaw", "r": "roll"}


@dataclass(frozen=True)
class Shape:
    """How a row's cells open out into columns: one each, or one for each item of a tuple."""

    dialect: Dialect
    tuples: list[Packed | None]  # an example of each cell that is a tuple

    @property
    def sizes(self) -> list[int]:
        return [len(packed.items) if packed else 1 for packed in self.tuples]

    def open_out(self, cells: Sequence[str]) -> list[str]:
        """A damaged tuple leaves its text in each of its columns, where it is not a number."""
        columns: list[str] = []
        for cell, example in zip(cells, self.tuples, strict=False):
            if example is None:
                columns.append(cell)
            elif (packed := unpack(cell)) and len(packed.items) == len(example.items):
                columns += packed.items
            else:
                columns += [cell and f"({cell}"] * len(example.items)
        return columns


@dataclass(frozen=True)
class Header:
    shape: Shape
    names: list[str]  # of each column
    lines: list[str]  # all that stand above the first row
    sample: list[list[str]]  # the columns of the first rows, each as long as `names`
    is_guessed: bool

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.sample]

    def numbers(self, columns: Iterable[int]) -> Floats:
        """The sample's rows in which each of these columns has a number."""
        columns, number = list(columns), self.shape.dialect.number
        values = np.array([[number(row[i]) for i in columns] for row in self.sample])
        return np.asarray(values[np.isfinite(values).all(axis=1)])


def read_header(lines: Sequence[str], dialect: Dialect, given: str | None) -> Header:
    """Find the header among the first lines of a file, unless its text is `given`."""
    start = _first_row(lines, dialect)
    shape, sample = _sample(lines[start:], dialect)
    titles = [Dialect(",").split(given)] if given else list(_headers(lines[:start], dialect))
    scored = [(count_recognised(names := _open_names(title, shape)), names) for title in titles]
    score, names = max(reversed(scored), key=lambda pair: pair[0], default=(0, []))
    filled = mode(len(trimmed(row)) for row in sample)
    is_named = any(len(other) == filled for _, other in scored)
    if not (score or is_named):
        names = guess_names([row[:filled] for row in sample], dialect, bool(given))
    elif not score:
        names = next(other for _, other in reversed(scored) if len(other) == filled)
    _check_width(names, sample, filled, dialect)
    return _padded(shape, names, lines[:start], sample, is_guessed=not (score or is_named))


def known_header(lines: Sequence[str], dialect: Dialect, title: list[str], start: int) -> Header:
    """For a format that names its columns itself, and whose rows begin at line `start`."""
    if all(map(is_remark, lines[start:])):
        raise NotARecording("it has no rows. Check that it is the right file, saved in full.")
    shape, sample = _sample(lines[start:], dialect)
    return _padded(shape, _open_names(title, shape), lines[:start], sample, is_guessed=False)


def _sample(lines: Sequence[str], dialect: Dialect) -> tuple[Shape, list[list[str]]]:
    rows = [dialect.split(line) for line in islice(filterfalse(is_remark, lines), _SAMPLE_ROWS)]
    width = mode(map(len, rows))
    rows = [row for row in rows if len(row) == width]
    shape = Shape(dialect, [_example_tuple(cells) for cells in zip(*rows, strict=True)])
    return shape, [shape.open_out(row) for row in rows] if any(shape.tuples) else rows


def _padded(
    shape: Shape, names: list[str], above: Sequence[str], sample: list[list[str]], is_guessed: bool
) -> Header:
    names = names + [""] * (sum(shape.sizes) - len(names))
    padded = [row + [""] * (len(names) - len(row)) for row in sample]
    return Header(shape, names, list(above), padded, is_guessed)


def _first_row(lines: Sequence[str], dialect: Dialect) -> int:
    """Rows start after the last line of names, with the first line that is like the others."""
    counts: dict[int, tuple[int, int]] = {}  # a line's numbers, and its cells
    for i, line in enumerate(lines[: MAX_TITLE_LINES + _ALIKE_ROWS]):
        if not is_remark(line) and (cells := dialect.split(line)):
            counts[i] = (sum(map(dialect.is_numeric, cells)), len(cells))
            if counts[i][0] > 1 and list(counts.values()).count(counts[i]) == _ALIKE_ROWS:
                break
    numeric = [count for count in counts.values() if count[0]]
    if not numeric:
        raise NotARecording("it has no rows of numbers. Check that it is the right file.")
    numbers, width = mode(numeric[len(numeric) // 2 :])
    alike = [i for i, count in counts.items() if count[1] >= width and 2 * count[0] > numbers]
    start = min(alike)
    for i in reversed(range(min(start + 10, len(lines)))):
        names = _names_in(lines[i], dialect)
        is_header = not any(map(dialect.is_numeric, names)) and count_recognised(names, tuples=True)
        if is_header and i < max(alike) and 2 * len(names) > width:
            if i > start and lines[i] in lines[:start]:
                continue  # the header again
            return next(j for j, count in counts.items() if j > i and count[0])
    return start


def _names_in(line: str, dialect: Dialect) -> list[str]:
    return trimmed(dialect.split(re.sub(r"^\s*(#+|//|%)\s*(?![,;\t])", "", line)))


def _headers(lines: Sequence[str], dialect: Dialect) -> Iterator[list[str]]:
    """Each of the last lines, and each joined to the one above: a name and its unit or part."""
    rows = [_names_in(line, dialect) for line in lines]
    rows = [names for names in rows if 2 * sum(map(dialect.is_numeric, names)) < len(names)][-10:]
    for upper, lower in pairwise(rows):
        if len(upper) > 1 and len(lower) > 1:
            upper = upper + [""] * (len(lower) - len(upper))
            lower = lower + [""] * (len(upper) - len(lower))
            spanning = accumulate(upper, _spanned)
            yield [f"{above} {below}".strip() for above, below in zip(spanning, lower, strict=True)]
    yield from rows


def _spanned(left: str, name: str) -> str:
    """A merged cell leaves blanks to the right of its name."""
    return name or left


def count_recognised(names: Sequence[str], tuples: bool = False) -> int:
    """How many pose and signal columns a header names. With `tuples`, a name may be a tuple's."""
    matrices = [name for name in names if tuples and not MATRICES.isdisjoint(words_of(name))]
    firsts = (f"{name} 0" for name in names if tuples and name not in matrices)
    groups = find_groups([*names, *firsts, *(f"{n} {i}" for n in matrices for i in range(12))])
    roles = {role_of(group.owner) for group in groups if group.is_whole} - {NO_WEARER}
    details = sum(
        len(group.parts) * (1 + group.is_whole) + bool(group.unit) + bool(group.quantity)
        for group in groups
    )
    return details + len(roles) + len(find_signals(names))


def _example_tuple(cells: Sequence[str]) -> Packed | None:
    filled = [cell for cell in cells if cell][:5]
    tuples = [packed for cell in filled if (packed := unpack(cell))]
    if 2 * len(tuples) <= len(filled):
        return None
    size = mode(len(packed.items) for packed in tuples)
    return next(packed for packed in tuples if len(packed.items) == size)


def _open_names(title: Sequence[str], shape: Shape) -> list[str]:
    """A name for each column. A header may list the parts that the rows pack, or the reverse."""
    listed = [_listed_parts(name) for name in title]
    if len(title) > len(shape.tuples) or not any(shape.tuples):
        return [name for names in listed for name in names]
    opened: list[str] = []
    for name, names, packed in zip(title, listed, shape.tuples, strict=False):
        if packed is None:
            opened.append(name)
        elif len(names) == len(packed.items):
            opened += names
        else:
            opened += [f"{name} {part}" for part in _parts_of(packed, name)]
    return opened


def _listed_parts(name: str) -> list[str]:
    """`Rot (w, x, y, z)` names four columns."""
    if match := _LISTED_PARTS.fullmatch(name[:200]):
        parts = re.findall(r"\w+", match[2].lower())
        if _PART_NAMES.issuperset(parts):
            return [f"{match[1]} {part} {match[3]}" for part in parts]
    return [name]


def _parts_of(packed: Packed, name: str) -> list[str]:
    if set(packed.labels) == set(_ROTATOR):
        return [_ROTATOR[label] for label in packed.labels]
    if all(packed.labels):
        return packed.labels
    order = re.search(r"xyzw|wxyz", name.lower())
    if order and len(packed.items) == 4:
        return list(order[0])
    return [str(i) for i in range(len(packed.items))]


def _check_width(names: list[str], sample: list[list[str]], filled: int, dialect: Dialect) -> None:
    spare = [cell for row in sample[:20] for cell in row[len(names) : filled]]
    if any(map(dialect.is_numeric, spare)):
        has_points = any("." in cell for row in sample[:20] for cell in row)
        remedy = "Name every column with --columns."
        if dialect.separator == "," and not has_points:
            remedy = "Commas seem to be its decimal mark too: log it with semicolons or points."
        raise DataError(f"its header has {len(names)} columns but its rows have {filled}. {remedy}")
