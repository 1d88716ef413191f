"""Data sets with a known answer: simulated people, or real recordings with sway planted in them."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.conventions import AXES, ROLES
from sealegs.base.errors import DataError
from sealegs.firmware_io.poses import angles_deg, quaternions_from_angles
from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.firmware_io.recordings.plain_table import write_plain
from sealegs.firmware_io.recordings.recording import Recording, open_recording
from sealegs.firmware_io.samples import Contents, Samples, make_samples, merge, pose_kind
from sealegs.pages.spreadsheet import write_csv
from sealegs.sim.wearer import LEVER_M, lean_offsets, sickness_sway, simulate_wearer

log = logging.getLogger(__name__)

RATE_HZ = 60
_RATING_EVERY_S = 10
_BODY = ROLES[: len(LEVER_M)]


@dataclass(frozen=True)
class Design:
    effect: float = 1.0
    rhythm_only: bool = False
    seed: int = 0


def write_cohort(
    folder: Path, design: Design, people: int, minutes: float, sensors: int, ratings: bool
) -> int:
    """Write a recording of each person and their labels. Returns how many people get sick.

    With `ratings`, sickness sets in part of the way through and is labelled by FMS over time.
    Without, it is there from the start and each person has one label.
    """
    rng = np.random.default_rng(design.seed)
    t = np.arange(round(minutes * 60 * RATE_HZ) + 1) / RATE_HZ
    peaks = _peaks(people, rng)
    rows: list[Sequence[object]] = []
    for number, peak in enumerate(peaks, 1):
        name = f"P{number:02}"
        onset, rise = rng.uniform(0.05, 0.3), rng.uniform(0.1, 0.3)
        course = np.clip((t / t[-1] - onset) / rise, 0, 1) if ratings else np.ones_like(t)
        sickness, seed = peak * course, int(rng.integers(1 << 32, 1 << 62))
        poses = simulate_wearer(sickness, RATE_HZ, seed, sensors, design.effect, design.rhythm_only)
        samples = merge(*(make_samples(t, kind, poses[:, kind]) for kind in range(sensors)))
        write_plain(folder / f"{name}.csv", [samples], Contents(_BODY[:sensors]))
        if ratings:
            asked = range(0, len(t), _RATING_EVERY_S * RATE_HZ)
            rows += [(name, round(t[i]), round(20 * sickness[i])) for i in asked]
        else:
            rows.append((name, "sick" if peak else "well"))
    header = ("participant", "t_s", "fms") if ratings else ("participant", "condition")
    _describe(folder, header, rows, f"{people} simulated people", design)
    return int(np.count_nonzero(peaks))


def write_planted(
    folder: Path,
    design: Design,
    people: Sequence[Path],
    options: ReadOptions,
) -> int:
    """Copy real recordings, a file or a folder to a person, and make a random half sick."""
    rng = np.random.default_rng(design.seed)
    peaks = _peaks(len(people), rng)
    rows = []
    for number, (source, peak) in enumerate(zip(sorted(people), peaks, strict=True), 1):
        name, seed = f"P{number:02}", int(rng.integers(1 << 62))
        for take, recording in enumerate(_body_recordings(source, options), 1):
            samples = recording.samples()
            plant_sway(samples, peak, design, seed, recording.contents)
            write_plain(folder / f"{name}_take{take}.csv", [samples], recording.contents)
        rows.append((name, "sick" if peak else "well"))
        log.info(f"{source} -> {name}")
    data = f"real recordings of {len(people)} people with simulated sway and labels"
    _describe(folder, ("participant", "condition"), rows, data, design)
    return int(np.count_nonzero(peaks))


def plant_sway(
    samples: Samples, sickness: float, design: Design, seed: int, contents: Contents
) -> None:
    """Add to the body's poses, in place, the sway that a simulated person would have."""
    grid_s = np.arange(samples["t"].min(), samples["t"].max() + 1, 1 / RATE_HZ)
    level, rng = np.full(len(grid_s), sickness), np.random.default_rng(seed)
    sway_rad = sickness_sway(level, RATE_HZ, rng, design.effect, design.rhythm_only)
    for role, lever_m in zip(_BODY, LEVER_M, strict=True):
        own = samples["kind"] == pose_kind(role)
        lean_rad = np.column_stack([np.interp(samples["t"][own], grid_s, a) for a in sway_rad.T])
        shift_m, tilt_deg = lean_offsets(lean_rad, lever_m)
        tilted_deg = angles_deg(samples["values"][own, 3:], AXES["openxr"]) + tilt_deg
        samples["values"][own, 3:] = quaternions_from_angles(tilted_deg, AXES["openxr"])
        if contents.has_position:
            samples["values"][own, :3] += shift_m


def _body_recordings(source: Path, options: ReadOptions) -> list[Recording]:
    recordings = [] if source.is_dir() else [open_recording(source, options)]
    for path in filter(Path.is_file, sorted(source.rglob("*"))):
        try:
            recordings.append(open_recording(path, options))
        except DataError as error:
            log.info(f"Left out: {error}")
    if worn := [found for found in recordings if set(found.contents.sensors) & set(_BODY)]:
        return worn
    raise DataError(f"{source} has no recording of a head or body. Leave it out of --onto.")


def _peaks(people: int, rng: np.random.Generator) -> Floats:
    """How sick each person gets: half of them not at all."""
    return np.asarray(rng.permutation(np.arange(people) % 2) * rng.uniform(0.7, 1, people))


def _describe(
    folder: Path, header: Sequence[str], rows: Sequence[Sequence[object]], data: str, design: Design
) -> None:
    write_csv(folder / "labels.csv", header, rows, public=True)
    kind = "rhythm only, " if design.rhythm_only else ""
    about = json.dumps(f"{data} ({kind}effect {design.effect:g}, seed {design.seed})")
    (folder / "dataset.toml").write_text(f"data = {about}\nsimulated = true\n", encoding="utf-8")
