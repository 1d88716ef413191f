"""The commands that set up, start and stop each serial tracker."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import serial

from sealegs.base.errors import TrackerError
from sealegs.firmware_io.trackers.address import HEMISPHERES, TrackerAddress
from sealegs.firmware_io.trackers.ports import ask, drain

_BOOT_S = 2.5  # opening the port pulses RTS, and a Flock then takes up to 2 s to restart
_REPLY_S = 0.25
_POLHEMUS_SETTING_S = 0.05
_POLHEMUS_HEMISPHERES = ("1,0,0", "-1,0,0", "0,1,0", "0,-1,0", "0,0,1", "0,0,-1")

_POINT, _STREAM, _RUN, _SLEEP, _POSITION_ANGLES = b"B", b"@", b"F", b"G", b"Y"
_EXAMINE, _CHANGE, _HEMISPHERE, _EVERY_MEASUREMENT, _BUTTONS_OFF = b"O", b"P", b"L", b"Q", b"M\0"
_SCALE, _RATE, _ERROR, _MODEL, _OWN_ADDRESS = b"\x03", b"\x07", b"\x0a", b"\x0f", b"\x15"
_GROUP_MODE, _SYSTEM_STATUS, _AUTO_CONFIGURE = b"\x23", b"\x24", b"\x32"
_NEXT_TRANSMITTER = b"0"
_PRESENT, _HAS_SENSOR, _IS_ERC, _COILS = 0x80, 0x20, 0x10, 4
_FLOCK_HEMISPHERES = (b"\0\0", b"\0\1", b"\6\0", b"\6\1", b"\x0c\0", b"\x0c\1")
_AUTO_CONFIGURE_S, _RUN_S, _FLOCK_SETTING_S, _SYSTEM_STATUS_S = 0.6, 0.2, 0.03, 0.8
_FLOCK_FAULTS = {
    4: "its transmitter is missing or faulty",
    5: "a sensor is missing or faulty",
    13: "a unit on its bus is silent",
    29: "it has no transmitter",
    30: "it has no transmitter",
} | dict.fromkeys((1, 2, 15, 16, *range(20, 28)), "it has stopped itself")


@dataclass(frozen=True)
class Driver:
    """`set_up` readies the tracker for `start`, and adds what it learned to the address."""

    set_up: Callable[[serial.Serial, TrackerAddress], TrackerAddress]
    start: bytes
    stop: bytes


def no_answer(address: TrackerAddress, heard_noise: bool) -> TrackerError:
    name, port, baud = address.tracker.name, address.port, address.baud
    if heard_noise:
        return TrackerError(
            f"{port} sends data, but not a {name}'s at {baud} baud. "
            "Add ?baud= with the rate the tracker is set to, or check its make."
        )
    return TrackerError(
        f"No {name} answers on {port} at {baud} baud. "
        "Check its power and cable, and add ?baud= if it is set to another rate."
    )


def _hail(
    port: serial.Serial,
    address: TrackerAddress,
    stop: bytes,
    query: bytes,
    length: int,
    is_answer: Callable[[bytes], bool],
) -> None:
    """Stop any stream, then ask until the tracker gives the answer that it should."""
    deadline, heard_noise = time.monotonic() + _BOOT_S, False
    while time.monotonic() < deadline:
        port.write(stop)
        is_quiet = drain(port)
        reply = ask(port, query, length, _REPLY_S + length * 10 / address.baud)
        if is_quiet and len(reply) == length and is_answer(reply):
            return
        heard_noise |= bool(reply)
    raise no_answer(address, heard_noise)


def _set_up_flock(port: serial.Serial, address: TrackerAddress) -> TrackerAddress:
    _hail(port, address, _RUN + _POINT, _EXAMINE + _MODEL, 10, _is_model_name)
    units = _flock_units(port)
    address = replace(address, stations=_flock_stations(address, units))
    transmitter, coil = _flock_transmitter(units)
    erc = bool(units and units[transmitter - 1] & _IS_ERC)
    if units:
        # Ascension's code names it after the auto-configuration, and others before.
        is_usual = (transmitter, coil) == (1, 0)
        naming = b"" if is_usual else _NEXT_TRANSMITTER + bytes([transmitter << 4 | coil])
        port.write(naming)
        time.sleep(_AUTO_CONFIGURE_S)
        port.write(_CHANGE + _AUTO_CONFIGURE + bytes([max(*address.station_numbers, transmitter)]))
        time.sleep(_AUTO_CONFIGURE_S)
        port.write(naming)
        time.sleep(_FLOCK_SETTING_S)
    else:
        time.sleep(_RUN_S)
    prefixes = [bytes([0xF0 + n]) if units else b"" for n in address.station_numbers]
    scale = 144 if erc else _flock_scale(port, address, prefixes[0])
    settings = [
        _POSITION_ANGLES,
        _BUTTONS_OFF,
        _HEMISPHERE + _FLOCK_HEMISPHERES[HEMISPHERES.index(address.hemisphere)],
    ]
    if not erc:  # each unit has its own scale, and they must agree
        settings.append(_CHANGE + _SCALE + bytes([scale == 72, 0]))
    port.write(b"".join(prefix + setting for prefix in prefixes for setting in settings))
    port.write(_EVERY_MEASUREMENT)
    if units:
        port.write(_CHANGE + _GROUP_MODE + bytes([address.is_flock_group]))
    time.sleep(_FLOCK_SETTING_S)
    _check_flock_errors(port, address)
    rate_hz = int.from_bytes(_examine(port, address, _RATE, 2), "little") / 256
    rate_hz = round(min(rate_hz, address.line_rate_hz), 2)
    return replace(address, scale=scale, rate=address.rate or (rate_hz if rate_hz >= 1 else None))


def _is_model_name(reply: bytes) -> bool:
    return reply.isascii() and reply.strip(b" \0")[:3].isalnum()


def _flock_units(port: serial.Serial) -> bytes:
    """The status byte of each bus address from 1, or nothing for a unit that stands alone."""
    if ask(port, _EXAMINE + _OWN_ADDRESS, 1, _REPLY_S) == b"\0":  # old firmware does not answer
        return b""
    return ask(port, _EXAMINE + _SYSTEM_STATUS, 14, _SYSTEM_STATUS_S + _REPLY_S).rstrip(b"\0")


def _flock_transmitter(units: bytes) -> tuple[int, int]:
    """The bus address to transmit from, and which of that unit's transmitters. An ERC's wins."""
    found = [
        (not unit & _IS_ERC, number, coil)
        for number, unit in enumerate(units, 1)
        for coil in range(_COILS)
        if unit >> coil & 1
    ]
    return min(found, default=(True, 1, 0))[1:]


def _flock_stations(address: TrackerAddress, units: bytes) -> tuple[int, ...]:
    found = [
        number
        for number, unit in enumerate(units or [_PRESENT | _HAS_SENSOR], 1)
        if unit & (_PRESENT | _HAS_SENSOR | _IS_ERC) == _PRESENT | _HAS_SENSOR
    ]
    stations = address.stations or tuple(found[: len(address.roles)])
    if len(set(stations) & set(found)) < len(address.roles):
        raise TrackerError(
            f"The Flock on {address.port} has {len(found)} sensor(s), at address(es) {found}, "
            "which is not what was asked for. Check sensors=, stations= and the bus cables."
        )
    return stations


def _flock_scale(port: serial.Serial, address: TrackerAddress, prefix: bytes) -> float:
    if address.scale == 144:
        raise TrackerError(
            f"The Flock on {address.port} has no extended-range transmitter. Leave out scale=144."
        )
    return address.scale or (72 if any(_examine(port, address, _SCALE, 2, prefix)) else 36)


def _check_flock_errors(port: serial.Serial, address: TrackerAddress) -> None:
    for _ in range(16):  # reading one clears it; stray bytes at power-up leave harmless ones
        (code,) = _examine(port, address, _ERROR, 1)
        if code in _FLOCK_FAULTS:
            raise TrackerError(
                f"The Flock on {address.port} reports error {code}: {_FLOCK_FAULTS[code]}. "
                "Check its cables, then switch it off and on."
            )
        if code == 0:
            return


def _examine(
    port: serial.Serial, address: TrackerAddress, parameter: bytes, length: int, prefix: bytes = b""
) -> bytes:
    reply = ask(port, prefix + _EXAMINE + parameter, length, 4 * _REPLY_S)
    if len(reply) < length:
        raise no_answer(address, heard_noise=False)
    return reply


def _set_up_fastrak(port: serial.Serial, address: TrackerAddress) -> TrackerAddress:
    # The CR ends any half-sent command.
    _hail(port, address, b"\rc", b"S", 55, lambda reply: reply[:3:2] == b"2S")
    settings = ["u" if address.units == "cm" else "U", "F" if address.format == "ascii" else "f"]
    for station in range(1, address.tracker.max_stations + 1):
        if station in address.station_numbers:
            hemisphere = _polhemus_hemisphere(address)
            settings += [f"l{station},1\r", f"O{station},2,4,1\r", f"H{station},{hemisphere}\r"]
        else:  # the stations that are on share 120 Hz
            settings.append(f"l{station},0\r")
    _send_settings(port, settings)
    return address


def _set_up_liberty(port: serial.Serial, address: TrackerAddress) -> TrackerAddress:
    port.write(b"\rP")
    if not drain(port):
        raise no_answer(address, heard_noise=True)
    units, hemisphere = int(address.units == "cm"), _polhemus_hemisphere(address)
    _send_settings(port, ["F1\r", f"U{units}\r", "O*,2,4,1\r", f"H*,{hemisphere}\r"])
    return address


def _polhemus_hemisphere(address: TrackerAddress) -> str:
    return _POLHEMUS_HEMISPHERES[HEMISPHERES.index(address.hemisphere)]


def _send_settings(port: serial.Serial, settings: list[str]) -> None:
    for setting in settings:
        port.write(setting.encode())
        time.sleep(_POLHEMUS_SETTING_S)


_LIBERTY = Driver(_set_up_liberty, b"C\r", b"P")
DRIVERS = {
    "flock": Driver(_set_up_flock, _RUN + _STREAM, _POINT + _SLEEP),
    "fastrak": Driver(_set_up_fastrak, b"C", b"c"),
    "liberty": _LIBERTY,
    "patriot": _LIBERTY,
    # The protocol has no commands, but common firmware waits for these and the rest ignores them.
    "hatire": Driver(lambda _, address: address, b"S", b"s"),
}
