"""Turns the records in the engine's queue into the events that Python programs get."""

import struct
from typing import Any

from sealegs.edge.kernels.event_schema import (
    EVENT_CLASSES,
    RECORD_BYTES,
    RECORDS,
    Estimate,
    Event,
    RecordField,
)

_UNVARIED = (
    None,
    "actions have not varied",
    "outcomes have not varied",
    "actions and outcomes have not varied",
)
_NO_RISK = "risk needs poses, virtual motion or self-reports"
_BAD_CLOCK = "give times in seconds; these stand still, go back or lie over 3 s apart"
# By `EventKind`: its name, and what unpacks the wearer, `t` and its own fields.
_UNPACKERS = [
    (name, struct.Struct("=4xid8x" + "".join("d" if f.is_float else "q" for f in own)).unpack_from)
    for name, own in RECORDS.items()
]


class EventReader:
    """`lack` is what the source lacks for the network, if anything."""

    def __init__(self, state: Any, sensors: tuple[str, ...], lack: str | None) -> None:
        self.device: str | None = None
        self.participant: str | None = None
        self._queued = memoryview(state["queue"]["events"]["words"][0]).cast("B")
        self._sensors = sensors
        self._advice = [f"the network needs {lack}"] if lack else []

    def read(self, index: int) -> Event:
        offset = index * RECORD_BYTES
        name, unpack = _UNPACKERS[self._queued[offset]]  # the type's low byte
        numbers = [v if v == v else None for v in unpack(self._queued, offset)]
        if name == "estimate":  # most events are, and they have nothing to translate
            return tuple.__new__(Estimate, [name, *numbers])
        wearer, t, *values = numbers
        fields = {f.wire_name: _worded(f, v) for f, v in zip(RECORDS[name], values, strict=True)}
        if name == "trial":
            unvaried = fields["reason"]
            fields.update(informative=not unvaried, reason=_UNVARIED[unvaried])
        elif name == "status":
            silent, has_risk = fields["missing"], fields["advice"]
            advice = "; ".join(self._advice if has_risk else [*self._advice, _NO_RISK])
            if fields["state"] == "bad_clock":
                advice = _BAD_CLOCK
            missing = [role for i, role in enumerate(self._sensors) if silent >> i & 1]
            fields.update(missing=missing, advice=advice or None)
            fields.update(device=self.device, participant=self.participant)
        return EVENT_CLASSES[name](name, wearer, t, **fields)  # type: ignore[arg-type]


def _worded(field: RecordField, value: Any) -> Any:
    if not field.words:
        return value
    if field.is_bits:
        return [word for bit, word in field.words.items() if value & bit]
    return field.words[value]
