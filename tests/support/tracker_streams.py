"""Shared by the tracker tests."""

import math
import time

import numpy as np

from sealegs.firmware_io.samples import Kind
from sealegs.firmware_io.trackers.address import parse_tracker
from sealegs.firmware_io.trackers.decoder import Decoder
from sealegs.sim.emulators import encode

SERIAL = [
    "flock",
    "flock?sensors=3",
    "fastrak?sensors=2",
    "fastrak?sensors=2&format=ascii",
    "liberty?sensors=3",
    "patriot",
    "hatire?position=x,z,y",
]


def random_poses(count, sensors, seed=0):
    rng = np.random.default_rng(seed)
    rotations = rng.normal(size=(count, sensors, 4))
    rotations /= np.linalg.norm(rotations, axis=-1, keepdims=True)
    return np.concatenate([rng.uniform(-0.9, 0.9, (count, sensors, 3)), rotations], axis=-1)


def stream_of(url, count, seed=0):
    address = parse_tracker(url)
    poses = random_poses(count, len(address.roles), seed)
    return poses, encode(address.scheme, poses, text=address.format == "ascii")


def decode(url, pieces, arrivals=None):
    decoder = Decoder(parse_tracker(url))
    arrivals = [math.inf] * len(pieces) if arrivals is None else arrivals
    pairs = zip(pieces, arrivals, strict=True)
    return np.concatenate([decoder.decode(piece, arrival).copy() for piece, arrival in pairs])


def poses_in(samples):
    return samples[samples["kind"] < Kind.RIG]


def count_of(samples, *kinds):
    return samples["values"][np.isin(samples["kind"], kinds), 0].sum()


def assert_same_poses(values, expected, tolerance=5e-4):
    """The default allows for the coarsest format, a Flock's 14 bits."""
    values, expected = np.reshape(values, (-1, 7)), np.reshape(expected, (-1, 7))
    signs = np.sign(np.sum(values[:, 3:] * expected[:, 3:], axis=1, keepdims=True))
    np.testing.assert_allclose(values[:, :3], expected[:, :3], atol=tolerance, rtol=0)
    np.testing.assert_allclose(values[:, 3:] * signs, expected[:, 3:], atol=tolerance, rtol=0)


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


def read_to_end(link, emulator):
    """Every read of a link, until the emulator's last pose has arrived."""
    reads = []

    def is_over():
        reads.extend(iter(link.read, b""))
        if not (reads and emulator.finished.is_set()):
            return False
        return len(poses_in(decode(link.address.url, reads))) >= emulator.poses[..., 0].size

    wait_until(is_over)
    return reads
