"""Names as people write them in tables and paths, whatever their case, separators and zeros."""

import re
from collections.abc import Container
from itertools import pairwise
from pathlib import Path
from unicodedata import normalize

Key = tuple[str, ...]

_MAX_PHRASE_WORDS = 6
# What stands before the number of each factor, as in day2 or T001.
_MARKS = {
    "condition": ("condition", "cond", "c"),
    "visit": ("session", "sess", "ses", "visit", "day", "s", "v"),
    "trial": ("trial", "run", "block", "t"),
}
_NEGATED = re.compile(
    r"(?<![^\W_])(no|non|not|without|wo)[ _-]+[^\W\d_]+|[^\W\d_]+[ _-]+off(?![^\W_])", re.I
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def key_of(text: str) -> Key:
    """Runs of letters and of digits: "P_07" and "p7" both give ("p", "7"), and 7.0 is 7."""
    text = re.sub(r"^(\d+)[.,]0+$", r"\1", normalize("NFKC", text).strip().casefold())
    return tuple(run.lstrip("0") or "0" for run in re.findall(r"[^\W\d_]+|\d+", text))


def split_humps(text: str) -> str:
    return _HUMP.sub(" ", text)


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", normalize("NFKC", text))  # macOS splits accents off


def phrases(text: str) -> list[str]:
    """Every run of a few whole words."""
    words = words_of(text)
    return [
        " ".join(words[start:stop])
        for stop in range(len(words) + 1)
        for start in range(max(stop - _MAX_PHRASE_WORDS, 0), stop)
    ]


def level_of(text: str, factor: str) -> str:
    """A factor's value in a form for comparing: "Session 02" is "2", "Smooth_turn" "smoothturn"."""
    key = key_of(text)
    return (
        key[1] if len(key) == 2 and key[0] in _MARKS[factor] and key[1].isdigit() else "".join(key)
    )


def numbered(text: str, factor: str) -> list[str]:
    """The numbers that the text marks as this factor's."""
    key = key_of(split_humps(text))
    return [number for mark, number in pairwise(key) if mark in _MARKS[factor] and number.isdigit()]


def spellings_in(text: str) -> dict[str, str]:
    """Each phrase as `level_of` would give it, and as it is spelt. "No rig" does not hold "rig"."""
    text = _NEGATED.sub(lambda match: "".join(words_of(match[0])), split_humps(text))
    return {"".join(key_of(phrase)): phrase for phrase in phrases(text)}


def levels_in(text: str, known: Container[str]) -> dict[str, str]:
    """The known levels that stand in the text as words, with their spelling there.

    One that is only part of another is left out, such as "smooth" in "smooth turn".
    """
    spellings = spellings_in(text)
    found = {name: own for name, own in spellings.items() if name in known and not name.isdigit()}
    return {n: own for n, own in found.items() if not any(n != m and n in m for m in found)}


def endings(path: Path) -> set[tuple[Key, ...]]:
    """Every way that a table's `file` cell may name this path: with or without folders and type."""
    forms = ([*map(key_of, form.parts)] for form in (path, path.with_suffix("")))
    return {tuple(parts[start:]) for parts in forms for start in range(len(parts))}


def ending_of(cell: str) -> tuple[Key, ...]:
    return tuple(filter(None, map(key_of, re.split(r"[\\/]", cell))))
