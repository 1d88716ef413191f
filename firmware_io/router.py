"""Decodes everything that reaches a run, and routes the samples to the wearer they belong to.

A live run and the replay of its recording feed the same entries to a `Router`, which is why they
give the same events.
"""

import logging
import math
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import msgpack
import numpy as np

from sealegs.base.constants import SILENT_S
from sealegs.base.conventions import ROLES
from sealegs.base.errors import UsageError
from sealegs.firmware_io.app.headsets import (
    ROOM_ADVICE,
    Headset,
    Headsets,
    Placed,
    host_of,
)
from sealegs.firmware_io.app.messages import Arrival, MessageError, MessageReader, Parts
from sealegs.firmware_io.app.notices import is_news
from sealegs.firmware_io.losses import Cause, Losses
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

_MOVING = 1 << Kind.RIG | 1 << Kind.MOTION
_PADDING = (0.0,) * 6


class EntryKind(IntEnum):
    CONNECT = 0  # origin: the tracker's index; data: its address, with what the handshake learned
    BYTES = 1  # origin: the tracker's index
    MESSAGE = 2  # origin: the sender's socket
    TICK = 3
    NEW_WEARER = 4  # for the tracker's wearer, or for every app's where there is no tracker
    RATING = 5  # data: an FMS that was typed, as text; for the tracker's wearer, or the only one
    HANG_UP = 6  # origin: a socket whose connection has ended, or 0 at the end of the run
    RESUME = 7  # data: what `Router.save` gave in the last run, with the time now


Entry = tuple[int, float, int | str, bytes]  # kind, arrival in seconds, origin, data


class Carried(NamedTuple):
    """A wearer from before a restart."""

    state: dict[str, Any]
    unix_offset_s: float  # from this run's clock


class Marked(NamedTuple):
    """An app's marker. Text cannot be a sample, so it waits beside its message's samples."""

    wearer: int
    t: float
    text: str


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
        self.carried: dict[int, Carried] = {}
        self.markers: list[Marked] = []  # whoever sends them on takes them out
        self.headset_of: dict[int, Headset] = {}
        self.losses = Losses(is_quiet=True)
        self.is_understood = False  # the last message
        self.acks: list[tuple[str, int, int]] = []  # origin, wearer and notice, for the last entry
        self.changes = 0  # counts what wearers have said, and their comings and goings
        self.tracked_wearer = 0 if trackers else None
        self._next_wearer = 1 if trackers else 0
        self._tracked_kinds = sum(1 << pose_kind(role) for role in roles)
        self._decoders: dict[int | str, Decoder] = {}
        self._headsets = Headsets(self._admit, self._forget)
        self._reader = MessageReader()
        self._blocks: list[Block] = []
        self._left: list[int] = []

    def feed(self, entry: Entry) -> list[Block]:
        """The samples are only valid until the next call."""
        kind, arrival_s, origin, data = entry
        if kind == 1:  # BYTES, the hot path
            samples = self._decoders[origin].decode(data, arrival_s)
            return [(self.tracked_wearer or 0, samples)] if len(samples) else []
        self._blocks, self.acks = [], []
        while self._left:  # their names were kept for the last of their samples
            for by_wearer in (self.device_names, self.participants, self.carried):
                by_wearer.pop(self._left[-1], None)
            self._left.pop()
        if kind == 2:  # MESSAGE
            self._message(arrival_s, str(origin), data)
        elif kind == EntryKind.TICK:
            self._tick(arrival_s)
        elif kind == EntryKind.RATING:
            self._rating(arrival_s, float(data))
        elif kind == EntryKind.CONNECT:
            self._decoders[origin] = Decoder(parse_tracker(data.decode()))
        elif kind == EntryKind.NEW_WEARER:
            self._new_wearers(arrival_s)
        elif kind == EntryKind.HANG_UP:
            self._headsets.hang_up(str(origin))
            self._take(self._headsets.settle(arrival_s if origin else math.inf))
        elif kind == EntryKind.RESUME:
            self._resume(arrival_s, msgpack.unpackb(data))
        return self._blocks

    def feed_reads(self, entries: Sequence[Entry]) -> list[Block]:
        """Like `feed` for each of these, which are all the `BYTES` of one tracker."""
        _, arrivals_s, origins, reads = zip(*entries, strict=True)
        samples = self._decoders[origins[0]].decode_reads(reads, arrivals_s)
        return [(self.tracked_wearer or 0, samples)] if len(samples) else []

    def save(self, now_s: float, now_unix_s: float, states: dict[int, Any]) -> dict[str, Any]:
        """Who is who, with the `states` of the wearers that are running, for a `RESUME` entry."""
        states = {wearer: carried.state for wearer, carried in self.carried.items()} | states
        named = [pair for pair in self.participants.items() if pair[0] not in self._left]
        return {
            "saved_unix_s": now_unix_s,
            "numbers": [self.tracked_wearer, self._next_wearer],
            "participants": named,
            "headsets": self._headsets.save(now_s),
            "wearers": [pair for pair in states.items() if pair[0] not in self._left],
        }

    def _resume(self, now_s: float, saved: dict[str, Any]) -> None:
        unix_offset_s = saved["now_unix_s"] - now_s
        self.tracked_wearer, self._next_wearer = saved["numbers"]
        self.participants = dict(saved["participants"])
        self.carried = {wearer: Carried(state, unix_offset_s) for wearer, state in saved["wearers"]}
        self._headsets.restore(saved["headsets"], min(saved["saved_unix_s"] - unix_offset_s, now_s))
        for headset in self._headsets.all:
            self._seat(headset, headset.wearer)

    def _message(self, arrival_s: float, origin: str, data: bytes) -> None:
        try:
            arrival = self._reader.read(arrival_s, origin, data)
        except MessageError as error:
            self.is_understood = False
            self.losses.mention(f"dropped a message: {error}", host_of(origin))
            self._count_corrupt(arrival_s, origin)
            return
        self.is_understood = True
        for remark in arrival.message.remarks:
            self.losses.mention(f"left out a key: {remark}", host_of(origin))
        if headset := self._headsets.steady(arrival):
            self._hear(headset, arrival)
        else:
            self._take(self._headsets.place(arrival))

    def _take(self, placed: Iterable[Placed]) -> None:
        for headset, arrival in placed:
            if headset:
                self._hear(headset, arrival)
            else:
                self.is_understood = False
                self.losses.add(Cause.NO_ROOM, ROOM_ADVICE)

    def _hear(self, headset: Headset, arrival: Arrival) -> None:
        """Only motion and poses can be late. What is said of the wearer is taken as of now."""
        arrival_s, message, kinds = arrival.arrival_s, arrival.message, arrival.kinds
        clock, silent_s, before = headset.clock, arrival_s - headset.heard_s, message.signals
        if silent_s > 0:
            headset.heard_s = arrival_s
        stamp = arrival.t if kinds or before or not message.has_notice else None
        t = clock.place(stamp, arrival_s, arrival.data, not headset.is_tracked)
        if t is None:
            t, kinds, before = arrival_s + clock.lead_s, 0, {Kind.DROPPED: 1.0}
        elif before or headset.is_paused:
            before = _with_resume(arrival, headset, silent_s)
        if message.has_notice and is_news(headset, arrival):
            self._note_wearer(headset, arrival, t, is_first=silent_s == math.inf)
            before = message.ratings | before
            if message.marker:
                self.markers.append(Marked(headset.wearer, t, message.marker))
                if headset.is_tracked:  # so that a tick carries it, if nothing else is left
                    kinds &= ~self._tracked_kinds
        if message.notice is not None:
            self.acks.append((arrival.origin, headset.wearer, message.notice))
        if not (kinds or before or message.is_damaged):
            before = {Kind.TICK: 0.0}
        if headset.is_tracked:
            kinds &= ~self._tracked_kinds
        samples = self._reader.samples(arrival, t, kinds)
        if before or message.is_damaged:
            after: Parts = {Kind.CORRUPT: 1.0} if message.is_damaged else {}
            samples = _joined(_packed(t, before), samples.tobytes(), _packed(t, after))
        if len(samples):
            self._blocks.append((headset.wearer, samples))

    def _note_wearer(self, headset: Headset, arrival: Arrival, t: float, is_first: bool) -> None:
        message = arrival.message
        is_other = message.new_wearer or headset.is_worn_by_other_than(message.participant)
        if is_other and (headset.is_tracked or not is_first):
            self._hand_over(headset.wearer, t)
            headset.handed_over = -math.inf if arrival.t is None else arrival.t, arrival.arrival_s
        if message.participant:
            headset.participant = self.participants[headset.wearer] = message.participant
        self.changes += Kind.REPORT in message.ratings or message.notice is not None

    def _rating(self, arrival_s: float, fms: float) -> None:
        self.changes += 1
        headsets = self._headsets.all
        headsets = [h for h in headsets if arrival_s - h.heard_s <= SILENT_S] or headsets
        if self.tracked_wearer is not None:
            self._add(self.tracked_wearer, arrival_s, Kind.REPORT, fms)
        elif len(headsets) == 1:
            self._add(headsets[0].wearer, arrival_s + headsets[0].clock.lead_s, Kind.REPORT, fms)
        else:
            log.warning(f"The rating was not used, as there are {len(headsets)} wearers.")

    def _new_wearers(self, now_s: float) -> None:
        if self.tracked_wearer is not None:
            self._hand_over(self.tracked_wearer, now_s)
            return
        for headset in self._headsets.all:
            self._hand_over(headset.wearer, now_s + headset.clock.lead_s)

    def _count_corrupt(self, arrival_s: float, origin: str) -> None:
        """A bad message counts against a wearer only if no one else could have sent it."""
        senders = [headset for headset in self._headsets.all if origin in headset.origins]
        if len(senders) == 1:
            self._add(senders[0].wearer, arrival_s + senders[0].clock.lead_s, Kind.CORRUPT)
        else:
            self.losses.add(Cause.UNREADABLE)

    def _tick(self, now_s: float) -> None:
        self._take(self._headsets.settle(now_s))
        self._headsets.forget_absent(now_s)
        if self.tracked_wearer is not None:
            self._add(self.tracked_wearer, now_s, Kind.TICK)
        for headset in self._headsets.all:
            if not (
                headset.is_tracked or headset.is_dormant or self._headsets.may_be_waiting(headset)
            ):
                self._add(headset.wearer, now_s + headset.clock.lead_s, Kind.TICK, 0)

    def _admit(self, headset: Headset) -> None:
        tracked = self.tracked_wearer
        headset.is_tracked = tracked is not None and tracked not in self.headset_of
        self._seat(headset, (tracked or 0) if headset.is_tracked else self._new_number())
        headset.participant = self.participants.get(headset.wearer, "")
        alike = (h for h in self._headsets.all if (h.host, h.name) == (headset.host, headset.name))
        if any(alike) and not headset.has_session:
            remark = "is a second one there, so it is a wearer of its own; give each a `device`"
            self.losses.mention(remark, headset.host)

    def _forget(self, headset: Headset) -> None:
        del self.headset_of[headset.wearer]
        if not headset.is_tracked:
            self._leave(headset.wearer)

    def _hand_over(self, old: int, t: float) -> None:
        """Give a headset's next wearer a number. The engine starts them afresh."""
        new = self._new_number()
        if self.tracked_wearer == old:
            self.tracked_wearer = new
        if headset := self.headset_of.pop(old, None):
            headset.former_participant, headset.participant = headset.participant, ""
            headset.is_paused = False
            self._seat(headset, new)
        self._add(old, t, Kind.NEW_WEARER, new)
        self._leave(old)

    def _seat(self, headset: Headset, wearer: int) -> None:
        headset.wearer, self.headset_of[wearer] = wearer, headset
        if headset.name:
            self.device_names[wearer] = headset.name

    def _new_number(self) -> int:
        self.changes += 1
        self._next_wearer += 1
        return self._next_wearer - 1

    def _leave(self, wearer: int) -> None:
        self._left.append(wearer)
        self._blocks.append((wearer, _joined()))

    def _add(self, wearer: int, t: float, kind: Kind, value: float = 1) -> None:
        self._blocks.append((wearer, _joined(_packed(t, {kind: value}))))


def _with_resume(arrival: Arrival, headset: Headset, silent_s: float) -> Parts:
    """Motion after a silence also ends a pause, in case the app was restarted while paused."""
    signals = arrival.message.signals
    if headset.is_paused and silent_s > SILENT_S and arrival.kinds & _MOVING:
        signals = {Kind.PAUSE: 0.0, **signals}
    if Kind.PAUSE in signals:
        headset.is_paused = bool(signals[Kind.PAUSE])
    return signals


def _packed(t: float, parts: Parts) -> bytes:
    return b"".join(
        [SAMPLE_STRUCT.pack(t, kind, value, *_PADDING) for kind, value in parts.items()]
    )


def _joined(*packed: bytes) -> Samples:
    return np.frombuffer(bytearray().join(packed), SAMPLE)  # replay may write to them
