"""Tells apps apart. Two that are live together are two headsets; one that reconnects is itself.

A sender is an app's `session`, or else its socket. When a new sender has the address and `device`
of a known headset, its messages wait a moment. If that headset speaks again meanwhile, they are
two. If it has hung up or stays silent, the new sender is that headset.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from sealegs.base.constants import FORGET_AFTER_S, MAX_DEVICES, MAX_DEVICES_PER_HOST, SILENT_S
from sealegs.base.conventions import participant_key
from sealegs.firmware_io.app.clock import AppClock
from sealegs.firmware_io.app.messages import Arrival

ROOM_ADVICE = f"A run serves {MAX_DEVICES} apps, and {MAX_DEVICES_PER_HOST} on one IP address."
_SAME_CLOCK_S = 1.0
_NEXT_MESSAGE_S = 0.6  # an app sends at least twice a second
_GIVES_WAY_AFTER_S = 60.0  # of silence, to a newcomer for whom there is no room
_MAX_WAITING_MESSAGES = 20_000


@dataclass(eq=False)
class Headset:
    host: str
    name: str
    wearer: int
    sender: str
    since_s: float  # when that sender was first heard
    participant: str = ""
    is_tracked: bool = False  # it shares its wearer with the trackers
    clock: AppClock = field(default_factory=AppClock)
    heard_s: float = -math.inf
    origins: dict[str, float] = field(default_factory=dict)  # its open sockets, and when last heard
    kinds: int = 0  # a bit for each pose that it sends, and for motion
    former_sender: str = ""
    former_until_t: float = -math.inf  # on the app's clock
    former_s: float = math.inf  # how long that one had this headset
    notices: dict[str, float] = field(default_factory=dict)  # taken lately, each until it expires
    is_paused: bool = False
    is_dormant: bool = False  # known from before a restart, and not heard since
    former_participant: str = ""
    handed_over: tuple[float, float] = (-math.inf, -math.inf)  # on its clock, and on ours

    @property
    def has_session(self) -> bool:
        return self.sender.startswith("session")

    def listeners(self) -> list[str]:
        """The sockets that its events go back to."""
        return [origin for origin, s in self.origins.items() if s >= self.heard_s - SILENT_S]

    def is_worn_by_other_than(self, name: str) -> bool:
        known = self.participant
        return (
            "" not in (name, known)
            and name != known
            and (participant_key(name) != participant_key(known))
        )


Placed = tuple[Headset | None, Arrival]  # None where there is no room


def host_of(origin: str) -> str:
    return origin.split()[1] if " " in origin else origin


@lru_cache(maxsize=4 * MAX_DEVICES)
def _sender(origin: str, session: int | None) -> str:
    return origin if session is None else f"session {host_of(origin)} {session}"


def _sender_of(arrival: Arrival) -> str:
    return _sender(arrival.origin, arrival.message.session)


def has_room(hosts: Sequence[str], newcomer: str) -> bool:
    return len(hosts) < MAX_DEVICES and hosts.count(newcomer) < MAX_DEVICES_PER_HOST


class Headsets:
    """`admit` gives a new headset its wearer, and `forget` is told of one that has gone."""

    def __init__(self, admit: Callable[[Headset], None], forget: Callable[[Headset], None]) -> None:
        self.all: list[Headset] = []
        self._admit, self._forget = admit, forget
        self._known: dict[tuple[str, str], Headset] = {}  # by sender and device name
        self._waiting: dict[tuple[str, str], list[Arrival]] = {}
        self._waiting_count = 0

    def steady(self, arrival: Arrival) -> Headset | None:
        """In the usual case, where its sender is known and no one waits, all that `place` does."""
        message = arrival.message
        headset = self._known.get((_sender(arrival.origin, message.session), message.device))
        return _heard(headset, arrival)[0] if headset and not self._waiting else None

    def place(self, arrival: Arrival) -> Iterator[Placed]:
        """This message and any that waited for it. Act on each before taking the next."""
        key = _sender_of(arrival), arrival.message.device
        headset = self._known.get(key) or (key not in self._waiting and self._joined(arrival))
        if headset:
            yield _heard(headset, arrival)
        else:
            self._waiting.setdefault(key, []).append(arrival)
            self._waiting_count += 1
        if self._waiting:
            is_full = self._waiting_count > _MAX_WAITING_MESSAGES
            yield from self.settle(math.inf if is_full else arrival.arrival_s)

    def settle(self, now_s: float) -> Iterator[Placed]:
        """The messages of each new sender who can now be told from the others."""
        unsettled: set[tuple[str, str]] = set()
        for key, arrivals in list(self._waiting.items()):
            first = arrivals[0]
            place = host_of(first.origin), first.message.device
            if place in unsettled:
                continue
            earlier, known_s = self._likeliest(arrivals)
            if now_s < known_s:
                unsettled.add(place)
                continue
            self._waiting_count -= len(self._waiting.pop(key))
            headset = earlier or self._reclaimed(first)
            if headset:
                self._give(headset, arrivals)
            else:
                headset = self._add(first)
            for arrival in arrivals:
                yield _heard(headset, arrival) if headset else (None, arrival)

    def may_be_waiting(self, headset: Headset) -> bool:
        """Whether its time should stand still, for messages that may yet prove to be its own."""
        return any(headset in self._quiet_since(held) for held in self._waiting.values())

    def hang_up(self, origin: str) -> None:
        for headset in self.all:
            headset.origins.pop(origin, None)

    def forget_absent(self, now_s: float) -> None:
        for headset in [h for h in self.all if now_s - h.heard_s > FORGET_AFTER_S]:
            self._remove(headset)

    def save(self, now_s: float) -> list[dict[str, Any]]:
        return [
            {name: getattr(headset, name) for name in _SAVED}
            | {"clock": headset.clock.save(now_s)}
            | {"times": [headset.since_s - now_s, headset.heard_s - now_s]}
            | {
                "notices": [
                    mark for mark, until_s in headset.notices.items() if until_s == math.inf
                ]
            }
            for headset in self.all
        ]

    def restore(self, saved: list[dict[str, Any]], saved_s: float) -> None:
        """`saved_s` is when `save` was called, on this run's clock."""
        for fields in saved:
            since_s, heard_s = (saved_s + seconds for seconds in fields["times"])
            own = {name: kind(fields[name]) for name, kind in _SAVED.items()}
            headset = Headset(**own, since_s=since_s, heard_s=heard_s, is_dormant=True)
            headset.clock.restore(fields["clock"], saved_s)
            headset.notices = dict.fromkeys(fields["notices"], math.inf)
            self.all.append(headset)
            self._known[headset.sender, headset.name] = headset

    def _alike(self, arrival: Arrival) -> list[Headset]:
        host, name = host_of(arrival.origin), arrival.message.device
        return [headset for headset in self.all if (headset.host, headset.name) == (host, name)]

    def _quiet_since(self, arrivals: list[Arrival]) -> list[Headset]:
        """Those not heard since a new sender began, but for messages that it has overtaken."""
        first, t = arrivals[0], _first_timed(arrivals).t
        return [
            headset
            for headset in self._alike(first)
            if headset.heard_s < first.arrival_s
            or (
                headset.heard_s < first.arrival_s + SILENT_S
                and headset.clock.has_stopped_just_before(t)
            )
        ]

    def _joined(self, arrival: Arrival) -> Headset | None:
        """The headset of a straggler from its last socket, or of a named app's second socket."""
        message, t, alike = arrival.message, arrival.t, self._alike(arrival)
        for headset in alike:
            is_late = t is not None and 0 < headset.former_until_t - t < SILENT_S
            if is_late and headset.former_sender == _sender_of(arrival):
                return headset
        if not message.device or message.session is not None or len(alike) != 1:
            return None
        (headset,) = alike
        is_second = not arrival.kinds & headset.kinds
        return headset if is_second and not headset.is_dormant else None

    def _likeliest(self, arrivals: list[Arrival]) -> tuple[Headset | None, float]:
        """The headset that a new sender is, if any, and when silence will have shown that."""
        first = arrivals[0]
        timed = _first_timed(arrivals)
        name = next((a.message.participant for a in arrivals if a.message.participant), "")
        quiet = [h for h in self._quiet_since(arrivals) if _may_be_worn_by(h, name, timed)]

        def distance_s(headset: Headset) -> float:
            return min(headset.clock.distance_s(timed.t, timed.arrival_s), _SAME_CLOCK_S)

        possible = [h for h in quiet if distance_s(h) < _SAME_CLOCK_S or not _is_plugged_in(h)]
        best = max(
            possible,
            key=lambda h: (bool(name and h.participant), -distance_s(h), h.heard_s),
            default=None,
        )
        # An app may open with a bare greeting. Its clock, which tells most, comes next.
        is_plain = timed.t is not None or quiet in ([], [best])
        known_s = -math.inf if is_plain else first.arrival_s + _NEXT_MESSAGE_S
        if best and best.origins and not _has_a_socket_a_message(best):
            patience_s = _NEXT_MESSAGE_S if distance_s(best) < _SAME_CLOCK_S else SILENT_S
            known_s = max(known_s, best.heard_s + patience_s)
        elif best and best.is_dormant and best.has_session:
            known_s = max(known_s, first.arrival_s + SILENT_S)  # it will say so if it is back
        return best, known_s

    def _reclaimed(self, arrival: Arrival) -> Headset | None:
        """A headset that was given away while its app was only asleep, if that had it longer."""
        for headset in self._alike(arrival):
            had_it_longer = headset.former_s > headset.heard_s - headset.since_s
            if headset.former_sender == _sender_of(arrival) and had_it_longer:
                return headset
        return None

    def _give(self, headset: Headset, arrivals: list[Arrival]) -> None:
        first, timed = arrivals[0], _first_timed(arrivals)
        if headset.clock.distance_s(timed.t, timed.arrival_s) >= _SAME_CLOCK_S:
            lead_s, headset.clock = headset.clock.lead_s, AppClock()
            headset.clock.lead_s = lead_s
            headset.notices.clear()  # the app has restarted, and may count from one again
        elif timed.t is not None:
            headset.former_until_t = timed.t
        is_back = headset.former_sender == _sender_of(first)
        since_s = first.arrival_s - (headset.former_s if is_back else 0.0)
        del self._known[headset.sender, headset.name]
        headset.former_sender, headset.former_s = headset.sender, headset.heard_s - headset.since_s
        headset.sender, headset.since_s, headset.origins = _sender_of(first), since_s, {}
        self._known[headset.sender, headset.name] = headset

    def _add(self, arrival: Arrival) -> Headset | None:
        host = host_of(arrival.origin)
        if not has_room([headset.host for headset in self.all], host):
            for absent in sorted(self.all, key=lambda headset: headset.heard_s):
                is_absent = arrival.arrival_s - absent.heard_s > _GIVES_WAY_AFTER_S
                if is_absent and has_room([h.host for h in self.all if h is not absent], host):
                    self._remove(absent)
                    break
            else:
                return None
        headset = Headset(host, arrival.message.device, -1, _sender_of(arrival), arrival.arrival_s)
        self._admit(headset)
        self.all.append(headset)
        self._known[headset.sender, headset.name] = headset
        return headset

    def _remove(self, headset: Headset) -> None:
        self.all.remove(headset)
        del self._known[headset.sender, headset.name]
        self._forget(headset)


_SAVED: dict[str, Any] = {
    **dict.fromkeys(("host", "name", "sender", "participant"), str),
    **dict.fromkeys(("is_tracked", "is_paused"), bool),
    "wearer": int,
}


def _heard(headset: Headset, arrival: Arrival) -> Placed:
    arrival_s, origin = arrival.arrival_s, arrival.origin
    if origin not in headset.origins:
        headset.origins = {known: headset.origins[known] for known in headset.listeners()}
    headset.origins[origin], headset.is_dormant = arrival_s, False
    headset.kinds |= arrival.kinds
    return headset, arrival


def _first_timed(arrivals: list[Arrival]) -> Arrival:
    timed = (a for a in arrivals if a.t is not None and a.is_of_a_moment)
    return next(timed, arrivals[0])


def _may_be_worn_by(headset: Headset, name: str, arrival: Arrival) -> bool:
    """Another name would end its wearer, so that takes more proof than a shared address."""
    is_proven = (
        headset.name or headset.is_tracked or headset.clock.has_stopped_just_before(arrival.t)
    )
    return bool(is_proven) or not headset.is_worn_by_other_than(name)


def _is_plugged_in(headset: Headset) -> bool:
    """Only over a network can a connection be left open by an app that has gone."""
    is_local = headset.host.removeprefix("::ffff:").startswith(("127.", "::1"))
    return is_local and not headset.name and any(o.startswith("tcp") for o in headset.origins)


def _has_a_socket_a_message(headset: Headset) -> bool:
    """As a shell script has. There is then no point in waiting for the last one to speak."""
    return headset.former_s == 0 and headset.heard_s == headset.since_s
