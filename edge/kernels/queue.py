"""Events as records, waiting for the host to collect them. `event_schema` defines their fields."""

from typing import Annotated, Any

import numpy as np

from sealegs.base.jit import kernel
from sealegs.edge.kernels.event_schema import HEADING_BYTES, RECORD_BYTES, RECORDS, EventKind

QUEUE_EVENTS = 32
_EVENTS_A_TICK = len(EventKind)  # at most one of each kind


def _event_record() -> Any:
    """`sealegs_event` of the C header, with `words` laid over the whole of it for copying."""
    fields: Any = {"type": ("i4", 0), "wearer": ("i4", 4), "t": ("f8", 8), "lost": ("i8", 16)}
    for name, own in RECORDS.items():
        types = [(field.name, "f8" if field.is_float else "i8") for field in own]
        fields[name] = np.dtype(types, align=True), HEADING_BYTES
    fields["words"] = np.dtype(("i8", RECORD_BYTES // 8)), 0
    return np.dtype(fields, align=True)


EVENT_RECORD = _event_record()


class EventQueue:
    wearer: int
    t: float  # stamped on each new event
    count: int
    events: Annotated[Any, EVENT_RECORD, QUEUE_EVENTS]


@kernel
def add_event(queue: EventQueue, kind: EventKind) -> Any:
    """A new record, of which the caller fills in every field of that kind."""
    event = queue.events[queue.count]
    event.type, event.wearer, event.t = kind.value, queue.wearer, queue.t
    queue.count += 1
    return event


@kernel
def has_room_for_tick(queue: EventQueue) -> bool:
    return queue.count + _EVENTS_A_TICK <= QUEUE_EVENTS
