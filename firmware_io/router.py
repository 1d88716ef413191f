"""Decodes everything that reaches a run, and routes the samples to the wearer they belong to.

A live run and the replay of its recording feed the same entries to a `Router`, which is why they
give the same events.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import count

import numpy as np

from sealegs.base.constants import FORGET_AFTER_S, MAX_DEVICES, MAX_DEVICES_PER_HOST, SILENT_S
from sealegs.base.conventions import ROLES, participant_key
from sealegs.base.errors import UsageError
from sealegs.firmware_io.app.clock import AppClock
from sealegs.firmware_io.app.messages import Message, MessageError, Values, parse_message
from sealegs.firmware_io.samples import (
    SAMPLE,
    SAMPLE_STRUCT,
    Block,
    Contents,
    Kind,
    Samples,
    pose_kind,
)
from sealegs.firmware_io.trackers.address import TrackerAddress, parse_tracker
from sealegs.firmware_io.trackers.decoder import Decoder

log = logging.getLogger(__name__)

_PADDING = (0.0,) * 7


class EntryKind(IntEnum):
    CONNECT = 0  # origin: the tracker's index; data: its address, with what the handshake learned
    BYTES = 1  # origin: the tracker's index
    MESSAGE = 2  # origin: the sender's host
    TICK = 3
    NEW_WEARER = 4  # for the tracker's wearer
    RATING = 5  # data: an FMS that was typed, as text; for the tracker's wearer, or the only one


Entry = tuple[int, float, int | str, bytes]  # kind, arrival in seconds, origin, data


@dataclass
class _Device:
    name: str
    wearer: int
    heard_s: float = -math.inf
    clock: AppClock = field(default_factory=AppClock)


class Router:
    """All trackers are on one wearer, whom the first app joins. Other apps get their own."""

    def __init__(
        self, trackers: Sequence[TrackerAddress], has_app: bool, participant: str | None = None
    ) -> None:
        roles = [role for tracker in trackers for role in tracker.contents.sensors]
        if len(set(roles)) < len(roles):
            raise UsageError("Two trackers have the same role. Give each its own with ?roles=.")
        has_position = all(tracker.contents.has_position for tracker in trackers)
        self.contents = Contents(ROLES if has_app else tuple(roles), has_position, has_app)
        self.device_names: dict[int, str] = {}
        self.participants = {0: participant} if participant else {}
        self.sender_wearer: int | None = None  # of the last message, if it was accepted
        self.complaint: str | None = None  # about the last message, if it was not
        self.refused = 0  # messages that belong to no wearer
        self._numbers = count()
        self.tracked_wearer = next(self._numbers) if trackers else None
        self._tracked_kinds = {pose_kind(role) for role in roles}
        self._decoders: dict[int | str, Decoder] = {}
        self._paused: set[int] = set()
        self._devices: dict[tuple[int | str, str], _Device] = {}

    def feed(self, entry: Entry) -> list[Block]:
        """The samples are only valid until the next call."""
        kind, arrival_s, origin, data = entry
        if kind == 1:  # BYTES, the hot path
            samples = self._decoders[origin].decode(data, arrival_s)
            return [(self.tracked_wearer or 0, samples)] if len(samples) else []
        if kind == EntryKind.MESSAGE:
            return self._message(arrival_s, origin, data)
        if kind == EntryKind.TICK:
            return self._tick(arrival_s)
        if kind == EntryKind.RATING:
            return self._rating(arrival_s, float(data))
        if kind == EntryKind.CONNECT:
            self._decoders[origin] = Decoder(parse_tracker(data.decode()))
        elif kind == EntryKind.NEW_WEARER and self.tracked_wearer is not None:
            return self._hand_over(self.tracked_wearer, arrival_s)
        return []

    def _message(self, arrival_s: float, host: int | str, data: bytes) -> list[Block]:
        self.sender_wearer = self.complaint = None
        try:
            message = parse_message(data)
            device = self._devices.get((host, message.device)) or self._admit(host, message)
        except MessageError as error:
            self.complaint = str(error)
            return self._count_corrupt(arrival_s, host)
        is_tracked = device.wearer == self.tracked_wearer
        t = device.clock.place(message.t, arrival_s, data, may_lead=not is_tracked)
        if t is None:
            return [_one(device.wearer, arrival_s + device.clock.lead_s, Kind.DROPPED)]
        silent_s, device.heard_s = arrival_s - device.heard_s, arrival_s
        blocks = []
        is_other = self._names_another(message.participant, device.wearer)
        if (message.new_wearer or is_other) and (silent_s < math.inf or is_tracked):
            blocks = self._hand_over(device.wearer, t)
        if message.participant:
            self.participants[device.wearer] = message.participant
        if device.name:
            self.device_names[device.wearer] = device.name
        self.sender_wearer = device.wearer
        packed = [
            SAMPLE_STRUCT.pack(t, kind, *values, *_PADDING[len(values) :])
            for kind, values in self._parts(message, device.wearer, silent_s)
            if not (is_tracked and kind in self._tracked_kinds)
        ]
        return [*blocks, (device.wearer, _samples(packed))] if packed else blocks

    def _names_another(self, name: str, wearer: int) -> bool:
        known = self.participants.get(wearer, name)
        return name not in ("", known) and participant_key(name) != participant_key(known)

    def _rating(self, arrival_s: float, fms: float) -> list[Block]:
        if self.tracked_wearer is not None:
            return [_one(self.tracked_wearer, arrival_s, Kind.REPORT, fms)]
        if len(self._devices) != 1:
            log.warning(f"The rating was not used, as there are {len(self._devices)} wearers.")
            return []
        (device,) = self._devices.values()
        return [_one(device.wearer, arrival_s + device.clock.lead_s, Kind.REPORT, fms)]

    def _parts(self, message: Message, wearer: int, silent_s: float) -> list[tuple[int, Values]]:
        """Motion after a silence also ends a pause, in case the app was restarted while paused."""
        parts: dict[int, Values] = dict(message.parts)
        is_moving = Kind.RIG in parts or Kind.MOTION in parts
        if wearer in self._paused and is_moving and silent_s > SILENT_S:
            parts = {Kind.PAUSE: (0.0,), **parts}
        if Kind.PAUSE in parts:
            (self._paused.add if parts[Kind.PAUSE][0] else self._paused.discard)(wearer)
        return list(parts.items()) or [(Kind.TICK, ())]

    def _admit(self, host: int | str, message: Message) -> _Device:
        hosts = [known for known, _ in self._devices]
        if len(hosts) >= MAX_DEVICES or hosts.count(host) >= MAX_DEVICES_PER_HOST:
            raise MessageError(f"over {MAX_DEVICES} devices, or {MAX_DEVICES_PER_HOST} a host")
        wearer = self.tracked_wearer
        if wearer is None or any(device.wearer == wearer for device in self._devices.values()):
            wearer = next(self._numbers)
        device = self._devices[host, message.device] = _Device(message.device, wearer)
        return device

    def _count_corrupt(self, arrival_s: float, host: int | str) -> list[Block]:
        """A bad message counts against a wearer only if no one else could have sent it."""
        devices = [device for (known, _), device in self._devices.items() if known == host]
        if len(devices) != 1:
            self.refused += 1
            return []
        return [_one(devices[0].wearer, arrival_s + devices[0].clock.lead_s, Kind.CORRUPT)]

    def _hand_over(self, old: int, t: float) -> list[Block]:
        """Give a headset's next wearer a number. The engine starts them afresh."""
        new = next(self._numbers)
        if self.tracked_wearer == old:
            self.tracked_wearer = new
        for device in self._devices.values():
            if device.wearer == old:
                device.wearer = new
        return [_one(old, t, Kind.NEW_WEARER, new), self._leave(old)]

    def _leave(self, wearer: int) -> Block:
        self.device_names.pop(wearer, None)
        self.participants.pop(wearer, None)
        self._paused.discard(wearer)
        return wearer, _samples([])

    def _tick(self, now_s: float) -> list[Block]:
        tracked = self.tracked_wearer
        blocks = [] if tracked is None else [_one(tracked, now_s, Kind.TICK)]
        for key, device in list(self._devices.items()):
            is_gone = now_s - device.heard_s > FORGET_AFTER_S
            if is_gone:
                del self._devices[key]
            if device.wearer != tracked:
                t = now_s + device.clock.lead_s
                blocks.append(
                    self._leave(device.wearer) if is_gone else _one(device.wearer, t, Kind.TICK, 0)
                )
        return blocks


def _samples(packed: list[bytes]) -> Samples:
    # Writable, or numba would compile the kernels a second time for read-only arrays.
    return np.frombuffer(bytearray().join(packed), SAMPLE)


def _one(wearer: int, t: float, kind: Kind, value: float = 1) -> Block:
    return wearer, _samples([SAMPLE_STRUCT.pack(t, kind, value, *_PADDING[1:])])
