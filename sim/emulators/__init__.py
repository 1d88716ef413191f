"""Emulated trackers: their bytes, their commands, a port to reach them on, and their faults."""

from sealegs.sim.emulators.emulator import Emulator
from sealegs.sim.emulators.frames import encode

__all__ = ["Emulator", "encode"]
