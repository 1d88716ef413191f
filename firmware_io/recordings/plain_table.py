"""The plain table: `t`, then poses in OpenXR axes and metres, then what the app said."""

from collections.abc import Iterable, Iterator
from os import SEEK_END
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Annotated

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Buffer, Floats, Rows
from sealegs.base.conventions import ROLES
from sealegs.base.jit import entry, kernel
from sealegs.base.writing import writing
from sealegs.firmware_io.samples import SAMPLE, Contents, Kind, Samples, pose_kind

_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
COLUMNS = {
    **{pose_kind(role): tuple(f"{role}_{part}" for part in _POSE) for role in (*ROLES, "rig")},
    Kind.MOTION: ("speed", "accel", "turn_rate"),
    Kind.REPORT: ("report",),
    Kind.MSSQ: ("mssq",),
}
EVENTS = {kind: f"event_{kind.name.lower()}" for kind in Kind if kind not in (*COLUMNS, Kind.TICK)}

_NAMES = COLUMNS | {kind: (name,) for kind, name in EVENTS.items()}
FLAGS = (Kind.RECENTRE, Kind.TELEPORT, Kind.NEW_WEARER)  # these have no value, so are written as 1
_TIME_DECIMALS, _DECIMALS = 9, 7
LARGEST = 1e12  # no real time or position is larger
_MAX_CELL_BYTES = 25
_BLOCK_SAMPLES = 8192
_COMMA, _NEWLINE, _MINUS, _POINT, _ZERO = b",\n-.0"


def write_plain(path: Path, blocks: Iterable[Samples], contents: Contents) -> int:
    """Write a row for each instant, in the order given, and return how many."""
    with writing(path) as file:
        folder = Path(file.name).parent if isinstance(file.name, str) else None  # or a device
        return stream_plain(file, blocks, contents, folder)


def stream_plain(
    file: IO[bytes],
    blocks: Iterable[Samples],
    contents: Contents,
    spool_folder: Path | None = None,
) -> int:
    """The header lists only what occurs, so samples wait in a nameless file until that is known."""
    with TemporaryFile(dir=spool_folder) as spool:
        spool.writelines(samples.tobytes() for samples in blocks)
        cells = _cells_in_use(spool, contents)
        file.write(",".join(["t", *(_NAMES[kind][i] for kind, i in cells)]).encode() + b"\n")
        row_count, held = 0, np.empty(0, SAMPLE)
        for block in _read_back(spool):
            samples = np.concatenate([held, block])
            rows, last_start = _rows(samples, cells)
            if len(block) == _BLOCK_SAMPLES:  # the last row may go on in the next block
                rows, held = rows[:-1], samples[last_start:]
            text = np.empty(rows.size * _MAX_CELL_BYTES, np.uint8)
            file.write(text[: _format_rows(rows, text)].data)
            row_count += len(rows)
    return row_count


def _read_back(spool: IO[bytes]) -> Iterator[Samples]:
    """Full blocks, then one that is not, though it may be empty."""
    size = spool.seek(0, SEEK_END) // SAMPLE.itemsize
    spool.seek(0)
    for _ in range(size // _BLOCK_SAMPLES + 1):
        yield np.frombuffer(spool.read(_BLOCK_SAMPLES * SAMPLE.itemsize), SAMPLE)


def _cells_in_use(spool: IO[bytes], contents: Contents) -> list[tuple[Kind, int]]:
    """The kind and value of each column after `t`."""
    is_used = np.zeros((len(Kind), 7), bool)
    for samples in _read_back(spool):
        for kind in np.flatnonzero(np.bincount(samples["kind"])):
            if not is_used[kind].all():
                is_used[kind] |= np.isfinite(samples["values"][samples["kind"] == kind]).any(axis=0)
    is_used[: Kind.LEFT_HAND, :3] &= contents.has_position
    return [(k, i) for k, names in _NAMES.items() for i in range(len(names)) if is_used[k, i]]


def _rows(samples: Samples, cells: list[tuple[Kind, int]]) -> tuple[Floats, int]:
    """The rows, and the sample that starts the last. Read left to right, they keep the order."""
    t, kinds = samples["t"], samples["kind"]
    is_start = (np.diff(t, prepend=np.nan) != 0) | (np.diff(kinds, prepend=0) <= 0)
    row_of_sample = np.cumsum(is_start) - 1
    rows = np.full((is_start.sum(), 1 + len(cells)), np.nan)
    rows[:, 0] = t[is_start]
    for kind in {kind for kind, _ in cells}:
        picked = np.flatnonzero(kinds == kind)
        own_rows, values = row_of_sample[picked], samples["values"][picked]
        for column, (owner, i) in enumerate(cells, 1):
            if owner == kind:
                rows[own_rows, column] = 1.0 if kind in FLAGS else values[:, i]
    return rows, int(np.flatnonzero(is_start).max(initial=0))


@entry
def _format_rows(rows: Rows, text: Annotated[NDArray[np.uint8], Buffer(("u1",))]) -> int:
    """Python formats numbers several times slower than the rest of a conversion runs."""
    end = 0
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            if abs(rows[row, column]) < LARGEST:
                end = _format(rows[row, column], _DECIMALS if column else _TIME_DECIMALS, text, end)
            text[end] = _COMMA
            end += 1
        text[end - 1] = _NEWLINE
    return end


@kernel
def _format(value: float, decimals: int, text: NDArray[np.uint8], end: int) -> int:
    """Append `value`, rounded and without trailing zeros, and return the new end."""
    scale = 10**decimals
    whole = int(abs(value))
    fraction = int((abs(value) - whole) * scale + 0.5)
    if fraction == scale:
        whole, fraction = whole + 1, 0
    if value < 0 and whole + fraction > 0:
        text[end] = _MINUS
        end += 1
    digits, limit = 1, 10
    while whole >= limit:
        digits, limit = digits + 1, limit * 10
    for place in range(digits):
        whole, digit = divmod(whole, 10)
        text[end + digits - 1 - place] = _ZERO + digit
    end += digits
    if fraction:
        text[end] = _POINT
        for place in range(decimals):
            fraction, digit = divmod(fraction, 10)
            text[end + decimals - place] = _ZERO + digit
        end += decimals + 1
        while text[end - 1] == _ZERO:
            end -= 1
    return end
