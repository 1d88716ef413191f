"""Whose recording a file is, judged by its path. Case, separators and leading zeros are ignored."""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile
from pathlib import Path
from unicodedata import normalize

from sealegs.base.errors import DataError

Key = tuple[str, ...]

_NUMBERED = re.compile(
    r"(?<![^\W_])(?:participant|subject|subj|sub|user|pp|id|p|s)[ _-]?(\d+)(?![^\W_])", re.I
)


def key_of(text: str) -> Key:
    """Runs of letters and of digits: "P_07" and "p7" both give ("p", "7")."""
    runs = re.findall(r"[^\W\d_]+|\d+", normalize("NFKC", text).casefold())
    return tuple(run.lstrip("0") or "0" for run in runs)


def ends_with(path: Path, ending: str) -> bool:
    """Whether a table's `file` cell names this path, with or without folders and extension."""
    wanted = [key_of(part) for part in re.split(r"[\\/]", ending) if key_of(part)]
    return any(
        [key_of(part) for part in form.parts[-len(wanted) :]] == wanted
        for form in (path, path.with_suffix(""))
    )


def find_participant(path: Path, known: Collection[Key]) -> Key | None:
    """The one known id that stands as whole words in a folder or file name of a relative path."""
    parts = path.with_suffix("").parts
    named = {key for part in parts for key in _phrases(part) if not _is_number(key)}
    found = {key for key in named if key in known}
    found -= {key[:length] for key in found for length in range(len(key))}  # P1 inside P1_b
    if not found:
        # Any number in a path would match a numeric id, so it must follow a word such as
        # "subject", or start a name. The outermost decides, or 41/1.csv would pass as person 1.
        marked = [number for part in parts for number in _NUMBERED.findall(part)]
        leading = [number for part in parts for number in re.findall(r"^\d+(?![^\W_])", part)]
        numbers = [key_of(number) for number in marked or leading]
        if numbers and numbers[0] in known:
            found = {key for key in numbers if key in known}
    if len(found) > 1:
        raise DataError(
            f"{path} could belong to {' or '.join(sorted(map(''.join, found)))}. "
            "Add a `file` column to the label table that names each recording."
        )
    return next(iter(found), None)


def guess_participants(paths: Sequence[Path]) -> list[Key]:
    """With no table: numbers such as P07 or sub-07, or else the first word that differs.

    This errs toward joining people, which costs data, and not toward splitting one in two,
    which would inflate every score.
    """
    names = [path.with_suffix("").as_posix() for path in paths]
    marks = [[*_NUMBERED.finditer(name)] for name in names]
    if all(marks):
        # "S2" may be a session, so any other prefix goes first.
        chosen = (min(found, key=lambda m: key_of(m[0])[0] == "s") for found in marks)
        return [key_of(mark[0]) for mark in chosen]
    words = [_words(name) for name in names]
    shared = len([*takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))])
    return [key_of("".join(own[shared : shared + 1] or own)) for own in words]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", normalize("NFKC", text))  # macOS splits accents off


def _phrases(part: str) -> list[Key]:
    words = _words(part)
    return [
        key_of(" ".join(words[start:stop]))
        for stop in range(len(words) + 1)
        for start in range(stop)
    ]


def _is_number(key: Key) -> bool:
    return len(key) == 1 and key[0].isdigit()
