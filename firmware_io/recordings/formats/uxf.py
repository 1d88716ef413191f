"""The Unity Experiment Framework's trackers: a file for each object in each trial.

UXF names each file for its object, and says nowhere else whose pose it holds.
"""

import heapq
import math
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from sealegs.base.errors import NotARecording
from sealegs.firmware_io.delimited.dialect import Dialect
from sealegs.firmware_io.delimited.lines import read_chunks
from sealegs.firmware_io.recordings.formats.source import Source
from sealegs.firmware_io.recordings.logs.columns import role_named
from sealegs.firmware_io.recordings.options import ReadOptions

_NAME = re.compile(r"(.+)_movement_(T\d+)\.csv")
_HEADER = "time,pos_x,pos_y,pos_z,rot_x,rot_y,rot_z"
_CHUNK_ROWS = 4096


def open_uxf(path: Path, options: ReadOptions) -> Source | None:
    """The head's file brings the trial's other objects with it."""
    if not (objects := _trial(path)):
        return None
    if path != _leader(objects):
        objects = {name: own for name, own in objects.items() if own == path}
    if not (options.roles or options.use or any(map(role_named, objects))):
        (name, *_), example = objects, "Say which, such as --use head="
        raise NotARecording(
            f"{path} is UXF's log of {name}, which names no head, hand or rig. {example}{name}."
        )
    stated = ReadOptions(axes="unity", units="m", angle_unit="deg", time_unit="s")
    names = ["device", *_HEADER.split(",")]
    return Source("UXF trial", partial(_merged, objects), names, Dialect(","), 0, stated)


def is_part_of_another(path: Path) -> bool:
    """Whether the file is read along with another of its trial."""
    return _leader(_trial(path)) not in (None, path)


def _trial(path: Path) -> dict[str, Path]:
    if not (match := _NAME.fullmatch(path.name)) or not _has_header(path):
        return {}
    named = (
        (_NAME.fullmatch(p.name), p) for p in sorted(path.parent.glob(f"*_movement_{match[2]}.csv"))
    )
    return {found[1].replace(",", " "): own for found, own in named if found and _has_header(own)}


def _leader(objects: dict[str, Path]) -> Path | None:
    by_role = {role_named(name): path for name, path in objects.items()}
    return by_role.get("head") or by_role.get("rig")


def _has_header(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(2 * len(_HEADER)).strip() == _HEADER


def _merged(objects: dict[str, Path]) -> Iterator[str]:
    rows = heapq.merge(
        *(_rows(name, path) for name, path in objects.items()), key=lambda row: row[0]
    )
    while lines := [line for _, line in islice(rows, _CHUNK_ROWS)]:
        yield "".join(lines)


def _rows(name: str, path: Path) -> Iterator[tuple[float, str]]:
    lines = (line for chunk in read_chunks(path) for line in chunk.splitlines() if line)
    for line in islice(lines, 1, None):
        try:
            t = float(line.partition(",")[0])
        except ValueError:
            t = -math.inf
        yield t, f"{name},{line}\n"
