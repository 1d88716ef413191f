"""The sockets that apps talk to. Senders that are not allowed, or too fast, are dropped early."""

import ipaddress
import socket
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

import msgpack

from sealegs.base.constants import FORGET_AFTER_S, TICK_S
from sealegs.base.errors import UsageError
from sealegs.base.nonblocking import Outbox
from sealegs.firmware_io.app.frames import MAX_MESSAGE_BYTES
from sealegs.firmware_io.app.headsets import ROOM_ADVICE, has_room
from sealegs.firmware_io.app.messages import may_hold_notice
from sealegs.firmware_io.losses import Cause, Losses
from sealegs.firmware_io.sockets import SocketAddress, overflowed

MAX_MESSAGES_PER_S = 8000  # for each sending socket: a relay's 16 devices at 500 Hz
_BURST_MESSAGES = 16000
_MAX_PEERS = 1024
_DATAGRAMS_PER_TURN = 256
_BUSY_PEERS = 16


class Peer:
    """One sending socket, and the way back to it."""

    def __init__(
        self, scheme: str, sender: tuple[str, int], reply: Callable[[bytes], bool]
    ) -> None:
        self.host = sender[0]
        self.origin = f"{scheme} {sender[0]} {sender[1]}"
        self.reply = reply  # false when the event could not be sent
        self.greeted = False
        self.heard_s = time.monotonic()
        self._allowance = float(_BURST_MESSAGES)

    def within_rate(self) -> bool:
        now_s = time.monotonic()
        allowance = self._allowance + (now_s - self.heard_s) * MAX_MESSAGES_PER_S
        is_within = allowance >= 1
        self._allowance = (
            allowance if allowance < _BURST_MESSAGES else _BURST_MESSAGES
        ) - is_within
        self.heard_s = now_s
        return is_within


class _Connection:
    def __init__(self, stream: socket.socket, sender: tuple[str, int]) -> None:
        stream.setblocking(False)
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream = stream
        self.outbox = Outbox(stream.send)
        self.peer = Peer("tcp", sender, self.outbox.put)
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
        self.losses = Losses()
        self.is_busy = False  # many are sending, as of the last `tend`
        self._overflowed = 0
        self._watch = watch
        self._allowed = [_network(text) for text in allow]
        for address in addresses:
            if not (address.is_loopback or allow):
                raise UsageError(
                    f"{address.url} can be reached from other machines. Name the senders to "
                    "accept with --allow, for example --allow 192.168.1.0/24."
                )
        self._sockets = {s.fileno(): s for s in (address.listen() for address in addresses)}
        self._receivers = {fd: s for fd, s in self._sockets.items() if s.type == socket.SOCK_DGRAM}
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

    def receive(self, fd: int) -> Iterable[tuple[Peer, bytes | None]]:
        """The messages waiting on a readable descriptor. None is the end of a connection."""
        if fd in self._receivers:
            return self._read_datagrams(fd)
        if fd in self._connections:
            return self._read_stream(fd)
        if listener := self._sockets.get(fd):
            with suppress(OSError):  # a sender that has gone
                self._accept(listener)
        return ()

    def tend(self) -> None:
        now_s = time.monotonic()
        peers = [*self._peers.values(), *(each.peer for each in self._connections.values())]
        self.is_busy = sum(peer.heard_s > now_s - TICK_S for peer in peers) >= _BUSY_PEERS
        for connection in self._connections.values():
            connection.outbox.flush()
            if connection.peer.heard_s < now_s - FORGET_AFTER_S:
                with suppress(OSError):  # the next read finds its end
                    connection.stream.shutdown(socket.SHUT_RDWR)
        total = sum(map(overflowed, self._receivers.values()))
        if total > self._overflowed:
            advice = "Use tcp://, or give this machine less to do."
            self.losses.add(Cause.OVERFLOW, advice, total - self._overflowed)
            self._overflowed = total

    def close(self) -> None:
        self.tend()
        for fd in list(self._connections):
            self._hang_up(fd)
        for listener in self._sockets.values():
            listener.close()

    def _is_allowed(self, host: str) -> bool:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
        if any(address in net for net in self._allowed) if self._allowed else address.is_loopback:
            return True
        self.losses.add(Cause.NOT_ALLOWED, f"If {host} is yours, add it with --allow.")
        return False

    def _admits(self, peer: Peer, data: bytes) -> bool:
        if peer.within_rate() or may_hold_notice(data):
            return True
        advice = f"Have {peer.host} send under {MAX_MESSAGES_PER_S} messages a second."
        self.losses.add(Cause.TOO_FAST, advice)
        return False

    def _read_datagrams(self, fd: int) -> list[tuple[Peer, bytes]]:
        listener, found = self._receivers[fd], []
        try:
            for _ in range(_DATAGRAMS_PER_TURN):
                data, sender = listener.recvfrom(MAX_MESSAGE_BYTES + 1)
                peer = self._peers.get((fd, sender)) or self._meet(listener, sender)
                if peer and self._admits(peer, data):
                    found.append((peer, data))
        except OSError:  # nothing more to read, or a sender that has gone
            pass
        return found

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
        peer = self._peers[listener.fileno(), sender] = Peer("udp", sender, reply)
        return peer

    def _accept(self, listener: socket.socket) -> None:
        stream, sender = listener.accept()
        hosts = [connection.peer.host for connection in self._connections.values()]
        if not self._is_allowed(sender[0]):
            stream.close()
        elif not has_room(hosts, sender[0]):
            self.losses.add(Cause.NO_ROOM, ROOM_ADVICE)
            stream.close()
        else:
            self._connections[stream.fileno()] = _Connection(stream, sender)
            self._watch(stream.fileno(), True)

    def _read_stream(self, fd: int) -> Iterator[tuple[Peer, bytes | None]]:
        peer = self._connections[fd].peer
        try:
            for data in self._connections[fd].messages():
                if self._admits(peer, data):
                    yield peer, data
            return
        except BlockingIOError:
            return
        except (EOFError, OSError):
            pass
        except (ValueError, msgpack.UnpackException):
            advice = f"Have {peer.host} send msgpack maps of up to {MAX_MESSAGE_BYTES} bytes."
            self.losses.add(Cause.UNREADABLE, advice)
        self._hang_up(fd)
        yield peer, None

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
