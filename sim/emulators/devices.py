"""How each tracker answers commands. No I/O: bytes in, replies and settings out."""

import re
from collections.abc import Callable

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.firmware_io.trackers.decoder import TAGS
from sealegs.sim.emulators import frames
from sealegs.sim.emulators.frames import ANGLES, CR_LF, POSITION, QUATERNION, SPACE, USUAL_ITEMS

_MAX_COMMAND_BYTES = 256
_CM_PER_INCH = 2.54


class Device:
    """A tracker that streams from power-up: Hatire or opentrack."""

    grammar = re.compile(rb".", re.S)  # one whole command
    boot_s = 0.5  # of silence once its port is opened

    def __init__(self, scheme: str, sensors: int, rate_hz: float) -> None:
        self.scheme, self.sensors, self.rate_hz = scheme, sensors, rate_hz
        self.is_streaming = type(self) is Device
        self._unparsed = b""
        self._was_polled = False

    def encode(self, poses: Floats, first: int) -> list[bytes]:
        """Instants `first` onwards, under the current settings."""
        return frames.encode(self.scheme, poses, first=first)

    def receive(self, data: bytes, poll: Callable[[bool], bytes]) -> bytes:
        """Obey the commands that `data` completes. `poll(advance)` supplies one instant."""
        self._unparsed += data
        replies = []
        while found := self.grammar.match(self._unparsed):
            self._unparsed = self._unparsed[found.end() :]
            reply = self._obey(found[0])
            # Drivers also use a poll to stop the stream, so only repeated polls use up poses.
            replies.append(poll(self._was_polled) if reply is None else reply)
            self._was_polled = reply is None
        self._unparsed = self._unparsed[-_MAX_COMMAND_BYTES:]
        return b"".join(replies)

    def _obey(self, command: bytes) -> bytes | None:
        """The reply, or None for one instant's records."""
        if command in b"Ss":
            self.is_streaming = command == b"S"
        if command == b"V":
            return b"\xaa\xaa" + (2000).to_bytes(2, "little") + b"HAT emulator".ljust(24) + b"UU"
        return b""


class Flock(Device):
    """Units on one bus, each with a sensor, and perhaps an extended-range controller.

    That, or else a sensor's unit, drives the transmitter from bus address `transmitter`.
    """

    boot_s = 0.0
    grammar = re.compile(
        rb"[\xf0-\xfe]?(?:L..|[OMA0].|P[\x03\x04\x06\x07\x16]..|P[^\x03\x04\x06\x07\x16]."
        rb"|[^LOMA0P\xf0-\xfe])",
        re.S,
    )
    _FORMATS = (
        (b"V", (POSITION,)),
        (b"W", (ANGLES,)),
        (b"Y", (POSITION, ANGLES)),
        (b"\\", (QUATERNION,)),
        (b"]", (POSITION, QUATERNION)),
    )

    def __init__(
        self, sensors: int, rate_hz: float, scale_in: int, standalone: bool, transmitter: int = 1
    ) -> None:
        super().__init__("flock", sensors, rate_hz)
        self.has_erc, self.is_standalone = scale_in == 144, standalone
        self.units = sensors + self.has_erc
        self.transmitter, self.transmitting = transmitter, 1
        erc = transmitter if self.has_erc else 0
        self.addresses = [number for number in range(1, self.units + 1) if number != erc]
        self.formats = dict.fromkeys(self.addresses, b"Y")
        self.scales = dict.fromkeys(self.addresses, scale_in)
        self.hemispheres = dict.fromkeys(self.addresses, b"\0\0")
        self.running = int(standalone)  # units at addresses up to this one measure
        self.is_group = self.is_asleep = False
        self.errors: list[int] = []

    def encode(self, poses: Floats, first: int) -> list[bytes]:
        records = [
            frames.flock_records(
                frames.wire_values("flock", poses[:, sensor]),
                self.scales[address],
                dict(self._FORMATS)[self.formats[address]],
                address if self.is_group else None,
            )
            for sensor, address in enumerate(self.addresses)
            if address <= self.running and (self.is_group or address == 1) and self._is_measuring()
        ]
        return frames.instants(records, len(poses))

    def _is_measuring(self) -> bool:
        return not self.is_asleep and self.transmitting == self.transmitter <= self.running

    def _obey(self, command: bytes) -> bytes | None:
        unit = max(command[0] - 0xF0, 1)
        command = command[1:] if command[0] >= 0xF0 else command
        code, arguments = command[:1], command[1:]
        if code in b"@B?":
            self.is_streaming = code == b"@" and self.running > 0
            return None if code == b"B" else b""
        if code == b"O":
            return self._examine(unit, arguments[0])
        if code == b"P":
            self._change(unit, arguments[0], arguments[1])
        elif code in b"FG":
            self.is_asleep = code == b"G"
        elif code == b"0":
            self.transmitting = 0 if arguments[0] & 0x0F else arguments[0] >> 4
        elif code == b"L":
            self.hemispheres[unit] = arguments
        elif code in dict(self._FORMATS):
            self.formats[unit], self.is_streaming = code, False
        elif code not in b"QMA/" and len(self.errors) < 16:
            self.errors.append(6)
        return b""

    def _change(self, unit: int, parameter: int, value: int) -> None:
        if parameter == 0x03 and not self.has_erc:
            self.scales[unit] = 72 if value else 36
        elif parameter == 0x23:
            self.is_group = bool(value)
        elif parameter == 0x32 and value > self.units:
            self.errors.append(13)
        elif parameter == 0x32:
            self.running, self.is_asleep, self.transmitting = value, False, 1

    def _examine(self, unit: int, parameter: int) -> bytes:
        if parameter in (0x0A, 0x10):
            lasting = 29 if self.running and self.transmitting != self.transmitter else 0
            error = bytes([self.errors.pop(0) if self.errors else lasting])
            return error if parameter == 0x0A else error + b"\0"
        status = 0xC000 | (unit <= self.running) << 12 | self.is_asleep << 5 | self.is_streaming
        words = {
            0x00: status | (self.formats.get(unit, b"Y")[0] - 0x55) << 1,
            0x01: 3 | 67 << 8,
            0x02: 40,
            0x03: int(self.scales.get(unit) == 72),
            0x04: 0,
            0x06: min(round(1250 * (1000 / self.rate_hz - 0.3)), 0xFFFF),
            0x07: min(round(self.rate_hz * 256), 0xFFFF),
        }
        replies = {
            0x0F: b"6DFOB     ",
            0x13: b"\0",
            0x15: bytes([0 if self.is_standalone else unit]),
            0x16: self.hemispheres.get(unit, b"\0\0"),
            0x23: bytes([self.is_group]),
            0x24: self._system_status(),
        }
        if parameter in words:
            return words[parameter].to_bytes(2, "little")
        return replies.get(parameter, b"")

    def _system_status(self) -> bytes:
        units = bytearray(14)
        for address in range(1, 0 if self.is_standalone else self.units + 1):
            kind = 0x20 if address in self.addresses else 0x10
            kind |= address == self.transmitter
            units[address - 1] = 0x80 | (address <= self.running) << 6 | kind
        return bytes(units)


class _Polhemus(Device):
    boot_s = 0.0
    item_of_code: tuple[tuple[int, int], ...]

    def __init__(self, scheme: str, sensors: int, rate_hz: float) -> None:
        super().__init__(scheme, sensors, rate_hz)
        self.is_binary = self.is_metric = False
        self.lists: dict[int, tuple[int, ...]] = dict.fromkeys(range(1, sensors + 1), USUAL_ITEMS)

    def _values(self, poses: Floats, station: int) -> Floats:
        values = frames.wire_values(self.scheme, poses[:, station - 1])
        values[:, :3] *= _CM_PER_INCH if self.is_metric else 1
        return values

    def _set_list(self, arguments: bytes) -> None:
        which, *codes = arguments.strip().split(b",")
        items = [dict(self.item_of_code).get(int(code)) for code in codes if code.isdigit()]
        for station in self.lists:
            if which in (b"*", b"%d" % station) and codes:
                self.lists[station] = tuple(item for item in items if item is not None)


class Fastrak(_Polhemus):
    grammar = re.compile(rb"[OlHBbRxveAQVN][^\r\n]*[\r\n]|[^OlHBbRxveAQVN]")
    item_of_code = (0, SPACE), (1, CR_LF), (2, POSITION), (4, ANGLES), (11, QUATERNION)

    def __init__(self, sensors: int, rate_hz: float) -> None:
        super().__init__("fastrak", sensors, rate_hz)
        self.active = set(self.lists)

    def encode(self, poses: Floats, first: int) -> list[bytes]:
        records = [
            frames.fastrak_records(self._values(poses, station), station, items, not self.is_binary)
            for station, items in self.lists.items()
            if station in self.active
        ]
        return frames.instants(records, len(poses))

    def _obey(self, command: bytes) -> bytes | None:
        code = command[:1]
        if code == b"P":
            return None
        if code == b"S":
            flags = 0x3F0 + self.is_binary + 2 * self.is_metric + 8 * self.is_streaming
            return b"21S%03X    F3%X   3.0.0%-32s\r\n" % (flags, 2**self.sensors - 1, b"Emulated")
        if code in b"Cc":
            self.is_streaming = code == b"C"
        elif code in b"Ff":
            self.is_binary = code == b"f"
        elif code in b"Uu":
            self.is_metric = code == b"u"
        elif code == b"O":
            self._set_list(command[1:])
        elif switch := re.fullmatch(rb"l([1-4]),([01])\s", command):
            (self.active.add if switch[2] == b"1" else self.active.discard)(int(switch[1]))
        elif code == b"l":
            return b"21l%s\r\n" % bytes(
                b"01"[n in self.active & set(self.lists)] for n in (1, 2, 3, 4)
            )
        elif code not in b"HBbRxveAQVNDd\r\n\x0b\x19":
            return b"2 E*ERROR*%s*ERROR* EC-99 *PS0 *FL0 *ST0\r\n" % code
        return b""


class Liberty(_Polhemus):
    """Also the Patriot. Its ASCII layout is not public, so text mode borrows the Fastrak's."""

    grammar = re.compile(rb"[Pp]|[^\r]*\r")
    item_of_code = (
        *((0, SPACE), (1, CR_LF), (2, POSITION), (3, POSITION), (4, ANGLES), (5, ANGLES)),
        *((7, QUATERNION), (8, frames.TIME_MS), (9, frames.FRAME_COUNT)),
    )

    def encode(self, poses: Floats, first: int) -> list[bytes]:
        counts = first + np.arange(len(poses))
        numbers = np.column_stack([(counts * 1000 / self.rate_hz).astype(np.int64), counts])
        records = [
            frames.liberty_records(self._values(poses, n), TAGS[self.scheme], n, items, numbers)
            if self.is_binary
            else frames.fastrak_records(self._values(poses, n), n, text=True)
            for n, items in self.lists.items()
        ]
        return frames.instants(records, len(poses))

    def _obey(self, command: bytes) -> bytes | None:
        command = command.strip(b"\r\n").upper()
        if command in (b"P", b"C"):
            self.is_streaming = command == b"C"
            return b"" if self.is_streaming else None
        if command in (b"F0", b"F1"):
            self.is_binary = command == b"F1"
        elif command in (b"U0", b"U1"):
            self.is_metric = command == b"U1"
        elif command.startswith(b"O"):
            self._set_list(command[1:])
        elif command == b"\x16":
            return b"00v  Polhemus %s (emulated)\r\n" % self.scheme.title().encode()
        return b""
