"""What a study's `dataset.toml` declares. Whatever it says outranks what could be recognised."""

import difflib
import re
import tomllib
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from sealegs.base.errors import DataError

ABOUT = "dataset.toml"
FACTORS = ("condition", "visit", "trial")  # what tells one person's recordings apart
_CHOICES = {"lowest_answer": (0, 1), "fms_top": (10, 20), "time_unit": ("s", "min")}
_MAX_WILDCARDS = 6  # matching slows steeply with more
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*"}


@dataclass(frozen=True)
class About:
    data: str = ""
    credit: str = ""
    simulated: bool = False
    paths: str = ""  # such as "logs/{participant}/{condition}_*.csv"
    # Headings in the label tables. An empty one means that there is no such column.
    participant_column: str | None = None
    condition_column: str | None = None
    visit_column: str | None = None
    trial_column: str | None = None
    lowest_answer: int | None = None
    fms_top: int | None = None
    time_unit: str | None = None

    def named_by(self, relative: Path) -> dict[str, str] | None:
        """What `paths` finds in a recording's path, or None if it does not fit."""
        forms = (relative.with_suffix("").as_posix(), relative.as_posix())
        return next((m.groupdict() for form in forms if (m := self._pattern.fullmatch(form))), None)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        pieces = _pieces(self.paths)
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = (_WILDCARDS.get(p) or f"(?P<{p[1:-1]}>[^/]+?)" for p in pieces[1::2])
        return re.compile("".join(pieces), re.IGNORECASE)


def read_about(folder: Path) -> About:
    if not (path := folder / ABOUT).is_file():
        return About()
    try:
        given = tomllib.loads(path.read_text("utf-8-sig", errors="replace"))
    except tomllib.TOMLDecodeError as error:
        raise DataError(f"{path}: {error}. Correct it, or remove it.") from error
    known = [field.name for field in fields(About)]
    found: dict[str, Any] = {}
    for key, value in ((key.lower(), value) for key, value in given.items()):
        if key in _CHOICES and value not in _CHOICES[key]:
            raise DataError(f"{path}: {key} must be {' or '.join(map(repr, _CHOICES[key]))}.")
        if key in known:
            found[key] = value if key in (*_CHOICES, "simulated") else str(value)
        elif meant := difflib.get_close_matches(key, known[3:], 1, 0.8):  # others are notes
            raise DataError(f"{path} has the key {key!r}. Write {meant[0]}, or name it otherwise.")
    about = About(**found)
    wildcards = _pieces(about.paths)[1::2]
    names = [piece[1:-1] for piece in wildcards if piece not in _WILDCARDS]
    is_sound = len(names) == len({*names} & {"participant", *FACTORS})
    if not is_sound or len(wildcards) > _MAX_WILDCARDS:
        raise DataError(
            f"{path}: paths may hold up to {_MAX_WILDCARDS} of *, **/, and one each of "
            "{participant}, {condition}, {visit} and {trial}."
        )
    return about


def _pieces(pattern: str) -> list[str]:
    """Plain text and wildcards, in turn."""
    return re.split(r"(\*\*/|\*|\{[^{}]*\})", pattern.replace("\\", "/"))
