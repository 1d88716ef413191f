"""A live connection to a tracker, over a serial port or UDP."""

import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from ipaddress import ip_address, ip_network
from typing import Protocol

from sealegs.base.errors import TrackerError, UsageError
from sealegs.firmware_io.samples import pose_kind
from sealegs.firmware_io.trackers.address import TrackerAddress
from sealegs.firmware_io.trackers.decoder import Decoder
from sealegs.firmware_io.trackers.drivers import DRIVERS, no_answer
from sealegs.firmware_io.trackers.ports import PORT_ERRORS, open_port, read_waiting, wait_readable

_FIRST_POSE_S = 3.0  # an Arduino restarts when its port is opened, and is silent for up to 2 s
_REPEAT_START_S = 0.5
_MAX_DATAGRAM_BYTES = 64  # anything cut to this length is still too long to be a pose
_MAX_REFUSALS_PER_READ = 64
_RECEIVE_BUFFER_BYTES = 1 << 20


class Link(Protocol):
    """A tracker that is streaming."""

    address: TrackerAddress  # with all that a `Decoder` needs, now or for a recording
    first_heard_s: float  # `time.monotonic` when the bytes of the first `read` arrived
    refused: int  # datagrams from senders that are not allowed

    def fileno(self) -> int: ...

    def read(self) -> bytes:
        """What has arrived, without waiting; for UDP, one datagram. TrackerError if it is gone."""

    def close(self) -> None:
        """Stop the tracker and release it. Never raises."""


def connect(address: TrackerAddress) -> Link:
    """Open the tracker, set it up and wait until every sensor has sent a pose."""
    link = _UdpLink(address) if address.is_udp else _SerialLink(address)
    with ExitStack() as on_failure:
        on_failure.callback(link.close)
        link.start()
        on_failure.pop_all()
    return link


class _SerialLink:
    refused = 0

    def __init__(self, address: TrackerAddress) -> None:
        if not address.port:
            raise UsageError(f"The address has no port. Try {address.scheme}:///dev/ttyUSB0.")
        self.address = address
        self._driver = DRIVERS[address.scheme]
        self._port = open_port(address.port, address.baud, rts=address.scheme != "flock")
        self._fd: int = self._port.fileno()
        self._unread = b""

    def start(self) -> None:
        try:
            self.address = self._driver.set_up(self._port, self.address)
            decoder = Decoder(self.address)  # slow the first time, so before frames can pile up
            self._port.reset_input_buffer()
            reads, has_poses = _await_poses(
                self, decoder, lambda: self._port.write(self._driver.start)
            )
        except PORT_ERRORS as error:
            raise self._gone() from error
        if not has_poses:
            raise no_answer(self.address, heard_noise=any(reads))
        self._unread, self.first_heard_s = b"".join(reads), time.monotonic()

    def fileno(self) -> int:
        return self._fd

    def read(self) -> bytes:
        try:
            data, self._unread = self._unread or read_waiting(self._fd), b""
        except OSError as error:
            raise self._gone() from error
        return data

    def close(self) -> None:
        with suppress(*PORT_ERRORS):
            self._port.write(self._driver.stop)
            self._port.flush()
        with suppress(*PORT_ERRORS):
            self._port.close()
        self._fd = -1

    def _gone(self) -> TrackerError:
        return TrackerError(f"{self.address.port} has gone. Check the cable and the power.")


class _UdpLink:
    def __init__(self, address: TrackerAddress) -> None:
        self.address = address
        self.refused = 0
        self._allowed = [ip_network(network) for network in address.allow]
        self._last_sender = ""
        self._unread = b""
        family = socket.AF_INET6 if ":" in address.endpoint[0] else socket.AF_INET
        self._socket = socket.socket(family, socket.SOCK_DGRAM)

    def start(self) -> None:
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
        reads, has_poses = _await_poses(self, decoder, lambda: None)
        if has_poses:
            self._unread, self.first_heard_s = reads[-1], time.monotonic()
        elif self.refused:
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
            self.refused += 1
        return b""

    def close(self) -> None:
        self._socket.close()

    def _is_allowed(self, sender: str) -> bool:
        host = ip_address(sender)
        host = getattr(host, "ipv4_mapped", None) or host
        return any(host in net for net in self._allowed) if self._allowed else host.is_loopback


def _await_poses(
    link: Link, decoder: Decoder, start: Callable[[], object]
) -> tuple[list[bytes], bool]:
    """Start the stream and read until every sensor is heard: the reads, and whether any was."""
    address = link.address
    silent = {pose_kind(role).value: role for role in address.roles}
    reads: list[bytes] = []
    deadline = time.monotonic() + _FIRST_POSE_S
    start()
    while silent and time.monotonic() < deadline:
        if not wait_readable(link.fileno(), time.monotonic() + _REPEAT_START_S):
            start()  # it may still have been booting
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
