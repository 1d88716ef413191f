"""A live connection to a tracker, over a serial port or UDP."""

import logging
import re
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from ipaddress import ip_address, ip_network
from threading import Event
from typing import Protocol

from sealegs.base.errors import TrackerError, UsageError
from sealegs.firmware_io.losses import Cause, Losses
from sealegs.firmware_io.samples import pose_kind
from sealegs.firmware_io.sockets import overflowed
from sealegs.firmware_io.trackers.address import TrackerAddress
from sealegs.firmware_io.trackers.decoder import Decoder
from sealegs.firmware_io.trackers.drivers import DRIVERS, no_answer
from sealegs.firmware_io.trackers.ports import PORT_ERRORS, open_port, read_waiting, wait_readable

log = logging.getLogger(__name__)

_FIRST_POSE_S = 3.0
_FIRST_HATIRE_POSE_S = 20.0  # an Arduino restarts when its port is opened, and may then calibrate
_MOST_NOISE_BYTES = 256  # a board's reset leaves a few
_NOT_NOISE = re.compile(rb"\xaa\xaa.{26}UU|[ -~\t\r\n]", re.S)  # a message frame, or text
_REPEAT_START_S = 0.5
_MAX_DATAGRAM_BYTES = 64  # anything cut to this length is still too long to be a pose
_MAX_REFUSALS_PER_READ = 64
_RECEIVE_BUFFER_BYTES = 1 << 20


class Link(Protocol):
    """A tracker that is streaming."""

    address: TrackerAddress  # with all that a `Decoder` needs, now or for a recording
    first_heard_s: float  # `time.monotonic` when the bytes of the first `read` arrived

    def fileno(self) -> int: ...

    def read(self) -> bytes:
        """What has arrived, without waiting; for UDP, one datagram. TrackerError if it is gone."""

    def tend(self) -> None:
        """Called often in a live run."""

    def close(self) -> None:
        """Stop the tracker and release it. Never raises."""


def connect(
    address: TrackerAddress, losses: Losses | None = None, stop: Event | None = None
) -> Link:
    """Open the tracker, set it up and wait until every sensor has sent a pose, or `stop` is set."""
    require_port(address)
    link = (
        _UdpLink(address, losses or Losses(is_quiet=True))
        if address.is_udp
        else _SerialLink(address)
    )
    with ExitStack() as on_failure:
        on_failure.callback(link.close)
        link.start(stop or Event())
        on_failure.pop_all()
    return link


def require_port(address: TrackerAddress) -> None:
    if not address.port:
        raise UsageError(f"The address has no port. Try {address.scheme}:///dev/ttyUSB0.")


class _SerialLink:
    def __init__(self, address: TrackerAddress) -> None:
        self.address = address
        self._driver = DRIVERS[address.scheme]
        self._port = open_port(address.port, address.baud, rts=address.scheme != "flock")
        self._fd: int = self._port.fileno()
        self._unread = b""

    def start(self, stop: Event) -> None:
        try:
            self.address = self._driver.set_up(self._port, self.address)
            decoder = Decoder(self.address)  # slow the first time, so before frames can pile up
            self._port.reset_input_buffer()
            reads, has_poses = _await_poses(
                self, decoder, lambda: self._port.write(self._driver.start), stop
            )
        except PORT_ERRORS as error:
            raise self._gone() from error
        if not has_poses:
            raise self._no_poses(b"".join(reads))
        self._unread, self.first_heard_s = b"".join(reads), time.monotonic()

    def fileno(self) -> int:
        return self._fd

    def read(self) -> bytes:
        try:
            data, self._unread = self._unread or read_waiting(self._fd), b""
        except OSError as error:
            raise self._gone() from error
        return data

    def tend(self) -> None:
        pass

    def close(self) -> None:
        with suppress(*PORT_ERRORS):
            self._port.write(self._driver.stop)
            self._port.flush()
        with suppress(*PORT_ERRORS):
            self._port.close()
        self._fd = -1

    def _no_poses(self, heard: bytes) -> TrackerError:
        lines = re.findall(rb"[A-Za-z][ -~]{7,}", heard)
        if self.address.scheme != "hatire" or _is_noise(heard) or not lines:
            return no_answer(self.address, heard_noise=bool(heard))
        return TrackerError(
            f"The board on {self.address.port} said {lines[-1].decode()[:60]!r}, but sent no "
            f"Hatire frame in {_FIRST_HATIRE_POSE_S:.0f} s. Check its sensor and its firmware."
        )

    def _gone(self) -> TrackerError:
        return TrackerError(f"{self.address.port} has gone. Check the cable and the power.")


class _UdpLink:
    def __init__(self, address: TrackerAddress, losses: Losses) -> None:
        self.address, self._losses = address, losses
        self._has_refused, self._overflowed = False, 0
        self._allowed = [ip_network(network) for network in address.allow]
        self._last_sender = ""
        self._unread = b""
        family = socket.AF_INET6 if ":" in address.endpoint[0] else socket.AF_INET
        self._socket = socket.socket(family, socket.SOCK_DGRAM)

    def start(self, stop: Event) -> None:
        place = self.address.port
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
        decoder = Decoder(self.address)
        try:
            self._socket.bind(self.address.endpoint)
        except OSError as error:
            raise TrackerError(
                f"Cannot listen on {place}: {error.strerror}. Choose another address or port."
            ) from error
        reads, has_poses = _await_poses(self, decoder, lambda: None, stop)
        if has_poses:
            self._unread, self.first_heard_s = reads[-1], time.monotonic()
        elif self._has_refused:
            raise TrackerError(f"Only senders that are not allowed reach {place}. Check allow=.")
        else:
            raise TrackerError(
                f"{'Datagrams but no' if any(reads) else 'No'} opentrack poses reach {place}. "
                "Start opentrack, with its output set to `UDP over network` at that address."
            )

    def fileno(self) -> int:
        return self._socket.fileno()

    def read(self) -> bytes:
        if self._unread:
            data, self._unread = self._unread, b""
            return data
        for _ in range(_MAX_REFUSALS_PER_READ):
            try:
                data, (sender, *_rest) = self._socket.recvfrom(_MAX_DATAGRAM_BYTES)
            except BlockingIOError:
                break
            if sender == self._last_sender or self._is_allowed(sender):
                self._last_sender = sender
                return data or b"\0"  # an empty datagram is damage, not silence
            self._has_refused = True
            self._losses.add(Cause.NOT_ALLOWED, f"If {sender} is yours, add it to allow=.")
        return b""

    def tend(self) -> None:
        total = overflowed(self._socket)
        self._losses.add(Cause.OVERFLOW, "Give this machine less to do.", total - self._overflowed)
        self._overflowed = total

    def close(self) -> None:
        self._socket.close()

    def _is_allowed(self, sender: str) -> bool:
        host = ip_address(sender)
        host = getattr(host, "ipv4_mapped", None) or host
        return any(host in net for net in self._allowed) if self._allowed else host.is_loopback


def _await_poses(
    link: Link, decoder: Decoder, start: Callable[[], object], stop: Event
) -> tuple[list[bytes], bool]:
    """Start the stream and read until every sensor is heard: the reads, and whether any was."""
    address = link.address
    silent = {pose_kind(role).value: role for role in address.roles}
    reads: list[bytes] = []
    deadline = time.monotonic() + _FIRST_POSE_S
    may_calibrate, start_s = address.scheme == "hatire", 0.0
    while silent and not stop.is_set():
        if (now_s := time.monotonic()) > deadline:
            if not may_calibrate or _is_noise(b"".join(reads)):
                break
            log.info(f"No pose yet from {address.port}. Keep it still, as it may be calibrating.")
            may_calibrate, deadline = False, deadline + _FIRST_HATIRE_POSE_S - _FIRST_POSE_S
        if now_s >= start_s and len(silent) == len(address.roles):
            start()  # again and again, as it may still have been booting
            start_s = now_s + _REPEAT_START_S
        if not wait_readable(link.fileno(), now_s + _REPEAT_START_S):
            continue
        reads.append(link.read())
        for kind in set(decoder.decode(reads[-1], 0.0)["kind"].tolist()):
            silent.pop(kind, None)
    if 0 < len(silent) < len(address.roles):
        raise TrackerError(
            f"The {address.tracker.name} on {address.port} sends nothing for "
            f"{', '.join(silent.values())}. Plug that sensor in, or check sensors=."
        )
    return reads, not silent


def _is_noise(heard: bytes) -> bool:
    """As the wrong baud rate gives."""
    return len(_NOT_NOISE.sub(b"", heard)) > max(_MOST_NOISE_BYTES, len(heard) / 4)
