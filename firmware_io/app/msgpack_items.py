"""Just enough of msgpack for kernels to walk through a message. None reads past the end of it."""

import numpy as np

from sealegs.base.jit import kernel

OTHER, NUMBER, TEXT, ARRAY, MAP, UNUSED = range(6)
_FLOAT_32, _FLOAT_64, _FIRST_SIGNED, _FIRST_NEGATIVE = 0xCA, 0xCB, 0xD0, 0xE0


def _forms() -> list[tuple[int, int, int, int]]:
    """By first byte: the family, the bytes of a length that follows, else the length, and the
    bytes of a payload whose size is fixed."""
    widths = 1, 2, 4, 8
    return [
        *[(NUMBER, 0, 0, 0)] * 128,
        *((MAP, 0, length, 0) for length in range(16)),
        *((ARRAY, 0, length, 0) for length in range(16)),
        *((TEXT, 0, length, 0) for length in range(32)),
        *((family, 0, 0, 0) for family in (OTHER, UNUSED, OTHER, OTHER)),  # nil, false and true
        *((OTHER, width, 0, tag) for tag in (0, 1) for width in widths[:3]),  # binary, extension
        *((NUMBER, 0, 0, size) for size in (4, 8, *widths, *widths)),
        *((OTHER, 0, 0, 1 + size) for size in (*widths, 16)),  # fixed extensions
        *((TEXT, width, 0, 0) for width in widths[:3]),
        *((family, width, 0, 0) for family in (ARRAY, MAP) for width in (2, 4)),
        *[(NUMBER, 0, 0, 0)] * 32,
    ]


_FORMS = np.array(_forms())


@kernel
def item_at(data: bytes, at: int) -> tuple[int, int, int]:
    """The family and length of an item, and where it ends, or where the items inside it begin."""
    if at >= len(data):
        return UNUSED, 0, at
    form = _FORMS[data[at]]
    family, width = form[0], form[1]
    end = at + 1 + width + form[3]
    if end > len(data):
        return UNUSED, 0, at
    length = _big_endian(data, at + 1, width) + form[2]
    end += 0 if family >= ARRAY else length
    return family if end <= len(data) else UNUSED, length, end


@kernel
def end_of(data: bytes, at: int) -> int:
    """Where an item ends with all that is inside it, or -1 if it is not whole."""
    waiting = 1
    while waiting:
        family, length, at = item_at(data, at)
        if family == UNUSED:
            return -1
        waiting += (2 * length if family == MAP else length if family == ARRAY else 0) - 1
    return at


@kernel
def number_at(data: bytes, at: int) -> float:
    """For an item that is a whole `NUMBER`."""
    first = data[at]
    if first == _FLOAT_64:
        return float(np.int64(_big_endian(data, at + 1, 8)).view(np.float64))
    if first == _FLOAT_32:
        return float(np.uint32(_big_endian(data, at + 1, 4)).view(np.float32))
    size = _FORMS[first, 3]
    if size == 0:
        return float(first - 256 * (first >= _FIRST_NEGATIVE))
    bits, spare = _big_endian(data, at + 1, size), 64 - 8 * size
    return float(bits << spare >> spare) if first >= _FIRST_SIGNED else float(np.uint64(bits))


@kernel
def _big_endian(data: bytes, at: int, size: int) -> int:
    value = 0
    for i in range(size):
        value = value << 8 | data[np.uint64(at + i)]
    return value
