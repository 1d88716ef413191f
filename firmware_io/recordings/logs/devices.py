"""Tables in which several sensors take turns in the rows."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError
from sealegs.firmware_io.recordings.logs import vocabulary as known
from sealegs.firmware_io.recordings.logs.columns import role_named
from sealegs.firmware_io.recordings.logs.text.header import Header
from sealegs.firmware_io.recordings.logs.text.row_parser import Converter, RowParser
from sealegs.firmware_io.recordings.logs.vocabulary import words_of

Name = tuple[str, ...]
_MAX_DEVICES = 64
_FEWEST_ROWS = 3  # a name that is rarer is a damaged one
_SURE_RATIO = 5


@dataclass(frozen=True)
class Devices:
    """The sensors, and the column that says whose turn it is. Without one they go in order."""

    column: int | None = None
    names: tuple[Name, ...] = ((),)
    are_eyes: bool = False

    def converter(self) -> Converter:
        numbers = {name: float(number) for number, name in enumerate(self.names)}
        return lru_cache(1024)(lambda cell: numbers.get(device_name(cell), -1.0))


def find_device_column(header: Header) -> int | None:
    """One whose few values come round again and again, or name a head, hand or rig."""
    found = []
    for column, name in enumerate(header.names):
        if not (known.DEVICES | known.EYES).isdisjoint(words_of(name)):
            cells = header.cells(column)
            named = sum(bool(role_named(cell)) for cell in set(cells))
            changes = sum(a != b for a, b in pairwise(cells))
            takes_turns = changes > 0.3 * len(cells) and len(set(cells)) <= min(
                _MAX_DEVICES, len(cells) / 2
            )
            if takes_turns or named:
                found.append((takes_turns, named, -column))
    return -max(found)[2] if found else None


def list_devices(header: Header, column: int, chunks: Iterable[str]) -> Devices:
    """Reads that column of the whole file, since a device may first appear at any time."""
    counts: Counter[Name] = Counter()

    def count(cell: str) -> float:
        if len(counts) < 100 * _MAX_DEVICES:
            counts[device_name(cell)] += 1
        return 0.0

    parser = RowParser(header, [column], {column: count}, reach=column)
    for text in chunks:
        parser.parse(text)
    least = min(_FEWEST_ROWS, max(counts.values(), default=0))
    names = [
        name
        for name, rows in counts.items()
        if rows >= least and name != device_name(header.names[column])
    ]
    if len(names) > _MAX_DEVICES:
        raise DataError(
            f"its column {header.names[column]} names over {_MAX_DEVICES} devices. "
            "Keep only the wearer's."
        )
    if all("".join(name).isdigit() for name in names):
        names.sort(key=lambda name: int("".join(name)))
    is_eye = [
        not known.EYES.isdisjoint(words) for words in (words_of(header.names[column]), *names)
    ]
    return Devices(column, tuple(names), len(names) == 2 and (is_eye[0] or all(is_eye[1:])))


def first_row_out_of_turn(values: Floats, count: int) -> int | None:
    """Where a row is missing or doubled, among `count` sensors known only by their order."""
    rows = np.arange(count + 1, len(values))
    own, *others = (
        abs(values[rows] - values[rows - lag]).sum(axis=1) for lag in (count, count - 1, count + 1)
    )
    is_other = _SURE_RATIO * np.minimum(*others) < own
    # One such row may be a glitch, but after a slip the next sensor is out of turn too.
    slips = rows[:-1][is_other[:-1] & is_other[1:]]
    return int(slips[0]) if len(slips) else None


@lru_cache(1024)
def device_name(cell: str) -> Name:
    """Its words. As a number, 01 and 1.0 are both 1."""
    whole = re.fullmatch(r"\s*0*(\d{1,9})(?:[.,]0*)?\s*", cell)
    return (whole[1],) if whole else tuple(words_of(cell))
