"""Act as a tracker on a pty or UDP port, playing a simulated wearer or a recording.

The address to give `sealegs run` goes to standard output. The stream begins when a client asks
for it, and the command ends with the stream.
"""

from __future__ import annotations

import argparse
import logging
import math
import signal
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sealegs.base.errors import UsageError
from sealegs.cli.options import add_read_arguments, positive, read_options_from

log = logging.getLogger(__name__)

if TYPE_CHECKING:
    from sealegs.base.arrays import Floats
    from sealegs.firmware_io.trackers.address import TrackerAddress
    from sealegs.sim.emulators.emulator import Emulator
    from sealegs.sim.emulators.faults import Episode

FAULTS = {
    "bytes": "lose flip insert false-header banner truncate oversize duplicate gap outage dropout",
    "poses": "yaw-wrap pitch-over sign-flip zero nan freeze repeat hemisphere recentre spike",
    "timing": "bursts drift unplug",
}
_USB_BURST_S = 0.016
_DRIFT = 1.005
_UNPLUG_EVERY_S, _UNPLUGGED_S = 60.0, 2.0
_LINGER_S = 0.5  # closing a pty discards what its client has not yet read


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "device",
        metavar="TRACKER",
        help="flock, fastrak, liberty, patriot, hatire or opentrack, with any of the options "
        "sensors, roles, rate, baud, scale and format, as in 'flock?sensors=3'",
    )
    parser.add_argument("file", metavar="FILE", nargs="?", type=Path, help="a recording to play")
    parser.add_argument("--seconds", type=positive, default=300, help="of a simulated wearer (300)")
    parser.add_argument("--speed", type=positive, default=1.0, help="times real time (1)")
    parser.add_argument("--link", type=Path, metavar="PATH", help="a stable name for the pty")
    parser.add_argument("--standalone", action="store_true", help="a Flock unit with no bus")
    parser.add_argument(
        "--transmitter", type=int, default=1, metavar="N", help="its address on a Flock's bus (1)"
    )
    groups = "; ".join(f"{group} ({names})" for group, names in FAULTS.items())
    parser.add_argument(
        "--fault",
        action="append",
        default=[],
        metavar="NAME",
        help=f"inject a fault, a group of them or all; may be repeated: {groups}",
    )
    parser.add_argument(
        "--fault-every", type=positive, default=10.0, metavar="S", help="seconds apart (10)"
    )
    parser.add_argument("--seed", type=int, default=0, help="picks the wearer and the faults (0)")
    add_read_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from sealegs.firmware_io.trackers.address import parse_tracker
    from sealegs.sim.emulators.emulator import Emulator
    from sealegs.sim.emulators.faults import damage_frames, damage_poses, plan_faults

    address, faults = parse_tracker(args.device), _fault_names(args.fault)
    _check(address, faults, args)
    poses, outages, has_position = (
        _recorded(address, args) if args.file else _simulated(address, args)
    )
    planned = [name for name in faults if name not in FAULTS["timing"].split()]
    episodes = plan_faults(planned, len(poses), address.rate_hz, args.fault_every, args.seed)
    options = [] if address.is_udp else [f"baud={address.baud}"]
    if address.format == "ascii":
        options.append("format=ascii")
    if not has_position and "position" in address.tracker.options:
        options.append("position=none")
    emulator = Emulator(
        address.scheme,
        damage_poses(poses, episodes),
        address.rate_hz,
        args.speed * (_DRIFT if "drift" in faults else 1),
        roles=address.roles,
        options="&".join(options),
        link=args.link,
        udp_port=address.endpoint[1] if address.is_udp and ":" in args.device.split("?")[0] else 0,
        scale_in=int(address.scale or 0),
        standalone=args.standalone,
        transmitter=args.transmitter,
        damage=partial(damage_frames, episodes=episodes + outages, sensors=len(address.roles)),
        burst_s=_USB_BURST_S if "bursts" in faults else 0.0,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the link is removed
    _play(emulator, _UNPLUG_EVERY_S * address.rate_hz if "unplug" in faults else math.inf)


def _play(emulator: Emulator, unplug_every: float) -> None:
    while True:
        with emulator:
            unplug_at = emulator.sent + unplug_every
            if emulator.sent == 0:
                print(emulator.url, flush=True)
                log.info(f"Emulating, until the stream ends. Try: sealegs run '{emulator.url}'")
            while emulator.sent < unplug_at:
                if emulator.finished.wait(0.1 if unplug_every < math.inf else None):
                    time.sleep(_LINGER_S)
                    return log.info(f"Sent {emulator.sent} instants.")
        log.info("Unplugged.")
        time.sleep(_UNPLUGGED_S / emulator.speed)


def _simulated(
    address: TrackerAddress, args: argparse.Namespace
) -> tuple[Floats, list[Episode], bool]:
    import numpy as np

    from sealegs.base.conventions import ROLES
    from sealegs.sim.emulators.playback import MAX_INSTANTS
    from sealegs.sim.wearer import simulate_wearer

    sensors, instants = (
        [ROLES.index(role) for role in address.roles],
        args.seconds * address.rate_hz,
    )
    if max(sensors) > 2:
        raise UsageError("The simulated wearer has no hands. Play a recording that has them.")
    if not 2 <= instants <= MAX_INSTANTS:
        raise UsageError(f"Give --seconds that make 2 to {MAX_INSTANTS} instants at this rate.")
    log.info("Playing a simulated wearer, who goes from well to sick.")
    sickness = np.clip(np.linspace(-1, 2, round(instants)), 0, 1)
    poses = simulate_wearer(sickness, address.rate_hz, abs(args.seed), max(sensors) + 1)
    return poses[:, sensors], [], True


def _recorded(
    address: TrackerAddress, args: argparse.Namespace
) -> tuple[Floats, list[Episode], bool]:
    from sealegs.firmware_io.recordings.recording import open_recording
    from sealegs.sim.emulators.playback import evenly_spaced

    recording = open_recording(args.file, read_options_from(args))
    log.info(f"{args.file}: {recording.description}")
    poses, outages = evenly_spaced(recording.samples(), address.roles, address.rate_hz)
    return poses, outages, recording.contents.has_position


def _fault_names(given: list[str]) -> list[str]:
    every = " ".join(FAULTS.values())
    words = ",".join(given).lower().replace(",", " ").split()
    names = " ".join({**FAULTS, "all": every}.get(word, word) for word in words).split()
    for name in names:
        if name not in every.split():
            raise UsageError(f"There is no fault called {name!r}. `sealegs emulate -h` lists them.")
    return list(dict.fromkeys(names))


def _check(address: TrackerAddress, faults: list[str], args: argparse.Namespace) -> None:
    from sealegs.firmware_io.trackers.address import parse_tracker

    extra = {"flock": ["scale"], "opentrack": ["port"]}.get(address.scheme, [])
    honoured = ("roles", "rate", "baud", "format", *extra)
    plain = parse_tracker(address.scheme)
    if replace(plain, **{name: getattr(address, name) for name in honoured}) != address:
        raise UsageError(
            "An emulator takes only sensors, roles, rate, baud, scale and format. "
            "Give other options to `sealegs run`, and name the port with --link."
        )
    if address.is_udp and (args.link or address.endpoint[0] != "127.0.0.1"):
        raise UsageError("opentrack is emulated over loopback. Give opentrack://127.0.0.1:PORT.")
    if "unplug" in faults and not address.is_udp and not args.link:
        raise UsageError("A pty changes its name when replugged. Add --link PATH.")
    if args.standalone and (
        address.scheme != "flock" or len(address.roles) > 1 or address.scale == 144
    ):
        raise UsageError("--standalone is one Flock unit with its own transmitter. Leave it out.")
