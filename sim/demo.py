"""Two visits of a simulated wearer, on an emulated Flock of Birds and in a simulated game."""

import logging
import math
import socket
import tempfile
from contextlib import suppress
from dataclasses import replace

import msgpack
import numpy as np

from sealegs.base.constants import SICK_FMS, TRIAL_S
from sealegs.edge.config import RunConfig
from sealegs.edge.live.run import LiveRun
from sealegs.firmware_io.app.listeners import Listeners, Peer
from sealegs.firmware_io.router import Entry
from sealegs.firmware_io.sockets import parse_socket
from sealegs.sim.emulators.emulator import Emulator
from sealegs.sim.wearer import simulate_wearer

log = logging.getLogger(__name__)

_RATE_HZ = 100
_SECOND_VISIT_S, _DURATION_S = 240, 360
_FMS = ((0, 40, 110, 170, 240, 240.01, 280, 350), (0, 2, 7, 13, 16, 0, 2, 7))  # by time
_WEARER_SEED = 2027  # not one of the demo model's training cohort
_ANSWER_S = 3
_SPRINT_S = 6
_RESTING_TRIALS = {0, 3, 6, 10}  # of every twelve


class _Game:
    """Talks over UDP as an app would: it sprints round bends, rests, and asks when told to."""

    due_s = math.inf

    def __init__(self) -> None:
        self._now_s, self._answer_s, self._is_second_visit = 0.0, math.inf, False
        self._exit_rating_s: float = _SECOND_VISIT_S - 10

    def open(self, listeners: Listeners, run_start_unix_s: float) -> None:
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.connect(parse_socket(listeners.urls[0]).where)
        self._socket.setblocking(False)

    def take(self, entry: Entry, peer: Peer | None) -> None:
        self._now_s = entry[1]

    def tend(self) -> None:
        trial, into_s = divmod(self._now_s, TRIAL_S)
        is_driving = trial % 12 not in _RESTING_TRIALS and into_s < _SPRINT_S
        throttle = math.sin(math.pi * into_s / _SPRINT_S) ** 2 if is_driving else 0.0
        message = {"participant": "P01", "speed": 4 * throttle, "turn_rate": 30 * throttle}
        with suppress(BlockingIOError):
            while True:
                if msgpack.unpackb(self._socket.recv(4096))[0] == "ask":
                    self._answer_s = self._now_s + _ANSWER_S
        if self._now_s >= _SECOND_VISIT_S and not self._is_second_visit:
            message["new_wearer"] = self._is_second_visit = True
            self._answer_s = math.inf
        if self._now_s >= self._exit_rating_s:
            self._answer_s, self._exit_rating_s = self._now_s, math.inf
        if self._now_s >= self._answer_s:
            message["report"], self._answer_s = round(np.interp(self._now_s, *_FMS)), math.inf
        self._socket.send(msgpack.packb(message))

    def close(self) -> None:
        self._socket.close()


def run_demo(config: RunConfig) -> None:
    """`config` gives the speed and the targets."""
    speed = config.time_scale
    log.info(
        "A simulated wearer slowly gets sick in a simulated game, and rates it now and then.\n"
        f"At {_SECOND_VISIT_S} s they come back rested, as wearer #1, and their profile brings the "
        f"warning forward.\nThe clock runs {speed:g}x faster than real time.\n"
        "emulated Flock of Birds > pty > pyserial > numba > int8 LiteRT > forecast, iFEP > events"
    )
    t = np.arange((_DURATION_S + 1) * _RATE_HZ) / _RATE_HZ
    sway = np.clip(np.interp(t, *_FMS) / SICK_FMS - 1, 0, 1)  # the body shows it once they are sick
    poses = simulate_wearer(sway, _RATE_HZ, _WEARER_SEED)
    with (
        Emulator("flock", poses, _RATE_HZ, speed) as flock,
        tempfile.TemporaryDirectory() as folder,
    ):
        config = replace(config, model="demo", sources=[flock.url, "udp://127.0.0.1:0"])
        config = replace(config, profiles=folder, starts_rested=True, duration_s=_DURATION_S)
        # Time is counted in frames sent, so a busy machine slows the demo and never breaks it.
        LiveRun(config, readable=True).run(_Game(), clock=lambda: flock.sent / _RATE_HZ)
