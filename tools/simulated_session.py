"""Writes build/simulated-session.csv, the recording behind the picture in docs/report.md."""

from pathlib import Path

import numpy as np

from sealegs.base.constants import TRIAL_S
from sealegs.base.conventions import ROLES
from sealegs.firmware_io.recordings.plain_table import write_plain
from sealegs.firmware_io.samples import Contents, Kind, make_samples, merge
from sealegs.sim.study.simulator import simulate
from sealegs.sim.wearer import simulate_wearer
from tools.public_data import ROOT

_RATE_HZ = 60
_SEED = 2027  # not one of the demo model's training cohort


def write_session(path: Path, trials: int) -> None:
    """A ReCU agent drives, while its body gets sick, recovers in part and says so each minute."""
    agent = simulate(trials, _SEED, p0=0.2)
    t = np.arange(round(trials * TRIAL_S * _RATE_HZ) + 1) / _RATE_HZ
    middles = (np.arange(trials) + 0.5) * TRIAL_S
    trial = np.minimum(t // TRIAL_S, trials - 1).astype(int)
    cruising = np.interp(t, middles, 0.95 + 0.7 * agent.actions)
    speed = cruising + 0.25 * agent.outcomes[trial] * np.sin(2 * np.pi * t / 4)
    turn_rate = 40 * agent.actions[trial] * np.abs(np.sin(0.7 * t))
    motion = np.stack([speed, np.full(len(t), np.nan), turn_rate], axis=1)
    sickness = np.interp(t / t[-1], (0.25, 0.6, 0.7, 1), (0, 1, 1, 0.1))
    poses = simulate_wearer(sickness, _RATE_HZ, _SEED)
    minutes = slice(30 * _RATE_HZ, None, 60 * _RATE_HZ)
    samples = merge(
        *(make_samples(t, sensor, poses[:, sensor]) for sensor in range(3)),
        make_samples(t, Kind.MOTION, motion),
        make_samples(t[minutes], Kind.REPORT, np.round(1 + 11 * sickness[minutes, None])),
    )
    write_plain(path, [samples], Contents(ROLES[:3], has_app_data=True))


if __name__ == "__main__":
    write_session(ROOT / "build" / "simulated-session.csv", trials=90)
