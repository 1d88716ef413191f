"""Events as rows of numbers, waiting for the host to collect them. NaN stands for nil.

A row is type, wearer, t, then:

    ESTIMATE  p_sick, risk, dose, mitigation
    TRIAL     action, outcome, curiosity, curiosity_sd, belief_rest, belief_accelerate,
              unvaried (bit 0 actions, bit 1 outcomes), speed, msdv
    ALERT     level, probability, evidence (bits of `Evidence`)
    STATUS    state (`State`), warmup (0-1), level, dropped, corrupt,
              missing (bit i: the model's sensor i), has_risk
"""

from enum import IntEnum
from typing import Annotated

from firmware_io.jit import Floats, kernel

EVENT_WIDTH = 12
QUEUE_EVENTS = 32


class EventType(IntEnum):
    ESTIMATE = 0
    TRIAL = 1
    ALERT = 2
    STATUS = 3


class State(IntEnum):
    WAITING = 0
    WARMING_UP = 1
    TRACKING = 2
    LOST = 3
    PAUSED = 4


class EventQueue:
    wearer: int
    t: float  # stamped on each new event
    count: int
    rows: Annotated[Floats, "f8", QUEUE_EVENTS, EVENT_WIDTH]


@kernel
def emit(queue: EventQueue, event_type: EventType, values: tuple[float, ...]) -> None:
    row = queue.rows[queue.count]
    row[0], row[1], row[2] = event_type.value, queue.wearer, queue.t
    for i in range(len(values)):
        row[3 + i] = values[i]
    queue.count += 1


@kernel
def has_room_for_tick(queue: EventQueue) -> bool:
    return queue.count + 4 <= QUEUE_EVENTS  # at most one event of each type
