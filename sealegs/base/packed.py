"""A stream of msgpack objects, which a crash may have cut anywhere and filled up with zeros."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import msgpack

DAMAGE = (msgpack.UnpackException, ValueError, TypeError, LookupError)
_CHUNK_BYTES = 1 << 16


def whole_objects(
    read: Callable[[int], bytes], max_bytes: int, own_zeros: Callable[[Any], int]
) -> Iterator[Any]:
    """Each object before the cut. Raises one of `DAMAGE` where the stream is not msgpack.

    Zeros can complete an object that was cut. So the last one counts only if it ends in no more
    of them than `own_zeros` says that such an object may.
    """
    unpacker = msgpack.Unpacker(max_buffer_size=max_bytes + _CHUNK_BYTES)
    chunks = iter(partial(read, _CHUNK_BYTES), b"")
    fed = zeros_from = 0
    for chunk in chunks:
        unpacker.feed(chunk)
        if written := len(chunk.rstrip(b"\0")):
            zeros_from = fed + written
        fed += len(chunk)
        for found in unpacker:
            end = unpacker.tell()
            if end > zeros_from and (found == 0 or fed > end > zeros_from + own_zeros(found)):
                if any(rest.strip(b"\0") for rest in chunks):
                    raise ValueError("zeros in the middle")
                return
            yield found
