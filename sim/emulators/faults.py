"""What goes wrong with trackers, as plain functions on poses (n, sensors, 7) and frame lists.

`plan_faults` says what happens when. `damage_poses` and `damage_frames` then each carry out their
share of the plan, so the same plan gives the same damage however the frames are grouped.
"""

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.conventions import AXES
from sealegs.firmware_io.poses import angles_deg, quaternions_from_angles

_BANNERS = (b"Initializing I2C devices...\r\n", b"DMP ready!\r\n", b"AT+GCAP\r")


class Episode(NamedTuple):
    fault: str
    start: int  # instants
    stop: int
    seed: int


def lose_byte(frame: bytes, sensors: int, rng: Random) -> bytes:
    at = rng.randrange(len(frame))
    return frame[:at] + frame[at + 1 :]


def flip_bit(frame: bytes, sensors: int, rng: Random) -> bytes:
    at = rng.randrange(len(frame))
    return frame[:at] + bytes([frame[at] ^ 1 << rng.randrange(8)]) + frame[at + 1 :]


def insert_byte(frame: bytes, sensors: int, rng: Random) -> bytes:
    at = rng.randrange(len(frame))
    return frame[:at] + rng.randbytes(1) + frame[at:]


def false_header(frame: bytes, sensors: int, rng: Random) -> bytes:
    """Payload bytes that happen to look like the start of a record."""
    at = rng.randrange(4, max(len(frame) - 5, 5))
    return frame[:at] + frame[:3] + frame[at + 3 :]


def banner(frame: bytes, sensors: int, rng: Random) -> bytes:
    return rng.choice(_BANNERS) + frame


def truncate(frame: bytes, sensors: int, rng: Random) -> bytes:
    return frame[: rng.randrange(1, max(len(frame), 2))]


def oversize(frame: bytes, sensors: int, rng: Random) -> bytes:
    return frame + bytes(8)


def duplicate(frame: bytes, sensors: int, rng: Random) -> bytes:
    return frame * 2


def silence(frame: bytes, sensors: int, rng: Random) -> bytes:
    return b""


def drop_last_sensor(frame: bytes, sensors: int, rng: Random) -> bytes:
    return frame[: len(frame) - len(frame) // sensors]


def turn(poses: Floats, yaw_pitch_roll_deg: Floats) -> Floats:
    """Add angles (n, 3) to every sensor's own."""
    turned, axes = poses.copy(), AXES["openxr"]
    for sensor in range(poses.shape[1]):
        angles = angles_deg(poses[:, sensor, 3:], axes) + yaw_pitch_roll_deg
        turned[:, sensor, 3:] = quaternions_from_angles(angles, axes)
    return turned


def yaw_wrap(poses: Floats, rng: Random) -> Floats:
    """One smooth, full turn, which must cross 180 degrees."""
    return turn(poses, np.outer(_rise(len(poses), 0.5), (rng.choice((-360, 360)), 0, 0)))


def pitch_over(poses: Floats, rng: Random) -> Floats:
    """Looking up, past the vertical, and back."""
    return turn(poses, np.outer(_rise(len(poses), 1.0), (0, 120, 0)))


def sign_flip(poses: Floats, rng: Random) -> Floats:
    """The same rotations, which formats that send angles do not show."""
    return poses * (1, 1, 1, -1, -1, -1, -1)


def zero_pose(poses: Floats, rng: Random) -> Floats:
    return np.zeros_like(poses)


def nan_pose(poses: Floats, rng: Random) -> Floats:
    return np.full_like(poses, np.nan)


def freeze(poses: Floats, rng: Random) -> Floats:
    return np.repeat(poses[:1], len(poses), axis=0)


def repeat(poses: Floats, rng: Random) -> Floats:
    """Every pose twice, as when a tracker is read faster than it measures."""
    return poses[np.arange(len(poses)) // 2 * 2]


def hemisphere_flip(poses: Floats, rng: Random) -> Floats:
    flipped = poses.copy()
    flipped[:, rng.randrange(poses.shape[1]), :3] *= -1
    return flipped


def recentre(poses: Floats, rng: Random) -> Floats:
    """Tracking space jumps to a new origin and heading, and back when the episode ends."""
    yaw_deg = rng.choice((-1, 1)) * rng.uniform(40, 150)
    moved = turn(poses, np.array([[yaw_deg, 0, 0]]))
    ground = poses[..., 2] + 1j * poses[..., 0]
    ground = (ground - ground[0, 0]) * np.exp(1j * np.radians(yaw_deg))
    moved[..., 2], moved[..., 0] = ground.real, ground.imag
    return moved


def spike(poses: Floats, rng: Random) -> Floats:
    spiked = poses.copy()
    spiked[:, rng.randrange(poses.shape[1]), rng.randrange(3)] += rng.choice((-0.4, 0.4))
    return spiked


# Each fault's function, and how many seconds it lasts; 0 is one instant.
FRAME_FAULTS: dict[str, tuple[Callable[[bytes, int, Random], bytes], float]] = {
    "lose": (lose_byte, 0),
    "flip": (flip_bit, 0),
    "insert": (insert_byte, 0),
    "false-header": (false_header, 0),
    "banner": (banner, 0),
    "truncate": (truncate, 0),
    "oversize": (oversize, 0),
    "duplicate": (duplicate, 0),
    "gap": (silence, 0.2),
    "outage": (silence, 3),
    "dropout": (drop_last_sensor, 2),
}
POSE_FAULTS: dict[str, tuple[Callable[[Floats, Random], Floats], float]] = {
    "yaw-wrap": (yaw_wrap, 4),
    "pitch-over": (pitch_over, 4),
    "sign-flip": (sign_flip, 1),
    "zero": (zero_pose, 0.05),
    "nan": (nan_pose, 0.05),
    "freeze": (freeze, 2),
    "repeat": (repeat, 2),
    "hemisphere": (hemisphere_flip, 2),
    "recentre": (recentre, 4),
    "spike": (spike, 0),
}


def plan_faults(
    names: Sequence[str], instants: int, rate_hz: float, every_s: float, seed: int
) -> list[Episode]:
    """The faults in turn, with about `every_s` of sound stream before each."""
    rng, episodes, at = Random(seed), list[Episode](), 0
    while names:
        name = names[len(episodes) % len(names)]
        _, seconds = FRAME_FAULTS.get(name) or POSE_FAULTS[name]
        start = at + round(rng.uniform(0.5, 1.5) * every_s * rate_hz)
        at = start + max(round(seconds * rate_hz), 1)
        if at > instants:
            break
        episodes.append(Episode(name, start, at, rng.getrandbits(32)))
    return episodes


def damage_poses(poses: Floats, episodes: Sequence[Episode]) -> Floats:
    damaged = poses.copy()
    for name, start, stop, seed in episodes:
        if name in POSE_FAULTS:
            damaged[start:stop] = POSE_FAULTS[name][0](damaged[start:stop], Random(seed))
    return damaged


def damage_frames(
    frames: list[bytes], first: int, episodes: Sequence[Episode], sensors: int
) -> list[bytes]:
    """`frames` are the instants from number `first` on. A lost one stays in the list, empty."""
    damaged = list(frames)
    for name, start, stop, seed in episodes:
        for at in range(max(start - first, 0), min(stop - first, len(frames))):
            if name in FRAME_FAULTS and damaged[at]:
                damaged[at] = FRAME_FAULTS[name][0](damaged[at], sensors, Random(seed))
    return damaged


def _rise(count: int, cycles: float) -> Floats:
    """A raised cosine from 0, which reaches 1 after half a cycle."""
    return np.asarray(np.sin(np.linspace(0, np.pi * cycles, count)) ** 2, float)
