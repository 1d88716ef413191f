"""A simulated wearer on an emulated Flock of Birds, and a simulated game, in one live run."""

import logging
import math
import socket
from dataclasses import replace

import msgpack
import numpy as np

from sealegs.base.constants import TRIAL_S
from sealegs.edge.config import RunConfig
from sealegs.edge.live.run import LiveRun
from sealegs.firmware_io.app.listeners import Listeners, Peer
from sealegs.firmware_io.router import Entry
from sealegs.firmware_io.sockets import parse_socket
from sealegs.sim.emulators import Emulator
from sealegs.sim.wearer import simulate_wearer

log = logging.getLogger(__name__)

_RATE_HZ = 100
_DURATION_S = 130
_ONSET_S = (40, 100)
_WEARER_SEED = 2027  # not one of the demo model's training cohort
_MSSQ = 25
_SPRINT_S = 6
_DRIVING_TRIALS = {2, 4, 5, 7, 8, 9, 11, 12, 13, 15}


class _Game:
    """Sends virtual motion over UDP as an app would: sprints round a bend, with rests between."""

    due_s = math.inf

    def __init__(self) -> None:
        self._now_s = 0.0

    def open(self, listeners: Listeners) -> None:
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.connect(parse_socket(listeners.urls[0]).where)

    def take(self, entry: Entry, peer: Peer | None) -> None:
        self._now_s = entry[1]

    def tend(self) -> None:
        trial, into_s = divmod(self._now_s, TRIAL_S)
        is_driving = trial in _DRIVING_TRIALS and into_s < _SPRINT_S
        throttle = is_driving * math.sin(math.pi * into_s / _SPRINT_S) ** 2
        self._socket.send(msgpack.packb({"speed": 16 * throttle, "turn_rate": 130 * throttle}))

    def close(self) -> None:
        self._socket.close()


def run_demo(config: RunConfig) -> None:
    """`config` gives the speed and the targets."""
    speed = config.time_scale
    log.info(
        f"A simulated wearer gets sick between {_ONSET_S[0]} s and {_ONSET_S[1]} s (p_sick), "
        "in a simulated game whose motion gives\nearlier warning (risk) and marks the trials. "
        f"The clock runs {speed:g}x faster than real time.\n"
        "emulated Flock of Birds > pty > pyserial > numba > int8 LiteRT > iFEP > msgpack"
    )
    t = np.arange((_DURATION_S + 1) * _RATE_HZ) / _RATE_HZ
    poses = simulate_wearer(np.interp(t, _ONSET_S, (0, 1)), _RATE_HZ, _WEARER_SEED)
    with Emulator("flock", poses, _RATE_HZ, speed) as flock:
        sources, chosen = [flock.url, "udp://127.0.0.1:0"], {"mssq": _MSSQ}
        config = replace(
            config, model="demo", chosen=chosen, sources=sources, duration_s=_DURATION_S
        )
        # Time is counted in frames sent, so a busy machine slows the demo and never breaks it.
        LiveRun(config, readable=True).run(_Game(), clock=lambda: flock.sent / _RATE_HZ)
