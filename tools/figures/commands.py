"""Wall time and peak memory of each command, and of the Python API, on small and large inputs."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.rivals import paper_model
from sealegs.edge.pipeline import Pipeline
from sealegs.firmware_io.recordings.plain_table import write_plain
from sealegs.firmware_io.samples import Contents, Kind, make_samples, merge
from sealegs.pages.text import aligned
from sealegs.sim.wearer import simulate_wearer
from tools.public_data import ROOT, unpacked

FOLDER = ROOT / "build" / "commands"
_RATE_HZ = 72


def recording(minutes: int) -> Path:
    """A simulated head and virtual motion as a plain table; ten minutes of it, repeated."""
    path = FOLDER / f"{minutes}-min.csv"
    if not path.exists():
        lap_s = 60 * min(minutes, 10)
        t = np.arange(lap_s * _RATE_HZ) / _RATE_HZ
        head = simulate_wearer(t / lap_s, _RATE_HZ, seed=minutes, sensors=1)[:, 0]
        speed = np.maximum(3 * np.sin(t / 5) * np.sin(t / 17), 0)
        motion = np.column_stack([speed, np.full(len(t), np.nan), 40 * np.cos(t / 3) ** 2])
        laps = (
            merge(make_samples(t + at, Kind.HEAD, head), make_samples(t + at, Kind.MOTION, motion))
            for at in range(0, 60 * minutes, lap_s)
        )
        write_plain(path, laps, Contents(("head",), has_app_data=True))
    return path


def cost(*words: object) -> tuple[float, float]:
    """Seconds and peak MB. GNU time reports the memory, which a child of ours would inherit."""
    command = ["/usr/bin/time", "-f", "%M", sys.executable, "-m", "sealegs", *map(str, words)]
    started_s = time.monotonic()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.monotonic() - started_s, int(done.stderr.split()[-1]) * 1024 / 1e6


def api_us_a_frame(minutes: int) -> float:
    poses = simulate_wearer(np.zeros(60 * minutes * _RATE_HZ), _RATE_HZ, minutes, sensors=1)
    frames = [(i / _RATE_HZ, pose) for i, pose in enumerate(poses[:, 0].tolist())]
    pipeline = Pipeline()
    pipeline.warm_up()
    started_s = time.process_time()
    for t, pose in frames:
        pipeline.push_pose(t, pose)
    return 1e6 * (time.process_time() - started_s) / len(frames)


def cases() -> dict[str, tuple[object, ...]]:
    found: dict[str, tuple[object, ...]] = {"--help": ("--help",)}
    for command, output in (("replay", ""), ("convert", "csv"), ("decode", ""), ("report", "html")):
        flags = ("-o", FOLDER / f"out.{output}", "--overwrite") if output else ()
        for size, minutes in (("2 min", 2), ("10 h", 600)):
            found[f"{command}, {size}"] = (command, recording(minutes), *flags)
    quest = unpacked("quest-head")
    found["replay, 168 Quest logs"] = ("replay", quest)
    found["inspect, 168 Quest logs"] = ("inspect", quest)
    model = ("-o", FOLDER / "out.tflite", "--overwrite")
    cohort = FOLDER / "cohort"
    found["simulate, 16 x 1 min"] = (
        "simulate",
        cohort,
        "--people=16",
        "--minutes=1",
        "--overwrite",
    )
    found["train, that cohort"] = ("train", cohort, *model)
    found["train, 168 Quest logs"] = ("train", quest, *model)
    stock = paper_model(3).with_name("stock")
    stated = ("--input-sensors=head,torso,pelvis", "--input-scaling=window", "--input-rate=60")
    stated_all = (*stated, "--input-axes=openxr", "--input-angles=continuous")
    for size, data in (("cohort", cohort), ("2,000 windows", _many_windows())):
        export = ("export", stock / "network.keras", "--calibrate", data)
        found[f"export paper, {size}"] = (*export, *stated_all, *model)
    return found


def _many_windows() -> Path:
    if not (path := FOLDER / "windows.npy").exists():
        walks = np.random.default_rng(0).standard_normal((2000, 1200, 18), "f4").cumsum(axis=1)
        np.save(path, (walks - walks.mean(1, keepdims=True)) / walks.std(1, keepdims=True))
    return path


def main() -> None:
    """Arguments pick the cases whose names start with them."""
    wanted = tuple(sys.argv[1:]) or ("",)
    FOLDER.mkdir(parents=True, exist_ok=True)
    rows: list[list[object]] = [["", "seconds", "peak MB"]]
    for name, words in cases().items():
        if name.startswith(wanted):
            first = cost(*words)  # may have had to compile
            rows.append([name, *(min(first, cost(*words)) if first[0] < 30 else first)])
    if "replay, 10 h".startswith(wanted):
        started_s = time.monotonic()
        np.loadtxt(recording(600), delimiter=",", skiprows=1)
        rows.append(["np.loadtxt alone, 10 h", time.monotonic() - started_s, None])
    print(aligned(rows, numeric=True))
    for minutes in (2, 60):
        print(f"Pipeline.push_pose, {minutes} min: {api_us_a_frame(minutes):.2f} us a frame")


if __name__ == "__main__":
    main()
