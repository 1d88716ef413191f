"""OpenXR poses to the bytes that each tracker would send."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Floats
from sealegs.base.conventions import AXES, METRES_PER_UNIT
from sealegs.base.errors import UsageError
from sealegs.firmware_io.poses import angles_deg, poses_to, quaternions_from_angles
from sealegs.firmware_io.trackers.address import TRACKERS
from sealegs.firmware_io.trackers.decoder import FLOCK_FULL_SCALE, TAGS

Rows = NDArray[np.uint8]  # one row of bytes an instant

# Polhemus output lists.
SPACE, CR_LF, POSITION, ANGLES, QUATERNION, TIME_MS, FRAME_COUNT = range(7)
USUAL_ITEMS = (POSITION, ANGLES, CR_LF)
_HATIRE_COUNTS = 1000


def encode(
    scheme: str, poses: Floats, *, scale_in: int = 36, text: bool = False, first: int = 0
) -> list[bytes]:
    """The bytes of each instant of `poses` (n, sensors, 7), as Sealegs sets the tracker up.

    A Flock saturates at `scale_in`. `text` selects a Fastrak's ASCII. `first` is the number of the
    first instant, for Hatire's counter; its translations go out in the order x, z, y.
    """
    sensors, tracker = poses.shape[1], TRACKERS[scheme]
    if sensors > tracker.max_stations:
        raise UsageError(f"A {tracker.name} has at most {tracker.max_stations} sensor(s).")
    records = []
    for station in range(1, sensors + 1):
        values = wire_values(scheme, poses[:, station - 1])
        if scheme == "flock":
            records.append(
                flock_records(values, scale_in, address=station if sensors > 1 else None)
            )
        elif scheme == "fastrak":
            records.append(fastrak_records(values, station, text=text))
        elif scheme in TAGS:
            records.append(liberty_records(values, TAGS[scheme], station))
        elif scheme == "hatire":
            records.append(_hatire_records(values, first))
        else:
            records.append(_bytes_of(values, "<f8"))
    return instants(records, len(poses))


def instants(records: Sequence[Rows], count: int) -> list[bytes]:
    """Join the records of each sensor."""
    return [row.tobytes() for row in _side_by_side(count, *records)]


def wire_values(scheme: str, poses: Floats) -> Floats:
    """x, y, z, yaw, pitch and roll (n, 6) in the tracker's own axes and units."""
    tracker = TRACKERS[scheme]
    axes = AXES[tracker.axes]
    positions = poses_to(poses, axes)[:, :3] / METRES_PER_UNIT[tracker.unit]
    return np.column_stack([positions, angles_deg(poses[:, 3:].astype(float), axes)])


def flock_records(
    values: Floats,
    scale_in: int,
    parts: Sequence[int] = (POSITION, ANGLES),
    address: int | None = None,
) -> Rows:
    columns = {
        POSITION: lambda: np.clip(values[:, :3] / scale_in, -1, 1 - 4 / FLOCK_FULL_SCALE),
        ANGLES: lambda: values[:, 3:] / 180,  # +180 wraps to -180 below
        QUATERNION: lambda: _quaternions(values) * (1, -1, -1, -1) * (1 - 4 / FLOCK_FULL_SCALE),
    }
    fractions = np.nan_to_num(np.column_stack([columns[part]() for part in parts]))
    steps = np.rint(fractions * (FLOCK_FULL_SCALE / 4)).astype(np.int64)
    words = _bytes_of(steps & 0x7F | (steps >> 7 & 0x7F) << 8, "<u2")
    words[:, 0] |= 0x80
    return _side_by_side(len(values), words, b"" if address is None else bytes([address]))


def fastrak_records(
    values: Floats, station: int, items: Sequence[int] = USUAL_ITEMS, text: bool = False
) -> Rows:
    body = [_polhemus_item(item, values, text) for item in items]
    return _side_by_side(len(values), b"0%d " % station, *body)


def liberty_records(
    values: Floats,
    tag: bytes,
    station: int,
    items: Sequence[int] = USUAL_ITEMS,
    numbers: NDArray[np.int64] | None = None,
) -> Rows:
    """`numbers` (n, 2) holds the time in ms and the frame count, if the items ask for them."""
    parts = [
        _bytes_of(numbers[:, [item - TIME_MS]], "<u4")
        if numbers is not None and item >= TIME_MS
        else _polhemus_item(item, values, text=False)
        for item in items
    ]
    body = _side_by_side(len(values), *parts)
    header = tag + bytes([station]) + b"C\0\0" + body.shape[1].to_bytes(2, "little")
    return _side_by_side(len(values), header, body)


def _polhemus_item(item: int, values: Floats, text: bool) -> Rows | bytes:
    if item in (SPACE, CR_LF):
        return b" " if item == SPACE else b"\r\n"
    if item == QUATERNION:
        numbers, field = _quaternions(values), b"%7.4f"
    else:
        numbers, field = values[:, :3] if item == POSITION else values[:, 3:], b"%7.2f"
    if not text:
        return _bytes_of(numbers, "<f4")
    fields = field * numbers.size % tuple(np.clip(numbers, -999.99, 999.99).ravel().tolist())
    return np.frombuffer(fields, np.uint8).reshape(len(numbers), 7 * numbers.shape[1])


def _hatire_records(values: Floats, first: int) -> Rows:
    counters = (first + np.arange(len(values)))[:, None] % _HATIRE_COUNTS
    floats = _bytes_of(values[:, [3, 5, 4, 0, 2, 1]], "<f4")
    return _side_by_side(len(values), b"\xaa\xaa", _bytes_of(counters, "<u2"), floats, b"\x55\x55")


def _quaternions(values: Floats) -> Floats:
    """Scalar first, in the axes that Ascension and Polhemus share."""
    openxr = quaternions_from_angles(values[:, 3:], AXES["flock"])
    poses = poses_to(np.pad(openxr, ((0, 0), (3, 0))), AXES["flock"])
    return poses[:, [6, 3, 4, 5]]


def _bytes_of(numbers: NDArray[np.number], dtype: str) -> Rows:
    return np.ascontiguousarray(numbers, dtype).view(np.uint8)


def _side_by_side(count: int, *parts: Rows | bytes) -> Rows:
    columns = [
        np.tile(np.frombuffer(part, np.uint8), (count, 1)) if isinstance(part, bytes) else part
        for part in (b"", *parts)
    ]
    return np.hstack(columns)
