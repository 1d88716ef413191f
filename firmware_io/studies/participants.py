"""Who is who: one person under several spellings, and whose recording a path is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from sealegs.base.errors import DataError
from sealegs.firmware_io.studies.names import Key, key_of, phrases, words_of

_PREFIXES = ("participant", "subject", "subj", "sub", "user", "pp", "ppt", "id", "p", "s")
_NUMBERED = re.compile(rf"(?<![^\W_])({'|'.join(_PREFIXES)})[ _-]?(\d+)(?![^\W_])", re.I)
_LEADING = re.compile(r"\d+(?![^\W_])")
_DATE = re.compile(r"\d{4}[-_.]\d\d[-_.]\d\d|\d\d[-.]\d\d[-.]\d{2,4}|20\d{6}")
HOW_TO_NAME = (
    "Add a `file` column to the label table, or a line such as "
    'paths = "{participant}/{condition}_*" to dataset.toml.'
)


class Roster:
    """The people whom some ids name. P07, p7 and 7 are one, but P7 and S7 are two."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._spellings: dict[Key, str] = {}
        self._by_number: dict[str, set[Key]] = defaultdict(set)
        # Those with a prefix go first, so that a bare number finds them.
        for text in sorted(dict.fromkeys(ids), key=lambda text: len(key_of(text)) == 1):
            key = key_of(text)
            if not (len(key) == 1 and self.person(text)):
                self._spellings.setdefault(key, text)
                if number := _number_in(key):
                    self._by_number[number].add(key)

    def person(self, text: str) -> Key | None:
        key = key_of(text)
        return key if key in self._spellings else self._numbered(_number_in(key))

    def spelling(self, person: Key) -> str:
        return self._spellings[person]

    def owners(self, paths: Sequence[Path]) -> list[Key | None]:
        """The person whose id stands in each relative path."""
        slots = [_numbers_by_slot(path) for path in paths]
        slot = self._slot_of_ids(slots)
        pairs = zip(paths, slots, strict=True)
        return [self._owner(path, numbers.get(slot, "")) for path, numbers in pairs]

    def _numbered(self, number: str) -> Key | None:
        people = self._by_number.get(number, ())
        return next(iter(people)) if len(people) == 1 else None

    def _owner(self, path: Path, slot_number: str) -> Key | None:
        parts = path.with_suffix("").parts
        named = {key_of(phrase) for part in parts for phrase in phrases(part)}
        found = {key for key in named if key in self._spellings and not "".join(key).isdigit()}
        found -= {key[:length] for key in found for length in range(len(key))}  # P1 inside P1_b
        # Any other prefix outranks an S.
        marked = [mark for part in parts for mark in _marked_ids(part)]
        if marked:
            found = {key for key in found if not (key[0] == "s" and _number_in(key))}
        people: set[Key | None] = {*found} or {self.person(mark) for mark in marked}
        if len(people) > 1 and all(map(_number_in, found)) and not marked:
            people = set()  # such as S07_S2
        if len(people - {None}) > 1:
            rivals = " or ".join(sorted(self.spelling(key) for key in people if key))
            raise DataError(f"{path} could belong to {rivals}. {HOW_TO_NAME}")
        return next(iter(people - {None}), None) if people else self._numbered(slot_number)

    def _slot_of_ids(self, slots: list[dict[tuple[int, int], str]]) -> tuple[int, int]:
        """The outermost number in the paths, unless another is clearly more like the listed ids."""
        values: dict[tuple[int, int], set[str]] = defaultdict(set)
        for own in slots:
            for slot, number in own.items():
                values[slot].add(number)
        listed = self._by_number.keys()
        shares = {slot: len(own & listed) / len(own | listed) for slot, own in values.items()}
        best = max(sorted(shares), key=shares.__getitem__, default=(0, 0))
        return best if shares.get(best, 1) > 0.5 else min(shares)


def marked_id(path: Path) -> str:
    """The first in a path, if any."""
    return next(iter(_marked_ids(path.as_posix())), "")


def guess_participants(paths: Sequence[Path]) -> list[str]:
    """With no table: numbers such as P07 or sub-07, or else the first word that differs.

    This errs toward joining people, which costs data, and not toward splitting one in two,
    which would inflate every score.
    """
    names = [_DATE.sub("", path.with_suffix("").as_posix()) or path.stem for path in paths]
    if all(marked := list(map(marked_id, paths))):
        return marked
    words = [words_of(name) for name in names]
    shared = len([*takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))])
    first = ["".join(own[shared : shared + 1] or own) for own in words]
    lettered = [[m[0] for m in _NUMBERED.finditer(name)] for name in names]
    is_id = all(lettered) and len({own[0] for own in lettered}) > len(set(first))
    return [own[0] for own in lettered] if is_id else first


def _marked_ids(text: str) -> list[str]:
    """Ids such as P07 or sub-07. S2 may be a session, so is none."""
    return [match[0] for match in _NUMBERED.finditer(text) if match[1].lower() != "s"]


def _number_in(key: Key) -> str:
    """The number of an id such as 7 or P07, or else nothing."""
    is_plain = len(key) == 1 or (len(key) == 2 and key[0] in _PREFIXES)
    return key[-1] if is_plain and key[-1].isdigit() else ""


def _numbers_by_slot(path: Path) -> dict[tuple[int, int], str]:
    """Numbers that start a name or follow an S, by their depth and their order in that name."""
    found: dict[tuple[int, int], str] = {}
    for depth, part in enumerate(path.with_suffix("").parts):
        part = _DATE.sub("", part).lstrip(" _-")
        leading = _LEADING.match(part)
        numbers = [*([leading[0]] if leading else []), *(m[2] for m in _NUMBERED.finditer(part))]
        found |= {(depth, order): key_of(number)[0] for order, number in enumerate(numbers)}
    return found
