"""Tracker addresses such as `flock:///dev/ttyUSB0?sensors=3`, and their options."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from difflib import get_close_matches
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from sealegs.base.conventions import ANGLES, POSITIONS, ROLES
from sealegs.base.errors import UsageError
from sealegs.firmware_io.samples import Contents

BITS_PER_BYTE = 10  # with the start and stop bits
BAUD_RATES = (2400, 4800, 9600, 19200, 38400, 57600, 115200, 230400, 460800, 500000, 921600)
HEMISPHERES = ("forward", "aft", "right", "left", "lower", "upper")
MAX_RATE_HZ = 1000

Mount = tuple[float, float, float]


@dataclass(frozen=True)
class Tracker:
    """What is true of every tracker of one make."""

    name: str
    axes: str
    unit: str
    rate_hz: float
    record_bytes: int
    max_stations: int
    options: tuple[str, ...]


_MAGNETIC = ("baud", "sensors", "stations", "hemisphere")
_POLHEMUS = (*_MAGNETIC, "units")
TRACKERS = {
    "flock": Tracker("Flock of Birds", "flock", "in", 100, 12, 14, (*_MAGNETIC, "scale")),
    "fastrak": Tracker("Fastrak", "flock", "in", 120, 29, 4, (*_POLHEMUS, "format")),
    "liberty": Tracker("Liberty", "flock", "in", 240, 34, 16, _POLHEMUS),
    "patriot": Tracker("Patriot", "flock", "in", 60, 34, 2, _POLHEMUS),
    "hatire": Tracker(
        "Hatire", "opentrack", "cm", 100, 30, 1, ("baud", "angles", "position", "scale")
    ),
    "opentrack": Tracker(
        "opentrack", "opentrack", "cm", 250, 48, 1, ("allow", "position", "scale")
    ),
}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "hatire": {"angles": (), "position": ()},
}
_OPENTRACK_ORDER = ("yaw", "roll", "pitch")
ANGLES_ADVICE = (
    "Add the order that the board sends to its address: ?angles=yaw,pitch,roll for most firmware, "
    "or ?angles=yaw,roll,pitch for one made for opentrack's default settings."
)


@dataclass(frozen=True)
class TrackerAddress:
    """Where a tracker is and how to read it. None leaves a setting to the device."""

    scheme: str
    port: str = ""  # a serial port's path, or HOST:PORT to listen on
    roles: tuple[str, ...] = ROLES[:1]
    stations: tuple[int, ...] | None = None  # the socket or bus address of each role's sensor
    baud: int = 115200
    rate: float | None = None
    scale: float | None = None  # a Flock's full range in inches; otherwise a factor for positions
    group: bool = False  # a Flock is in group mode even for the one sensor at address 1
    units: str | None = None
    format: str = "binary"
    hemisphere: str = "forward"
    angles: tuple[str, ...] = ANGLES  # in wire order; a leading minus inverts one; empty if unsaid
    position: tuple[str, ...] = POSITIONS  # likewise; empty when there is none
    allow: tuple[str, ...] = ()
    mounts: tuple[tuple[str, Mount], ...] = ()

    @property
    def tracker(self) -> Tracker:
        return TRACKERS[self.scheme]

    @property
    def contents(self) -> Contents:
        return Contents(self.roles, has_position=bool(self.position))

    @property
    def angle_order(self) -> tuple[str, ...]:
        return self.angles or _OPENTRACK_ORDER

    @property
    def is_udp(self) -> bool:
        """Datagrams on a socket, where every other tracker is a byte stream on a serial port."""
        return self.scheme == "opentrack"

    @property
    def station_numbers(self) -> tuple[int, ...]:
        return self.stations or tuple(range(1, len(self.roles) + 1))

    @property
    def is_flock_group(self) -> bool:
        """Whether each record ends in the bus address of its unit."""
        return self.scheme == "flock" and (self.group or self.station_numbers != (1,))

    @property
    def record_bytes(self) -> int:
        return 47 if self.format == "ascii" else self.tracker.record_bytes + self.is_flock_group

    @property
    def line_rate_hz(self) -> float:
        """The most instants a second that the link can carry."""
        if self.is_udp:
            return MAX_RATE_HZ
        return self.baud / (BITS_PER_BYTE * self.record_bytes * len(self.roles))

    @property
    def usual_rate_hz(self) -> float:
        return self.tracker.rate_hz / (len(self.roles) if self.scheme == "fastrak" else 1)

    @property
    def rate_hz(self) -> float:
        """Instants a second: as stated, or else the usual rate if the link can carry it."""
        return self.rate or min(self.usual_rate_hz, self.line_rate_hz)

    @property
    def endpoint(self) -> tuple[str, int]:
        """The host and port that a UDP tracker sends to."""
        parts = urlsplit(f"//{self.port}")
        host = "127.0.0.1" if parts.hostname in (None, "localhost") else str(parts.hostname)
        return host, 4242 if parts.port is None else parts.port

    @property
    def url(self) -> str:
        """The shortest text that parses back to this address."""
        usual = _plain_address(self.scheme, self.port)
        options = {
            name: getattr(self, name)
            for name in _OPTIONS
            if name != "sensors" and getattr(self, name) != getattr(usual, name)
        }
        if "roles" in options and self.roles == ROLES[: len(self.roles)]:
            options = {"sensors": len(options.pop("roles")), **options}
        options |= {f"{role}_mount": mount for role, mount in self.mounts}
        query = "&".join(f"{name}={_as_text(value)}" for name, value in options.items())
        port = quote(self.port, safe="/:[]", errors="surrogateescape")
        return f"{self.scheme}://{port}{'?' if query else ''}{query}"


def parse_tracker(url: str) -> TrackerAddress:
    """Check and parse an address. The port may be left out, as in `flock?sensors=3`."""
    if not isinstance(url, str):
        raise UsageError(f"{url!r:.60} is not an address. Give text, such as 'flock?sensors=3'.")
    place, _, query = url.strip().partition("?")
    scheme, _, port = place.partition(":")
    scheme = scheme.lower()
    if scheme not in TRACKERS:
        raise _unknown("tracker", scheme, TRACKERS)
    address = _plain_address(scheme, unquote(port.removeprefix("//"), errors="surrogateescape"))
    options = _parse_options(query, address.tracker)
    mounts = {role: options.pop(f"{role}_mount") for role in ROLES if f"{role}_mount" in options}
    sensors = options.pop("sensors", len(options.get("roles") or options.get("stations") or "1"))
    options.setdefault("roles", ROLES[:sensors])
    address = replace(address, **options, mounts=tuple(mounts.items()))
    _check_sensors(address, sensors)
    return _with_endpoint(address) if address.is_udp else address


def _plain_address(scheme: str, port: str) -> TrackerAddress:
    return TrackerAddress(scheme, port, **_DEFAULTS.get(scheme, {}))


def _parse_options(query: str, tracker: Tracker) -> dict[str, Any]:
    known = {name: _OPTIONS[name] for name in (*tracker.options, "roles", "rate")}
    known |= {f"{role}_mount": _MOUNT for role in ROLES}
    if "position" in tracker.options:
        known["scale"] = _FACTOR
    options = {}
    for pair in filter(None, query.split("&")):
        name, _, text = unquote(pair).lower().replace(" ", "").partition("=")
        if name not in known:
            raise _unknown(f"{tracker.name} option", name, known)
        if name in options:
            raise UsageError(f"The address gives {name}= twice. Keep one.")
        parse, expected = known[name]
        try:
            options[name] = parse(text)
        except ValueError:
            raise UsageError(f"{name}={text[:40]!r} is not valid. Give {expected}.") from None
    return options


def _check_sensors(address: TrackerAddress, sensors: int) -> None:
    tracker, stations = address.tracker, address.station_numbers
    if not sensors == len(address.roles) == len(stations):
        raise UsageError("sensors=, roles= and stations= disagree. Give one of each a sensor.")
    if max(stations) > tracker.max_stations:
        raise UsageError(
            f"A {tracker.name} has no sensor {max(stations)}. Use at most {tracker.max_stations}."
        )
    for role, _ in address.mounts:
        if role not in address.roles:
            raise UsageError(f"{role}_mount= is given, but no sensor has that role. Check roles=.")


def _with_endpoint(address: TrackerAddress) -> TrackerAddress:
    try:
        host, port = address.endpoint
        is_local = ip_address(host).is_loopback
    except ValueError:
        raise UsageError(
            f"Cannot listen on {address.port[:60]!r}. Give an IP address and port, "
            "as in opentrack://127.0.0.1:4242."
        ) from None
    if not is_local and not address.allow:
        raise UsageError(
            f"Other computers could send poses to {host}. Name those that may, "
            "as in ?allow=192.168.1.20."
        )
    return replace(address, port=f"[{host}]:{port}" if ":" in host else f"{host}:{port}")


def _unknown(kind: str, name: str, known: Collection[str]) -> UsageError:
    close = [word for word in known if name.startswith(word)]
    close += get_close_matches(name, known, cutoff=0.5)
    advice = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."
    return UsageError(f"There is no {kind} called {name[:40]!r}. {advice}")


def _as_text(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_as_text, value)) or "none"
    return str(value).removesuffix(".0")


def _require(holds: bool, value: Any) -> Any:
    if not holds:
        raise ValueError
    return value


_Option = tuple[Callable[[str], Any], str]  # a parser that raises ValueError, and what it wants


def _one_of(choices: Collection[Any], convert: Callable[[str], Any] = str) -> _Option:
    return (
        lambda text: _require(convert(text) in choices, convert(text)),
        f"one of {', '.join(map(str, choices))}",
    )


def _roles(text: str) -> tuple[str, ...]:
    roles = tuple(text.split(","))
    _require(len(set(roles) & set(ROLES)) == len(roles), roles)
    return roles


def _stations(text: str) -> tuple[int, ...]:
    stations = tuple(map(int, text.split(",")))
    _require(stations[0] > 0 and list(stations) == sorted(set(stations)), stations)
    return stations


def _order(text: str, names: tuple[str, ...]) -> tuple[str, ...]:
    order = tuple(text.split(","))
    _require(sorted(name.removeprefix("-") for name in order) == sorted(names), order)
    return order


def _mount(text: str) -> Mount:
    yaw, pitch, roll = (_require(abs(float(x)) <= 360, float(x)) for x in text.split(","))
    return yaw, pitch, roll


_FACTOR: _Option = (
    lambda text: _require(0.001 <= float(text) <= 1000, float(text)),
    "the factor that makes positions centimetres, such as 10",
)
_MOUNT: _Option = (_mount, "yaw, pitch and roll in degrees, such as 90,0,0")
_OPTIONS: dict[str, _Option] = {
    "sensors": _one_of(range(1, len(ROLES) + 1), int),
    "roles": (_roles, f"a list from {','.join(ROLES)}, each at most once"),
    "stations": (_stations, "rising sensor numbers, such as 2,3"),
    "baud": _one_of(BAUD_RATES, int),
    "rate": (
        lambda text: _require(1 <= float(text) <= MAX_RATE_HZ, float(text)),
        f"each sensor's records a second, from 1 to {MAX_RATE_HZ}",
    ),
    "scale": _one_of((36, 72, 144), int),
    "units": _one_of(("in", "cm")),
    "format": _one_of(("binary", "ascii")),
    "hemisphere": _one_of(HEMISPHERES),
    "angles": (lambda text: _order(text, ANGLES), "the order sent, such as yaw,-pitch,roll"),
    "position": (
        lambda text: () if text == "none" else _order(text, POSITIONS),
        "none, or the order sent, such as x,z,-y",
    ),
    "allow": (
        lambda text: tuple(str(ip_network(net, strict=False)) for net in text.split(",")),
        "IP addresses or networks, such as 192.168.1.20,10.0.0.0/24",
    ),
}
