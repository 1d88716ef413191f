"""CPU time to decode each tracker: a record in a large read, and a call with one instant."""

import time

import numpy as np

from sealegs.firmware_io.trackers.address import parse_tracker
from sealegs.firmware_io.trackers.decoder import Decoder
from sealegs.sim.emulators import encode
from sealegs.sim.wearer import simulate_wearer

_TRACKERS = (
    "flock?sensors=3",
    "fastrak?sensors=3",
    "fastrak?sensors=3&format=ascii",
    "liberty?sensors=3",
    "hatire",
    "opentrack",
)
_INSTANTS, _REPEATS = 2000, 30


def _best_ns(url: str, reads: list[bytes]) -> float:
    decode, times_ns = Decoder(parse_tracker(url)).decode, []
    for repeat in range(_REPEATS):
        arrivals_s = ((repeat + np.arange(len(reads)) / len(reads)) * _INSTANTS / 60).tolist()
        started_ns = time.process_time_ns()
        for data, arrival_s in zip(reads, arrivals_s, strict=True):
            decode(data, arrival_s)
        times_ns.append(time.process_time_ns() - started_ns)
    return min(times_ns) / _INSTANTS


def main() -> None:
    print(f"{'simulated stream':32}{'ns a record':>12}{'ns a call':>12}")
    for url in _TRACKERS:
        address = parse_tracker(url)
        sensors = len(address.roles)
        poses = simulate_wearer(np.zeros(_INSTANTS), 60, seed=0, sensors=sensors)
        frames = encode(address.scheme, poses, text=address.format == "ascii")
        is_stream = not address.is_udp
        record = f"{_best_ns(url, [b''.join(frames)]) / sensors:.0f}" if is_stream else "-"
        print(f"{url:32}{record:>12}{_best_ns(url, frames):12.0f}")


if __name__ == "__main__":
    main()
