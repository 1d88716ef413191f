"""Scripted games, as the poses of a camera rig with a head on it."""

import numpy as np

from sealegs.firmware_io.samples import Kind, make_samples, merge
from tests.support.streams import poses_of

RATE_HZ = 72


def frames(minutes, rate_hz=RATE_HZ):
    return np.arange(round(minutes * 60 * rate_hz) + 1) / rate_hz


def spells(t, on_s, off_s, ramp_s=0.15):
    """1 for `on_s` and then 0 for `off_s`, over and over, as a thumbstick gives it."""
    into_s = (t - 3) % (on_s + off_s)
    return np.clip(np.minimum(into_s, on_s - into_s) / ramp_s, 0, 1) * (t > 3)


def summed(t, rate):
    return np.cumsum(rate * np.diff(t, prepend=0))


def game(t, speed=0.0, yaw=0.0, pitch=0.0, roll=0.0, offset=(0, 0, 0), head_x=0.0, jumps=()):
    """A rig that travels where it faces. `jumps` are the times that the app announces."""
    yaw, pitch, roll, *offset = np.broadcast_arrays(t, yaw, pitch, roll, *offset)[1:]
    x, z = (summed(t, -speed * part(np.radians(yaw))) for part in (np.sin, np.cos))
    places = np.column_stack([x, 0 * t, z]) + np.column_stack(offset)
    head = np.column_stack([head_x + 0.03 * np.sin(0.9 * t), 1.6 + 0 * t, 0.02 * np.sin(0.6 * t)])
    glances = np.column_stack([30 * np.sin(0.4 * t), 5 * np.sin(0.7 * t), 0 * t])
    return merge(
        make_samples(np.asarray(jumps, float), Kind.TELEPORT),
        make_samples(t, Kind.HEAD, poses_of(head, glances)),
        make_samples(t, Kind.RIG, poses_of(places, np.column_stack([yaw, pitch, roll]))),
    )


def smooth_walk(t, until_s=np.inf):
    playing = t < until_s
    turn_rate = 90 * spells(t, 0.8, 2.9, ramp_s=0.01) * playing
    return game(t, 3 * spells(t, 6.5, 3) * playing, summed(t, turn_rate))


def snapping_walk(t, speed, announced):
    yaw = 45 * (t // 2.3)
    return game(t, speed, yaw, jumps=t[np.diff(yaw, prepend=0) > 0] if announced else ())


def coaster(t, until_s=np.inf):
    ridden_s = np.minimum(t, until_s)
    speed = (18 + 8 * np.sin(0.6 * t)) * (t < until_s)
    swing, dip = np.sin(0.8 * ridden_s), np.cos(0.6 * ridden_s)
    return game(t, speed, 30 * swing, -40 * dip, 45 * swing, offset=(0, 15 * dip, 0))


def eased_steps(t, every_s, ease_s):
    """A staircase whose steps of 1 each take `ease_s`."""
    return t // every_s + np.minimum(t % every_s / ease_s, 1)


def told(samples, mssq=None, reports=None):
    said = [make_samples(t + 0.001, Kind.REPORT, [fms]) for t, fms in (reports or {}).items()]
    return merge(*([] if mssq is None else [make_samples(0, Kind.MSSQ, [mssq])]), samples, *said)
