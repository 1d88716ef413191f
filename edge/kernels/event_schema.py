"""The events, defined once. Free of NumPy and numba.

Each class lists an event's fields in their order on the wire. The fields that carry a `Slot` are
the ones that the engine fills in, and in that order they make its record. The kernels' queue, the
C header and the C# structs are all derived from this file: after a change, run `make bindings`.

Add fields at the end only, since readers of older releases go by position.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Annotated, Any, NamedTuple, get_args, get_origin


class EventKind(IntEnum):
    ESTIMATE = 0
    TRIAL = 1
    ALERT = 2
    STATUS = 3
    ASK = 4


class AlertLevel(IntEnum):
    CLEAR = 0
    CAUTION = 1
    WARNING = 2


class TrackingState(IntEnum):
    WAITING = 0
    WARMING_UP = 1
    TRACKING = 2
    LOST = 3
    PAUSED = 4
    BAD_CLOCK = 5  # the times of frames cannot be seconds


class Evidence(IntEnum):
    """Bits, of which several may be set."""

    MOTION = 1
    MSSQ = 2
    REPORT = 4
    P_SICK = 8
    TIME = 16  # in the headset, with no motion from the app
    PROFILE = 32


@dataclass(frozen=True)
class Slot:
    """Eight bytes of the engine's record: a double for a float (NaN for None), else an integer."""

    meaning: str
    codes: type[IntEnum] | None = None  # what the integer stands for
    raw_name: str = ""  # its name in the record, where the pipeline has to translate its value
    is_count: bool = False  # it may outgrow 32 bits


class Hello(NamedTuple):
    """The first event of a stream: the model, and the fields of each type of event."""

    type: str
    wearer: int
    t: float
    version: int
    model: str
    architecture: str
    sensors: list[str]
    demo_only: bool
    skill: str
    auc: float | None
    auc_interval: list[float] | None
    update_hz: float
    fields: dict[str, list[str]]
    # Only a live run and its recording know these.
    run_start_unix_s: float | None = None
    t0_unix_s: float | None = None  # when `t` was 0; `hello` comes again once that is known


class Estimate(NamedTuple):
    """Sent `update_hz` times a second, while there is anything to estimate."""

    type: str
    wearer: int
    t: float
    p_sick: Annotated[float | None, Slot("from a network with skill: that they are sick now")]
    risk: Annotated[float | None, Slot("the probability of an FMS of 8 or more, 30 s from now")]
    dose: Annotated[float | None, Slot("accumulated virtual motion, which recovers at rest")]
    mitigation: Annotated[
        float, Slot("0 to 1, always known: how strong comfort measures should be")
    ]
    score: Annotated[float | None, Slot("the network's raw output, with or without skill")] = None


class Trial(NamedTuple):
    """Sent every 8 s in which both an action and an outcome are known."""

    type: str
    wearer: int
    t: float
    action: Annotated[int, Slot("0 rest, 1 accelerate")]
    outcome: Annotated[int, Slot("0 well, 1 sick")]
    curiosity: Annotated[float | None, Slot("unknown until actions and outcomes have both varied")]
    curiosity_sd: Annotated[float | None, Slot("its standard deviation")]
    belief_rest: Annotated[float, Slot("how likely the wearer thinks sickness is after resting")]
    belief_accelerate: Annotated[float, Slot("the same after accelerating")]
    informative: bool
    reason: Annotated[
        str | None, Slot("bit 0: actions have not varied; bit 1: outcomes", raw_name="unvaried")
    ]
    speed: Annotated[float, Slot("mean speed in m/s")]
    msdv: Annotated[float | None, Slot("motion sickness dose value, in m/s^1.5")]


class Alert(NamedTuple):
    """Sent when the level changes."""

    type: str
    wearer: int
    t: float
    level: Annotated[int, Slot("the new level", AlertLevel)]
    probability: Annotated[float | None, Slot("the value that decided it")]
    evidence: Annotated[list[str], Slot("what that value came from", Evidence)]


class Status(NamedTuple):
    """Sent on a change, each second of warm-up, and every 5 s."""

    type: str
    wearer: int
    t: float
    state: Annotated[str, Slot("whether input is arriving", TrackingState)]
    warmup: Annotated[float | None, Slot("0 to 1: how much of its window the network has")]
    level: Annotated[int, Slot("the alert level, in case an alert was lost", AlertLevel)]
    dropped: Annotated[int, Slot("poses that were late, repeated or frozen", is_count=True)]
    corrupt: Annotated[int, Slot("poses and messages that could not be used", is_count=True)]
    missing: Annotated[list[str], Slot("bit i: the model's sensor i is silent", raw_name="missing")]
    advice: Annotated[
        str | None, Slot("0 until poses, virtual motion or a report arrive", raw_name="has_risk")
    ]
    device: str | None = None
    # Only a live run knows these.
    unsent: int | None = None
    refused: int | None = None
    latency_ms: float | None = None
    latency_max_ms: float | None = None
    participant: str | None = None


class Ask(NamedTuple):
    """Sent when a rating from the wearer would be worth the interruption; at most one a minute."""

    type: str
    wearer: int
    t: float
    risk: Annotated[float, Slot("the risk without that rating")]


class Marker(NamedTuple):
    """An app's own note of a moment. It does not pass through the engine."""

    type: str
    wearer: int
    t: float
    text: str


Event = Hello | Estimate | Trial | Alert | Status | Ask | Marker


@dataclass(frozen=True)
class RecordField:
    """A field of an event that the engine fills in."""

    wire_name: str
    wire_type: Any
    slot: Slot

    @property
    def name(self) -> str:
        return self.slot.raw_name or self.wire_name

    @property
    def is_float(self) -> bool:
        return self.wire_type in (float, float | None)

    @cached_property
    def words(self) -> dict[int, str]:
        """The word for each code, where the wire has words."""
        codes = () if self.wire_type is int else self.slot.codes or ()
        return {code.value: code.name.lower() for code in codes}

    @cached_property
    def is_bits(self) -> bool:
        """Whether the wire has a list, with a word for each bit that is set."""
        return get_origin(self.wire_type) is list


def _record_fields(event: type[Event]) -> list[RecordField]:
    hints = event.__annotations__.items()
    return [RecordField(name, *get_args(h)) for name, h in hints if hasattr(h, "__metadata__")]


EVENT_CLASSES: dict[str, type[Event]] = {event.__name__.lower(): event for event in get_args(Event)}
FIELDS = {name: list(event._fields) for name, event in EVENT_CLASSES.items()}
LEVEL_NAMES = tuple(level.name.lower() for level in AlertLevel)

# In the order of `EventKind`. A record opens with the type and wearer (four bytes each), `t` and
# a count of lost events, and its own fields follow.
RECORDS = {k.name.lower(): _record_fields(EVENT_CLASSES[k.name.lower()]) for k in EventKind}
HEADING_BYTES = 24
RECORD_BYTES = HEADING_BYTES + 8 * max(map(len, RECORDS.values()))
