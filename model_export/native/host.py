"""What the library has in place of `edge.pipeline`: it runs the network and keeps the events."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from edge.kernels.engine import Need, advance
from edge.kernels.queue import EVENT_WIDTH
from edge.kernels.wearer import Wearer
from edge.kernels.zscore import collect, stage_stream
from firmware_io.jit import Floats, kernel
from firmware_io.samples import Sample
from model_export.native.executor import Bytes, Program, execute

BACKLOG_EVENTS = 64
_HEADING = 3  # type, wearer and t
# By event type, which values of a queue row the header declares as integers; the first is bit 0.
_INTEGER_VALUES = np.array([0b0, 0b1000011, 0b101, 0b1111101])


class Backlog:
    """Events that the app has yet to pull. When it is full, the oldest gives way."""

    added: int
    taken: int
    rows: Annotated[Floats, "f8", BACKLOG_EVENTS, EVENT_WIDTH]


class Host:
    mark: int  # tells an initialised state from other memory
    axes: int
    batch: Annotated[Sequence[Sample], Sample, 1]
    backlog: Backlog
    wearer: Wearer


class PulledEvent:
    """`sealegs_event` in the header."""

    type: Annotated[int, "i4"]
    wearer: Annotated[int, "i4"]
    t: float
    lost: int
    words: Annotated[NDArray[np.int64], "i8", EVENT_WIDTH - _HEADING]  # integers, or doubles' bits


@kernel
def feed(host: Host, ring: Floats, arena: Bytes, program: Program) -> None:
    """Work through the sample in `host.batch`."""
    queue, backlog = host.wearer.queue, host.backlog
    while True:
        need = advance(host.wearer, ring, host.batch[:])
        for event in range(queue.count):
            row = backlog.rows[backlog.added % BACKLOG_EVENTS]
            for i in range(EVENT_WIDTH):
                row[i] = queue.rows[event, i]
            backlog.added += 1
        if need == Need.NOTHING:
            return
        if need == Need.NETWORK:
            _run_network(host.wearer, ring, arena, program)


@kernel
def pull(backlog: Backlog, event: PulledEvent) -> bool:
    if backlog.taken == backlog.added:
        return False
    event.lost = max(backlog.added - backlog.taken - BACKLOG_EVENTS, 0)
    row = backlog.rows[(backlog.taken + event.lost) % BACKLOG_EVENTS]
    backlog.taken += event.lost + 1
    event.type, event.wearer, event.t = int(row[0]), int(row[1]), row[2]
    for i in range(EVENT_WIDTH - _HEADING):
        value = np.float64(row[_HEADING + i])
        is_integer = _INTEGER_VALUES[event.type] >> i & 1
        event.words[i] = int(value) if is_integer else value.view(np.int64)
    return True


@kernel
def _run_network(wearer: Wearer, ring: Floats, arena: Bytes, program: Program) -> None:
    second = arena[program.second[0] : program.second[1]]
    amplitude = arena[program.amplitude[0] : program.amplitude[1]]
    history = arena[program.history[0] : program.history[1]]
    stage_stream(wearer.window, ring, second, amplitude, history)
    execute(program, arena)
    step = arena[program.step[0] : program.step[1]]
    collect(wearer.window, arena[program.probability[0] :], step)
