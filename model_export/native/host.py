"""What the library has in place of a `Pipeline`: it runs the network and keeps the events."""

from collections.abc import Sequence
from typing import Annotated, Any

from sealegs.base.arrays import Floats
from sealegs.base.jit import kernel
from sealegs.edge.kernels.engine import Need, advance
from sealegs.edge.kernels.queue import EVENT_RECORD
from sealegs.edge.kernels.signal.zscore import collect, stage_stream
from sealegs.edge.kernels.wearer import Wearer
from sealegs.firmware_io.samples import Sample
from sealegs.model_export.native.executor import Bytes, Program, execute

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
    wearer: Wearer


@kernel
def feed(host: Host, ring: Floats, arena: Bytes, program: Program) -> None:
    """Work through the sample in `host.batch`."""
    queue, backlog = host.wearer.queue, host.backlog
    while True:
        need = advance(host.wearer, ring, host.batch[:])
        for event in range(queue.count):
            backlog.events[backlog.added % BACKLOG_EVENTS] = queue.events[event]
            backlog.added += 1
        if need == Need.NOTHING:
            return
        if need == Need.NETWORK:
            _run_network(host.wearer, ring, arena, program)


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
def _run_network(wearer: Wearer, ring: Floats, arena: Bytes, program: Program) -> None:
    second = arena[program.second[0] : program.second[1]]
    amplitude = arena[program.amplitude[0] : program.amplitude[1]]
    history = arena[program.history[0] : program.history[1]]
    stage_stream(wearer.window, ring, second, amplitude, history)
    execute(program, arena)
    step = arena[program.step[0] : program.step[1]]
    collect(wearer.window, arena[program.probability[0] :], step)
