"""A tracker on a real pty or UDP socket, served by a thread."""

import math
import os
import select
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.conventions import METRES_PER_UNIT, ROLES
from sealegs.base.errors import UsageError
from sealegs.firmware_io.trackers.address import BITS_PER_BYTE, parse_tracker
from sealegs.sim.emulators.devices import Device, Fastrak, Flock, Liberty
from sealegs.sim.emulators.wires import Loopback, Pty

_BLOCK_INSTANTS = 512
_UART_FIFO_BYTES = 16  # a serial port hands its bytes over in pieces of about this size
_LOOK_FOR_CLIENT_S = 0.01
_MAX_WRITE_BYTES = 2048


class Emulator:
    """Plays `poses` (n, sensors, 7) once, as a tracker would, while its `with` block lasts.

    The stream starts when a client asks for it, waits for a slow reader (except over UDP), and
    pauses while nobody is connected. Leaving the block unplugs the tracker; entering it again
    plugs it back in, freshly powered, to carry on from the same pose.

    `options` are those of a tracker address, such as "baud=57600&format=ascii". `scale_in` is a
    Flock's range, by default the smallest that fits; 144 adds an extended-range controller.
    `transmitter` is the bus address of the Flock unit that drives the transmitter.
    `damage(frames, first)` may alter each block of frames, keeping their number. `burst_s` holds
    bytes back as a USB adapter does.
    """

    def __init__(
        self,
        scheme: str,
        poses: Floats,
        rate_hz: float,
        speed: float = 1.0,
        *,
        roles: Sequence[str] = ROLES,
        options: str = "",
        link: Path | None = None,
        udp_port: int = 0,
        scale_in: int | None = None,
        standalone: bool = False,
        transmitter: int = 1,
        damage: Callable[[list[bytes], int], list[bytes]] = lambda frames, first: frames,
        burst_s: float = 0.0,
    ) -> None:
        stated = f"roles={','.join(roles[: poses.shape[1]])}&rate={rate_hz}&{options}"
        self.address = parse_tracker(f"{scheme}?{stated}")
        if rate_hz > self.address.line_rate_hz:
            raise UsageError(
                f"At {self.address.baud} baud these sensors can send at most "
                f"{math.floor(self.address.line_rate_hz)} Hz. Lower the rate or use fewer sensors."
            )
        if scheme == "hatire" and "position=" not in options:
            self.address = replace(self.address, position=("x", "z", "y"))
        if not self.address.angles:
            self.address = replace(self.address, angles=self.address.angle_order)
        if scheme == "flock":  # the driver asks the device
            self.address = replace(self.address, rate=None)
        self.poses, self.rate_hz, self.speed = poses, rate_hz, speed
        self.sent = 0  # instants so far
        self.written_s = np.full(len(poses), np.nan)  # time.monotonic() at each one's last write
        self.finished = threading.Event()  # set once the last has been written
        self._link, self._udp_port, self._damage, self._burst_s = link, udp_port, damage, burst_s
        self._scale_in = _flock_scale(poses, scale_in) if scheme == "flock" else 0
        self._standalone, self._transmitter = standalone, transmitter
        units = poses.shape[1] + (self._scale_in == 144) if scheme == "flock" else 1
        if not 1 <= transmitter <= units:
            raise UsageError(f"The transmitter's address is {transmitter}. Give 1 to {units}.")
        self._byte_s = 0.0 if self.address.is_udp else BITS_PER_BYTE / self.address.baud
        self._new_device().encode(poses[:1], 0)  # load the kernels before a client is waiting

    @property
    def url(self) -> str:
        """The address for `sealegs run`; known once the block has been entered."""
        return self.address.url

    def __enter__(self) -> Self:
        self.device = self._new_device()
        is_udp = self.address.is_udp
        self._wire = Loopback(self._udp_port) if is_udp else Pty(self.address.baud, self._link)
        self.address = replace(self.address, port=self._wire.place)
        self._udp_port = self.address.endpoint[1] if is_udp else 0
        self._frames: deque[bytes] = deque()  # encoded from instant `sent` on, and not yet begun
        self._pieces: deque[tuple[float, bytes, bool]] = deque()  # due, bytes, ends an instant
        self._origin_s: float | None = None  # when instant 0 would have been measured
        self._queued = self.sent
        self._stop_reader, self._stop_writer = os.pipe()
        self._thread = threading.Thread(target=self._serve, name="emulator", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._stop_writer)
        self._thread.join()
        os.close(self._stop_reader)
        self._wire.close()

    def _new_device(self) -> Device:
        scheme, sensors = self.address.scheme, self.poses.shape[1]
        if scheme == "flock":
            return Flock(sensors, self.rate_hz, self._scale_in, self._standalone, self._transmitter)
        if scheme == "fastrak":
            return Fastrak(sensors, self.rate_hz)
        family = Liberty if scheme in ("liberty", "patriot") else Device
        return family(scheme, sensors, self.rate_hz)

    def _serve(self) -> None:
        wire, boot_s = self._wire, self.device.boot_s * self._wire.is_stream
        awake_s = time.monotonic() + boot_s
        while True:
            self._obey(wire.receive())  # also what a client sent just before it left
            readers, writers, wait_s = [self._stop_reader], [], None
            if not wire.has_client():
                awake_s, wait_s = time.monotonic() + boot_s, _LOOK_FOR_CLIENT_S
                self._forget_unsent()
            elif time.monotonic() < awake_s:
                wait_s = _LOOK_FOR_CLIENT_S
            else:
                readers += [wire.fd] if wire.is_stream else []
                if not self._send_due():
                    writers = [wire.fd]
                elif self._pieces:
                    wait_s = max(self._pieces[0][0] - time.monotonic(), 0)
            if self._stop_reader in select.select(readers, writers, [], wait_s)[0]:
                self._obey(wire.receive())
                return

    def _obey(self, commands: bytes) -> None:
        if not commands:
            return
        reply = self.device.receive(commands, self._poll)
        self._frames.clear()  # the settings may have changed
        if not self.device.is_streaming:
            self._origin_s = None
        if reply:
            self._pieces.append((0.0, reply, False))

    def _poll(self, advance: bool) -> bytes:
        if advance and not self._pieces and self.sent + 1 < len(self.poses):
            self.sent = self._queued = self.sent + 1
        at = min(self._queued, len(self.poses) - 1)
        return b"".join(self.device.encode(self.poses[at : at + 1], at))

    def _forget_unsent(self) -> None:
        self._pieces.clear()
        self._origin_s = None
        if self._queued > self.sent:
            self._frames.clear()
            self._queued = self.sent

    def _send_due(self) -> bool:
        """Write what is due, up to a limit. False if the client has no room for it."""
        now_s = time.monotonic()
        due, size = [], 0
        self._queue_next()
        while self._pieces and self._pieces[0][0] <= now_s and size < _MAX_WRITE_BYTES:
            due.append(self._pieces.popleft())
            size += len(due[-1][1]) if self._wire.is_stream else _MAX_WRITE_BYTES
            self._queue_next()
        data = b"".join(piece for _, piece, _ in due)
        # Stamped first: the reader may have acted on the bytes before the write returns.
        now_s = time.monotonic()
        room = self._wire.send(data) if data else 0
        for index, (due_s, piece, is_last) in enumerate(due):
            if len(piece) > room:
                unsent = [(due_s, piece[room:], is_last), *due[index + 1 :]]
                self._pieces.extendleft(reversed(unsent))
                return False
            room -= len(piece)
            if is_last:
                self.written_s[self.sent] = now_s
                self.sent += 1
        if self.sent == len(self.poses):
            self.finished.set()
        return True

    def _queue_next(self) -> None:
        """If the line is free, cut the next instant into pieces and say when each is due."""
        at = self._queued
        if self._pieces or not self.device.is_streaming or at == len(self.poses):
            return
        if not self._frames:
            block = self.poses[at : at + _BLOCK_INSTANTS]
            self._frames.extend(self._damage(self.device.encode(block, at), at))
        if self._origin_s is None:
            self._origin_s = time.monotonic() - at / self.rate_hz / self.speed
        frame = self._frames.popleft()
        self._queued += 1
        is_cut = (
            self._wire.is_stream and self.speed < 2
        )  # any faster, the pieces would run together
        step = _UART_FIFO_BYTES if is_cut else len(frame) + 1
        for start in range(0, max(len(frame), 1), step):
            end = min(start + step, len(frame))
            due_s = at / self.rate_hz + end * self._byte_s
            if self._burst_s:
                due_s = math.ceil(due_s / self._burst_s) * self._burst_s
            piece = self._origin_s + due_s / self.speed, frame[start:end], end == len(frame)
            self._pieces.append(piece)


def _flock_scale(poses: Floats, wanted_in: int | None) -> int:
    """The smallest range that holds nearly every position; glitches may saturate."""
    reach_m = np.nan_to_num(np.abs(poses[:: len(poses) // 10_000 + 1, :, :3]).max(axis=(1, 2)))
    reach_in = np.quantile(reach_m, 0.99) / METRES_PER_UNIT["in"]
    for scale_in in [wanted_in] if wanted_in else [36, 72, 144]:
        if reach_in < scale_in:
            return scale_in
    raise UsageError(
        f"The poses reach {reach_in:.0f} in from the origin, past this Flock's {scale_in}. "
        "Use a larger scale or another tracker."
    )
