"""OptiTrack Motive's CSV export. Its rigid bodies and bones are poses, and its markers are not."""

from functools import partial
from pathlib import Path

from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.lines import read_chunks, sniff_file
from sealegs.firmware_io.recordings.formats.source import Source
from sealegs.firmware_io.recordings.logs.vocabulary import LENGTH_UNITS
from sealegs.firmware_io.recordings.options import CHOICES, ReadOptions

_MAX_HEADER_LINES = 20
_KINDS = frozenset(("rigid body", "rigid body marker", "bone", "bone marker", "marker"))


def open_motive(path: Path) -> Source:
    lines = next(read_chunks(path)).split("\n")
    dialect = sniff_file(path, lines)
    rows = [[cell.lower() for cell in dialect.split(line)] for line in lines[:_MAX_HEADER_LINES]]
    first = next((row for row in rows if row[:1] == ["format version"]), [])
    settings = dict(zip(first[::2], first[1::2], strict=False))
    top = next((i for i, row in enumerate(rows) if not _KINDS.isdisjoint(row)), 0)
    last = next((i for i, row in enumerate(rows) if row[:1] == ["frame"]), 0)
    described = [cells for line in lines[top : last + 1] if any(cells := dialect.split(line))]
    if len(described) < 4 or not top:
        raise DataError(f"{path} lacks Motive's rows of names. Export it again with its header.")
    # In local space a bone's pose is relative to its parent.
    posed = (
        ("rigid body",) if settings.get("coordinate space") == "local" else ("rigid body", "bone")
    )
    columns = zip(described[0], described[1], described[-2], described[-1], strict=False)
    names = [
        f"{name} {quantity} {part}{'' if kind.lower() in posed else ' marker'}"
        for kind, name, quantity, part in columns
    ]
    order = settings.get("rotation type")
    is_euler = order in CHOICES["rotation_order"]
    stated = ReadOptions(
        axes="openxr",
        units=LENGTH_UNITS.get(settings.get("length units", "")),
        angle_unit="deg" if is_euler else None,
        rotation_order=order if is_euler else None,
        time_unit="s",
        head_space="tracking",
    )
    names[:2] = "Frame", "Time"
    return Source("Motive export", partial(read_chunks, path), names, dialect, last + 1, stated)
