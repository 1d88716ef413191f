"""Hours of a simulated wearer, an app and every tracker fault, at full speed.

Fails on a crash, a NaN in an event, growing memory, or a frame that went missing uncounted.
Then a room of apps, in which every report must be counted once for the right wearer.
"""

import argparse
import math
import os
import time
from collections import Counter
from collections.abc import Iterator

import msgpack
import numpy as np

from sealegs.base.constants import MAX_DEVICES
from sealegs.edge.events import pack_event
from sealegs.edge.kernels.event_schema import Estimate, Event, Status, Trial
from sealegs.edge.model.file import load_model
from sealegs.edge.settings import Settings
from sealegs.edge.wearers import Wearers
from sealegs.firmware_io.router import Entry, EntryKind, Router
from sealegs.firmware_io.samples import Kind
from sealegs.firmware_io.trackers.address import parse_tracker
from sealegs.sim.bench.device import memory_mb
from sealegs.sim.emulators import encode
from sealegs.sim.emulators.faults import (
    FRAME_FAULTS,
    POSE_FAULTS,
    damage_frames,
    damage_poses,
    plan_faults,
)
from sealegs.sim.wearer import simulate_wearer
from tools.soak_room import soak_room

_URL = "flock?sensors=3&scale=72&rate=100"
_SENSORS, _RATE_HZ, _READ_FRAMES, _LAP_S = 3, 100, 10, 1200
_RECORD_BYTES, _DISTINCT_LAPS = 13, 12
_ALLOWED_GROWTH_MB = 2.0
_ROOM_S = 1800


def lap(number: int) -> tuple[list[bytes], int]:
    """Twenty minutes of damaged frames, and the records that were meant to be in them.

    A Flock numbers nothing, so instants of which no byte arrives can only show as a gap.
    """
    sickness = (1 - np.cos(np.linspace(0, 2 * np.pi, _LAP_S * _RATE_HZ))) / 2
    poses = simulate_wearer(sickness, _RATE_HZ, seed=number)
    plan = plan_faults([*FRAME_FAULTS, *POSE_FAULTS], len(poses), _RATE_HZ, 25, seed=number)
    frames = damage_frames(encode("flock", damage_poses(poses, plan), scale_in=72), 0, plan, 3)
    doubled_bytes = 2 * _SENSORS * _RECORD_BYTES
    return frames, _SENSORS * sum(1 + (len(frame) == doubled_bytes) for frame in frames if frame)


def entries(frames: list[bytes], start_s: float) -> Iterator[Entry]:
    for first in range(0, len(frames), _READ_FRAMES):
        t = start_s + (first + _READ_FRAMES) / _RATE_HZ * 1.0001  # the tracker's clock drifts
        if data := b"".join(frames[first : first + _READ_FRAMES]):
            yield EntryKind.BYTES, t, 0, data
        message = {"t": t, "speed": max(6 * math.sin(t / 7), 0), "turn_rate": 40 * math.sin(t / 90)}
        if first % (60 * _RATE_HZ) == 0:
            message["report"] = 6 + 6 * math.sin(t / 900)
        yield EntryKind.MESSAGE, t, "127.0.0.1", msgpack.packb(message)


def has_nan(event: Event, state: str) -> bool:
    """The pipeline turns NaN into nil, so a nil counts wherever the value should be known."""
    if isinstance(event, Estimate):
        is_nil = None in (event.risk, event.dose) or (event.p_sick is None and state == "tracking")
    else:
        is_nil = isinstance(event, Trial) and event.informative and event.curiosity is None
    return is_nil or any(value != value for value in event)


def soak(laps: int) -> tuple[Counter[str], list[float]]:
    """Counts, and resident memory after each lap."""
    router = Router([parse_tracker(_URL)], has_app=True)
    router.feed((EntryKind.CONNECT, 0.0, 0, _URL.encode()))
    wearers = Wearers(load_model("demo"), Settings(mssq=20), router.contents, router)
    counts, memory, state = Counter[str](), [], ""
    # Made beforehand, so that only the runtime allocates while memory is being watched.
    distinct = [lap(seed) for seed in range(min(laps, _DISTINCT_LAPS))]
    for number in range(laps):
        frames, records = distinct[number % len(distinct)]
        counts["records sent"] += records
        for entry in entries(frames, number * _LAP_S * 1.0001):
            for wearer, samples in router.feed(entry):
                if entry[0] == EntryKind.BYTES:
                    is_pose = samples["kind"] <= Kind.PELVIS
                    counts["records decoded"] += int(is_pose.sum())
                    counts["counted by the decoder"] += int(samples["values"][~is_pose, 0].sum())
                for event in wearers.push(wearer, samples):
                    pack_event(event)
                    counts[event.type] += 1
                    counts["NaN"] += has_nan(event, state)
                    if isinstance(event, Status):
                        state = event.state
                        counts["counted in status"] = event.dropped + event.corrupt
        memory.append(memory_mb(os.getpid(), "VmRSS"))
    return counts, memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, choices=range(2, 1000), default=24, metavar="N")
    hours, started_s = parser.parse_args().hours, time.monotonic()
    counts, memory = soak(3 * hours)
    hourly_mb = memory[2::3]
    print(f"{hours} h in {time.monotonic() - started_s:.0f} s:", dict(counts))
    print("resident MB by hour:", *np.round(hourly_mb, 1))
    happened, miscounted = soak_room(_ROOM_S)
    print(f"A room of {MAX_DEVICES} apps for {_ROOM_S} s:", dict(happened))
    lost = counts["records sent"] - counts["records decoded"]
    failures = {
        f"reports miscounted for {miscounted}": bool(miscounted),
        "NaN in an event": counts["NaN"] > 0,
        "memory grew": hourly_mb[-1] - hourly_mb[0] > _ALLOWED_GROWTH_MB,
        "records lost uncounted": not 0 < lost <= counts["counted by the decoder"],
        "counts missing from status": counts["counted in status"]
        < counts["counted by the decoder"],
    }
    if failed := [name for name, has_failed in failures.items() if has_failed]:
        raise SystemExit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
