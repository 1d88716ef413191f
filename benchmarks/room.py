"""CPU for a room of simulated headsets, beside a loop that only receives and unpacks.

Each sends its head, hands and rig over UDP as the Unity package does, spread evenly over the frame.
"""

import argparse
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import msgpack
import numpy as np

from sealegs.base.constants import MAX_DEVICES, MAX_DEVICES_PER_HOST
from sealegs.edge.events import read_events
from sealegs.pages.text import aligned
from sealegs.sim.wearer import simulate_wearer

_WARM_UP_S = 3
_FLOOR = """
import socket, sys, msgpack
listener = socket.socket(type=socket.SOCK_DGRAM)
listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
listener.bind(("127.0.0.1", 0))
print("Listening on port:%d" % listener.getsockname()[1], file=sys.stderr)
while True:
    msgpack.unpackb(listener.recvfrom(1401)[0])
"""


def messages(apps: int, rate_hz: int, seconds: int) -> list[bytes]:
    """In the order in which they are sent."""
    poses = simulate_wearer(np.zeros(seconds * rate_hz + apps), rate_hz, seed=1).tolist()
    found = []
    for frame in range(seconds * rate_hz):
        for app in range(apps):
            t, (head, left, right) = frame / rate_hz, poses[frame + app]
            own = {"t": 100.0 * app + t, "session": 10**9 + app, "axes": "unity"}
            body = {"head": head, "left_hand": left, "right_hand": right}
            found.append(msgpack.packb(own | body | {"rig": [0.0, 0.0, 2 * t, 0.0, 0.0, 0.0, 1.0]}))
    return found


def cpu_percent(command: list[str], sent: list[bytes], apps: int, rate_hz: int) -> float:
    senders = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(apps)]
    for app, sender in enumerate(senders):
        sender.bind((f"127.0.0.{1 + app // MAX_DEVICES_PER_HOST}", 0))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        listening = next(line for line in process.stderr if line.startswith("Listening"))
        where = "127.0.0.1", int(listening.rpartition(":")[2])
        schedule, marks = Path(f"/proc/{process.pid}/schedstat"), []
        started_s = time.monotonic()
        for i, message in enumerate(sent):
            while time.monotonic() < started_s + i / (apps * rate_hz):
                pass  # a sleep would send them in bursts, which flatters the receiver
            senders[i % apps].sendto(message, where)
            if i in (_WARM_UP_S * apps * rate_hz, len(sent) - 1):
                marks.append((time.monotonic(), int(schedule.read_text().split()[0]) / 1e9))
        time.sleep(0.2)
        process.terminate()
        if complaints := process.stderr.read():
            raise SystemExit(complaints)
    for sender in senders:
        sender.close()
    wall_s, cpu_s = np.diff(marks, axis=0)[0]
    return float(100 * cpu_s / wall_s)


def require_nothing_lost(log: Path, apps: int, seconds: int) -> None:
    events = list(read_events(log))
    counts = Counter(event["wearer"] for event in events if event["type"] == "estimate")
    statuses = (event for event in events if event["type"] == "status")
    lost = sum(s["dropped"] + s["corrupt"] + s["refused"] + s["unsent"] for s in statuses)
    if lost or len(counts) != apps or min(counts.values()) < seconds - 1:
        raise SystemExit(f"{lost} were lost; estimates by wearer: {json.dumps(counts)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--apps", type=int, nargs="*", default=[1, 8, MAX_DEVICES])
    parser.add_argument("--rate", type=int, default=90, metavar="HZ")
    parser.add_argument("--seconds", type=int, default=15, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    rows: list[list[object]] = [["headsets", "receive and unpack, CPU %", "Sealegs", "x"]]
    for apps in args.apps:
        load = messages(apps, args.rate, args.seconds), apps, args.rate
        rounds = []
        for _ in range(args.rounds):
            with tempfile.TemporaryDirectory() as folder:
                log = Path(folder, "room.events")
                ours = ["-m", "sealegs", "run", "udp://127.0.0.1:0", "--emit", str(log)]
                rounds.append(
                    [cpu_percent([sys.executable, *w], *load) for w in (["-c", _FLOOR], ours)]
                )
                require_nothing_lost(log, apps, args.seconds)
        floor, sealegs = map(statistics.median, zip(*rounds, strict=True))
        rows.append([apps, floor, sealegs, sealegs / floor])
    print(aligned(rows, numeric=True))


if __name__ == "__main__":
    main()
