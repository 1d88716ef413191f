"""The people in a table. A change of name, or a clock that restarts, starts a new wearer."""

import math
import re
from functools import lru_cache
from itertools import pairwise

import numpy as np

from sealegs.base.arrays import Flags, Floats, Indices
from sealegs.base.conventions import is_name, participant_key
from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.cells import PERSON, plain_name
from sealegs.firmware_io.recordings.logs.text.header import Header
from sealegs.firmware_io.recordings.logs.text.row_parser import BLANKS

_MAX_PEOPLE = 100_000
_BRIEF_ROWS = 3
_PERSON = re.compile(rf"{PERSON}|(user|rider)(id|no|nr|number|name)?|playerid|[pu]id")


def find_participant_column(header: Header) -> int | None:
    named = (i for i, name in enumerate(header.names) if _PERSON.fullmatch(plain_name(name)))
    if (column := next(named, None)) is None:
        return None
    names = [participant_key(cell) for cell in header.cells(column) if cell.lower() not in BLANKS]
    changes = sum(a != b for a, b in pairwise(names))
    if changes > len(set(names)) and changes * _BRIEF_ROWS > len(names):
        raise DataError(
            f"the people in its column {header.names[column]} take turns from row to row. "
            "Sort its rows by that column, and then by time."
        )
    return column


class People:
    """Gives each name a number as rows are parsed, and then each wearer their name."""

    def __init__(self) -> None:
        self.by_wearer: dict[int, str] = {}
        self._numbers: dict[str, float] = {}  # by `participant_key`
        self._names: list[str] = []
        self._wearer, self._is_fresh = 0, False
        self.number_of = lru_cache(1024)(self._number_of)

    def restart(self) -> None:
        self.by_wearer, self._wearer, self._is_fresh = {}, 0, False

    def starts(self, numbers: Floats, ends: Flags, restarts: Flags) -> Flags:
        """The rows in which someone else begins. A blank is the same person as the row above.

        `ends` marks the rows after which the table itself announces a new wearer.
        """
        named = np.flatnonzero(np.isfinite(numbers))
        spell: Indices = np.cumsum(ends.astype(int) + restarts) - ends
        changes = named[np.diff(numbers[named] + _MAX_PEOPLE * spell[named], prepend=-1) != 0]
        starts = np.zeros(len(numbers), bool)
        restarts = restarts & ~np.append(self._is_fresh, ends[:-1])
        for row in np.union1d(changes, np.flatnonzero(ends | restarts)).tolist():
            last = self.by_wearer.get(self._wearer)
            name = self._names[int(numbers[row])] if math.isfinite(numbers[row]) else None
            starts[row] = restarts[row] or (name is not None and last not in (None, name))
            self._wearer += int(starts[row])
            if name:
                self.by_wearer[self._wearer] = name
            self._wearer += int(ends[row])
        self._is_fresh = bool(ends[-1])
        return starts

    def _number_of(self, cell: str) -> float:
        name = cell.strip()
        if name.lower() in BLANKS:
            return math.nan
        if not is_name(name) or len(self._names) == _MAX_PEOPLE:
            return math.inf
        number = self._numbers.setdefault(participant_key(name), float(len(self._names)))
        if number == len(self._names):
            self._names.append(name)
        return number
