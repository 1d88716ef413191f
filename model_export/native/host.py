"""What the library has in place of a `Pipeline`: it runs the network and keeps the events.

The app's state is a `Host`, which ends in a copy of the packed model, and then the ring.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from sealegs.base.arrays import layout
from sealegs.base.jit import inlined_kernel, kernel, shared_kernel
from sealegs.edge.kernels.engine import Need
from sealegs.edge.kernels.entry import (
    NEED_BITS,
    NEED_MASK,
    fill_stream_inputs,
    start,
    take_outputs,
    work,
)
from sealegs.edge.kernels.queue import EVENT_RECORD
from sealegs.edge.kernels.wearer import Wearer
from sealegs.firmware_io.samples import Sample
from sealegs.model_export.native.executor import Instruction, Program, execute
from sealegs.model_export.native.packing import (
    CHECKED_FROM,
    FORMAT_VERSION,
    HEADING,
    MARK,
    Heading,
    Section,
)
from sealegs.model_export.native.pointers import array_in

BACKLOG_EVENTS = 64


class Backlog:
    """Events that the app has yet to pull. When it is full, the oldest is overwritten."""

    added: int
    taken: int
    events: Annotated[Any, EVENT_RECORD, BACKLOG_EVENTS]


class Host:
    mark: int  # tells an initialised state from other memory
    axes: int
    batch: Annotated[Sequence[Sample], Sample, 1]
    backlog: Backlog
    wearer: Annotated[Any, Wearer, 1]
    packed: Heading


_HEADING_BYTES, _INSTRUCTION = HEADING.itemsize, layout(Instruction)
_PACKED_AT = layout(Host).itemsize - _HEADING_BYTES
HOST_MARK = _PACKED_AT << 32 | 0x5EA1E65
_ADLER_MODULUS = 65521


@kernel
def is_sound(packed: Heading, size: int) -> bool:
    """Whether these `size` bytes are a packed model, whole and of a format that is known."""
    if size < _HEADING_BYTES or packed.total_bytes != size:
        return False
    content, low, high = array_in(packed, 0, (size,), np.uint8), 1, 0
    for i in range(CHECKED_FROM, size):
        low = (low + content[i]) % _ADLER_MODULUS
        high = (high + low) % _ADLER_MODULUS
    is_known = packed.mark == MARK and packed.format == FORMAT_VERSION
    return is_known and packed.adler32 == high << 16 | low


@kernel
def state_bytes(packed: Heading) -> int:
    channels, rows = packed.model[0].ring_shape[0], packed.model[0].ring_shape[1]
    return int(_PACKED_AT + packed.total_bytes + 8 * channels * rows)


@kernel
def install(host: Host, packed: Heading) -> None:
    source = array_in(packed, 0, (packed.total_bytes,), np.uint8)
    target = array_in(host.packed, 0, (packed.total_bytes,), np.uint8)
    for i in range(len(source)):
        target[i] = source[i]


@shared_kernel
def restart(host: Host, axes: int) -> None:
    array_in(host, 0, (_PACKED_AT,), np.uint8)[:] = 0
    _ring(host)[:] = 0.0
    host.mark, host.axes = HOST_MARK, axes
    start(host.wearer[:], host.packed.model[:], host.packed.settings[:], math.nan)


@shared_kernel
def feed(host: Host) -> None:
    """Work through the sample in `host.batch`."""
    backlog, ring = host.backlog, _ring(host)
    while True:
        result = work(host.wearer[:], ring, host.batch[:])
        for event in range(result >> NEED_BITS):
            backlog.events[backlog.added % BACKLOG_EVENTS] = host.wearer[0].queue.events[event]
            backlog.added += 1
        if result & NEED_MASK == Need.NETWORK:
            _run_network(host)
        elif not result & NEED_MASK:
            return


@kernel
def pull(backlog: Backlog, event: Any) -> bool:
    """Copy the oldest waiting event into the app's `sealegs_event`."""
    if backlog.taken == backlog.added:
        return False
    lost = max(backlog.added - backlog.taken - BACKLOG_EVENTS, 0)
    words = backlog.events[(backlog.taken + lost) % BACKLOG_EVENTS].words
    for i in range(len(words)):
        event.words[i] = words[i]
    event.lost = lost
    backlog.taken += lost + 1
    return True


@kernel
def _run_network(host: Host) -> None:
    packed = host.packed
    tensors = array_in(packed, packed.sections[Section.TENSORS.value, 0], (5, 2), np.uint32)
    program = Program(
        _section(packed, Section.INSTRUCTIONS.value, _INSTRUCTION),
        _section(packed, Section.WEIGHTS.value, np.int8),
        _section(packed, Section.BIASES.value, np.int32),
        _section(packed, Section.GAINS.value, np.float64),
        tensors,
    )
    arena = _section(packed, Section.ARENA.value, np.int8)

    def tensor(place: int) -> Any:
        return arena[tensors[place, 0] : tensors[place, 1]]

    fill_stream_inputs(host.wearer[:], _ring(host), tensor(0), tensor(1), tensor(2))
    execute(program, arena)
    take_outputs(host.wearer[:], tensor(3), tensor(4))


@inlined_kernel
def _section(packed: Heading, section: int, element: Any) -> Any:
    first, count = packed.sections[section, 0], packed.sections[section, 1]
    return array_in(packed, first, (count,), element)


@inlined_kernel
def _ring(host: Host) -> Any:
    shape = host.packed.model[0].ring_shape
    return array_in(host.packed, host.packed.total_bytes, (shape[0], shape[1]), np.float64)
