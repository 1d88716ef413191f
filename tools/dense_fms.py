"""The public dense-fms rides as samples. Run it to refit the shipped forecast."""

import csv
import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.writing import writing
from sealegs.edge.model.file import SHIPPED, SHIPPED_FORECAST, load_model
from sealegs.firmware_io.samples import Kind, Samples, make_samples, merge
from sealegs.model_export.forecast.fit import fit_forecast
from sealegs.model_export.forecast.visits import Visit, visit_of
from tools.public_data import SHARED, unpacked

DATA = (
    "dense-fms: one short VR ride (228 s), the same for everyone, with the rider's FMS twice a "
    "second. Dose and elapsed time cannot be told apart in it, and it holds no long rest."
)
CREDIT = (
    'Forecast fitted on "Predicting Cybersickness Trend and Extent Based on FMS Labeled Dataset", '
    "github.com/pvtryan1024/2025_Cybersickness_dataset, MIT licence, (c) 2025 pvtryan1024."
)
RIDE_END_S = 228.0  # the last motion; files run on for a while, each by its own amount
_RADIANS_BELOW = 3.0  # the ride's median turn rate is 26 deg/s, or 0.5 rad/s
_FASTEST_TURN_DPS = 200.0  # in the files that hold degrees, apart from single rows


class Ride(NamedTuple):
    rider: tuple[str, ...]
    group: int  # of riders who may be one person
    samples: Samples


def load_rides() -> list[Ride]:
    """A rider's rides are in the order of their files' names. The true order is not known."""
    files = {path.name: path for path in unpacked("dense-fms").rglob("*.csv")}
    with (SHARED / "data" / "dense-fms" / "groups.csv").open(newline="") as groups:
        paths = {files[row["file"]]: int(row["group"]) for row in csv.DictReader(groups)}
    return [Ride(_rider(path), group, _ride(path)) for path, group in paths.items()]


def visits_of(rides: list[Ride]) -> list[Visit]:
    return [visit_of(ride.rider, ride.samples, ride.group) for ride in rides]


def _rider(path: Path) -> tuple[str, ...]:
    """Numbers are reused, so a rider is a number with the same sex, MSSQ and age."""
    return path.name.partition("_")[0], *path.read_text().partition("\n")[0].split(",")[8:11]


def _ride(path: Path) -> Samples:
    rows = np.genfromtxt(path, delimiter=",", usecols=(0, 1, 2, 3, 4, 5, 6, 7, 9))
    rows = rows[rows[:, 0] <= RIDE_END_S]
    t, fms, mssq = rows[:, 0], rows[:, 1], np.nanmedian(rows[:, 8])
    accel = np.linalg.norm(rows[:, 2:5], axis=1)
    motion = np.column_stack([np.full(len(t), np.nan), accel, _turn_dps(rows[:, 5:8])])
    return merge(
        make_samples(t[0], Kind.MSSQ, [mssq]),
        make_samples(t, Kind.MOTION, motion),
        make_samples(t, Kind.REPORT, fms[:, None])[np.isfinite(fms)],
    )


def _turn_dps(angular_velocity: Floats) -> Floats:
    """Cells are blank where the ride stands still."""
    rate = np.linalg.norm(np.nan_to_num(angular_velocity), axis=1)
    if np.median(rate) >= _RADIANS_BELOW:
        return np.asarray(rate)
    # These files show violent spins where the others show the same ride nearly still. Their
    # riders were sicker, so a fit would be rewarded for believing the spins.
    return np.where(np.degrees(rate) <= _FASTEST_TURN_DPS, np.degrees(rate), np.nan)


def main() -> None:
    forecast = fit_forecast(visits_of(load_rides()), DATA, CREDIT, from_scratch=True)
    with writing(SHIPPED_FORECAST, public=True) as file:
        file.write(json.dumps(forecast, indent=1).encode() + b"\n")
    for path in SHIPPED.glob("*.tflite"):  # each carries its own copy
        replace(load_model(path), forecast=forecast).save(path)
    print(json.dumps(forecast, indent=1))


if __name__ == "__main__":
    main()
