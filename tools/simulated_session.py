"""Writes build/simulated-session.csv, the recording behind the picture in docs/report.md."""

from pathlib import Path

import numpy as np

from sealegs.base.constants import SICK_FMS, TRIAL_S
from sealegs.base.conventions import ROLES
from sealegs.firmware_io.recordings.plain_table import write_plain
from sealegs.firmware_io.samples import Contents, Kind, make_samples, merge
from sealegs.sim.study.simulator import simulate
from sealegs.sim.wearer import simulate_wearer
from tools.public_data import ROOT

_RATE_HZ = 60
_SEED = 2027  # not one of the demo model's training cohort
_REST_FROM = 0.7  # of the session


def write_session(path: Path, trials: int) -> None:
    """A ReCU agent drives, slowly gets sick, rests, and now and then gives a rating."""
    agent = simulate(trials, _SEED, p0=0.2)
    t = np.arange(round(trials * TRIAL_S * _RATE_HZ) + 1) / _RATE_HZ
    middles = (np.arange(trials) + 0.5) * TRIAL_S
    trial = np.minimum(t // TRIAL_S, trials - 1).astype(int)
    cruising = np.interp(t, middles, 0.95 + 0.7 * agent.actions)
    speed = cruising + 0.25 * agent.outcomes[trial] * np.sin(2 * np.pi * t / 4)
    turn_rate = 36 * agent.actions[trial] * np.abs(np.sin(0.7 * t))
    motion = np.stack([speed, np.full(len(t), np.nan), turn_rate], axis=1)
    motion[t > _REST_FROM * t[-1], ::2] = 0.0
    fms = np.interp(t / t[-1], (0, 0.15, 0.45, _REST_FROM, 1), (0, 4, 8, 14, 3))
    poses = simulate_wearer(np.clip(fms / SICK_FMS - 1, 0, 1), _RATE_HZ, _SEED)
    asked = slice(130 * _RATE_HZ, None, 180 * _RATE_HZ)
    samples = merge(
        *(make_samples(t, sensor, poses[:, sensor]) for sensor in range(3)),
        make_samples(t, Kind.MOTION, motion),
        make_samples(t[asked], Kind.REPORT, np.round(fms[asked, None])),
    )
    write_plain(path, [samples], Contents(ROLES[:3], has_app_data=True))


if __name__ == "__main__":
    write_session(ROOT / "build" / "simulated-session.csv", trials=135)
