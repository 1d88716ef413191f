"""Synthetic streams, and shorthands for running them."""

import numpy as np

from sealegs.base.conventions import AXES
from sealegs.edge.model.file import load_model
from sealegs.edge.pipeline import Pipeline
from sealegs.edge.settings import Settings
from sealegs.firmware_io.poses import quaternions_from_angles
from sealegs.firmware_io.samples import Kind, make_samples, merge
from sealegs.sim.wearer import simulate_wearer


def poses_of(positions, angles_deg):
    return np.column_stack([positions, quaternions_from_angles(angles_deg, AXES["openxr"])])


def smooth_head(t):
    """Positions and angles that are known exactly at any time."""
    waves = np.sin(2 * np.pi * t[:, None] * [0.21, 0.13, 0.34, 0.11, 0.27, 0.43] + np.arange(6))
    return waves[:, :3] * [0.1, 0.02, 0.05] + [0.3, 1.6, -0.4], waves[:, 3:] * [40, 15, 8]


def head_samples(seconds, rate_hz=72):
    t = np.arange(round(seconds * rate_hz)) / rate_hz
    return make_samples(t, Kind.HEAD, poses_of(*smooth_head(t)))


def wearer_poses(seconds, sickness=0.5, rate_hz=100, seed=7):
    return simulate_wearer(np.full(round(seconds * rate_hz), sickness), rate_hz, seed)


def body_samples(poses, rate_hz=100):
    t = np.arange(len(poses)) / rate_hz
    return merge(*(make_samples(t, kind, poses[:, kind]) for kind in range(poses.shape[1])))


def ride(seconds, rate_hz=10):
    """Eight-second spells of rest and of hard, uneven driving."""
    t = np.arange(round(seconds * rate_hz) + 1) / rate_hz
    driving = np.maximum(t - 1e-6, 0) // 8 % 2  # a sample stands for the time before it
    motion = [driving * (4 + 2 * np.sin(2 * t)), driving * 4 * abs(np.cos(2 * t)), driving * 60]
    return make_samples(t, Kind.MOTION, np.column_stack(motion))


def assert_score_varies(events):
    """For events as tuples or as JSON. Without this, equal events prove nothing of the network."""
    values = {(e if isinstance(e, dict) else e._asdict()).get("score") for e in events} - {None}
    assert len(values) > 3, values


def events_of(samples, model="default", contents=None, **settings):
    model = load_model(model) if isinstance(model, str) else model
    pipeline = Pipeline(model, Settings(**settings), contents)
    return pipeline.push(samples) + pipeline.finish()


def of_type(events, name):
    return [event for event in events if event.type == name]


def state_changes(events):
    states = [status.state for status in of_type(events, "status")]
    return [state for i, state in enumerate(states) if not i or state != states[i - 1]]
