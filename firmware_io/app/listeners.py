"""The sockets that apps talk to. Senders that are not allowed, or too fast, are dropped early."""

import ipaddress
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import msgpack

from sealegs.base.constants import FORGET_AFTER_S, MAX_DEVICES, MAX_DEVICES_PER_HOST
from sealegs.base.errors import UsageError
from sealegs.base.nonblocking import Outbox
from sealegs.firmware_io.app.messages import MAX_MESSAGE_BYTES
from sealegs.firmware_io.sockets import SocketAddress

MAX_MESSAGES_PER_S = 1000  # for each sending socket
_BURST_MESSAGES = 5000
_MAX_PEERS = 1024
_DATAGRAMS_PER_TURN = 64


class Peer:
    """One sending socket, and the way back to it."""

    def __init__(self, host: str, reply: Callable[[bytes], bool]) -> None:
        self.host = host
        self.reply = reply  # false when the event could not be sent
        self.greeted = False
        self.heard_s = time.monotonic()
        self._allowance = float(_BURST_MESSAGES)

    def within_rate(self) -> bool:
        now_s = time.monotonic()
        earned = (now_s - self.heard_s) * MAX_MESSAGES_PER_S
        self._allowance, self.heard_s = min(self._allowance + earned, _BURST_MESSAGES), now_s
        if self._allowance < 1:
            return False
        self._allowance -= 1
        return True


class _Connection:
    def __init__(self, stream: socket.socket, host: str) -> None:
        stream.setblocking(False)
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream = stream
        self.outbox = Outbox(stream.send)
        self.peer = Peer(host, self.outbox.put)
        self._unpacker = msgpack.Unpacker(max_buffer_size=8 * MAX_MESSAGE_BYTES)
        self._pending = bytearray()
        self._received = 0

    def messages(self) -> Iterator[bytes]:
        """Raises EOFError at the end, and ValueError once message boundaries are lost."""
        if not (data := self.stream.recv(4 * MAX_MESSAGE_BYTES)):
            raise EOFError
        self._unpacker.feed(data)
        self._pending += data
        self._received += len(data)
        with suppress(msgpack.OutOfData):
            while True:
                self._unpacker.skip()
                size = len(self._pending) - (self._received - self._unpacker.tell())
                yield bytes(self._pending[:size])
                del self._pending[:size]
        if len(self._pending) > MAX_MESSAGE_BYTES:
            raise ValueError("message too long")


class Listeners:
    """Every app socket of a run. `watch(fd, True | False)` tells the caller what to poll."""

    def __init__(
        self,
        addresses: Sequence[SocketAddress],
        allow: Sequence[str],
        watch: Callable[[int, bool], None],
    ) -> None:
        self.refused = 0
        self._watch = watch
        self._allowed = [_network(text) for text in allow]
        for address in addresses:
            if not (address.is_loopback or allow):
                raise UsageError(
                    f"{address.url} can be reached from other machines. Name the senders to "
                    "accept with --allow, for example --allow 192.168.1.0/24."
                )
        self._sockets = {s.fileno(): s for s in (address.listen() for address in addresses)}
        self._peers: dict[tuple[int, object], Peer] = {}
        self._connections: dict[int, _Connection] = {}
        for fd, listener in self._sockets.items():
            listener.setblocking(False)
            watch(fd, True)

    @property
    def urls(self) -> list[str]:
        """With the port that the system chose, where 0 was asked for."""
        return [
            "{}://{}:{}".format("tcp" if s.type == socket.SOCK_STREAM else "udp", *s.getsockname())
            for s in self._sockets.values()
        ]

    def receive(self, fd: int) -> Iterator[tuple[Peer, bytes]]:
        """The messages waiting on a readable descriptor."""
        if fd in self._connections:
            yield from self._read_stream(fd)
        elif listener := self._sockets.get(fd):
            with suppress(OSError):  # nothing more to read, or a sender that has gone
                if listener.type == socket.SOCK_STREAM:
                    self._accept(listener)
                else:
                    yield from self._read_datagrams(listener)

    def tend(self) -> None:
        idle_before_s = time.monotonic() - FORGET_AFTER_S
        for fd, connection in list(self._connections.items()):
            connection.outbox.flush()
            if connection.peer.heard_s < idle_before_s:
                self._hang_up(fd)

    def close(self) -> None:
        self.tend()
        for fd in list(self._connections):
            self._hang_up(fd)
        for listener in self._sockets.values():
            listener.close()

    def _is_allowed(self, host: str) -> bool:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
        if not self._allowed:
            return address.is_loopback
        return any(address in network for network in self._allowed)

    def _read_datagrams(self, listener: socket.socket) -> Iterator[tuple[Peer, bytes]]:
        for _ in range(_DATAGRAMS_PER_TURN):
            data, sender = listener.recvfrom(MAX_MESSAGE_BYTES + 1)
            peer = self._peers.get((listener.fileno(), sender)) or self._meet(listener, sender)
            if peer and peer.within_rate():
                yield peer, data
            else:
                self.refused += 1

    def _meet(self, listener: socket.socket, sender: tuple[str, int]) -> Peer | None:
        def reply(data: bytes) -> bool:
            try:
                listener.sendto(data, sender)
            except OSError:
                return False
            return True

        if not self._is_allowed(sender[0]):
            return None
        if len(self._peers) >= _MAX_PEERS:
            recent = sorted(self._peers.items(), key=lambda item: item[1].heard_s)
            self._peers = dict(recent[_MAX_PEERS // 2 :])
        peer = self._peers[listener.fileno(), sender] = Peer(sender[0], reply)
        return peer

    def _accept(self, listener: socket.socket) -> None:
        stream, (host, *_) = listener.accept()
        hosts = [connection.peer.host for connection in self._connections.values()]
        has_room = len(hosts) < MAX_DEVICES and hosts.count(host) < MAX_DEVICES_PER_HOST
        if has_room and self._is_allowed(host):
            self._connections[stream.fileno()] = _Connection(stream, host)
            self._watch(stream.fileno(), True)
        else:
            self.refused += 1
            stream.close()

    def _read_stream(self, fd: int) -> Iterator[tuple[Peer, bytes]]:
        connection = self._connections[fd]
        try:
            for data in connection.messages():
                if connection.peer.within_rate():
                    yield connection.peer, data
                else:
                    self.refused += 1
        except BlockingIOError:
            pass
        except (EOFError, OSError):
            self._hang_up(fd)
        except (ValueError, msgpack.UnpackException):
            self.refused += 1
            self._hang_up(fd)

    def _hang_up(self, fd: int) -> None:
        self._watch(fd, False)
        self._connections.pop(fd).stream.close()


def _network(text: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    try:
        return ipaddress.ip_network(text.strip(), strict=False)
    except ValueError as error:
        raise UsageError(
            f"Cannot allow {text!r}. Give an address or network, such as 192.168.1.0/24."
        ) from error
