"""A simulated wearer on an emulated Flock of Birds, and a simulated game, in one live run."""

import math
import socket

import msgpack
import numpy as np

from edge.cli import note
from edge.consumers import Publisher
from edge.live import LiveLoop, Sources
from edge.model_file import load_model
from edge.settings import Settings
from edge.sinks.output import Output
from firmware_io.app.listeners import Listeners, Peer
from firmware_io.inputs import Entry
from firmware_io.sockets import parse_socket
from sim.emulators import Emulator
from sim.wearer import simulate_wearer

_RATE_HZ = 100
_DURATION_S = 130
_ONSET_S = (40, 100)
_WEARER_SEED = 2027  # not one of the demo model's training cohort
_MSSQ = 25
_TRIAL_S, _SPRINT_S = 8, 6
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
        trial, into_s = divmod(self._now_s, _TRIAL_S)
        is_driving = trial in _DRIVING_TRIALS and into_s < _SPRINT_S
        throttle = is_driving * math.sin(math.pi * into_s / _SPRINT_S) ** 2
        self._socket.send(msgpack.packb({"speed": 16 * throttle, "turn_rate": 130 * throttle}))

    def close(self) -> None:
        self._socket.close()


def run_demo(output: Output, speed: float) -> None:
    note(
        f"A simulated wearer gets sick between {_ONSET_S[0]} s and {_ONSET_S[1]} s (p_sick), "
        "in a simulated game whose motion gives\nearlier warning (risk) and marks the trials. "
        f"The clock runs {speed:g}x faster than real time.\n"
        "emulated Flock of Birds > pty > pyserial > numba > int8 LiteRT > iFEP > msgpack"
    )
    t = np.arange((_DURATION_S + 1) * _RATE_HZ) / _RATE_HZ
    poses = simulate_wearer(np.interp(t, _ONSET_S, (0, 1)), _RATE_HZ, _WEARER_SEED)
    with Emulator("flock", poses, _RATE_HZ, speed) as flock:
        sources = Sources.parse([flock.url, "udp://127.0.0.1:0"])
        publisher = Publisher(sources, load_model("demo"), Settings(mssq=_MSSQ), output)
        # Time is counted in frames sent, so a busy machine slows the demo and never breaks it.
        loop = LiveLoop(sources, [publisher, _Game()], speed, lambda: flock.sent / _RATE_HZ)
        loop.run(_DURATION_S)
