"""One simulated head, as each logger would see it. Conversions are spelled out afresh."""

import numpy as np
from scipy.spatial.transform import Rotation

from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.samples import Kind

RATE_HZ = 60


def simulated_head(seed=0, seconds=20):
    """Times, OpenXR poses and OpenXR yaw, pitch and roll of a head that turns about its neck."""
    rng = np.random.default_rng(seed)
    t = np.arange(seconds * RATE_HZ) / RATE_HZ

    def wander(scale):
        hz, phase = rng.uniform(0.05, 0.7, (2, 6, 1, 3))
        return np.sin(2 * np.pi * (hz * t[:, None] + 9 * phase)).sum(axis=0) * scale

    angles = wander([14, 5, 2])
    rotation = Rotation.from_euler("YXZ", angles, degrees=True)
    position = rotation.apply([0, 0.08, -0.1]) + wander(0.002) + [0.3, 1.5, -0.2]
    return t, np.hstack([position, rotation.as_quat()]), angles


T, POSES, ANGLES = simulated_head()
X, Y, Z, QX, QY, QZ, QW = POSES.T
YAW, PITCH, ROLL = ANGLES.T

UNITY_POSITION, UNITY_QUATERNION = [X, Y, -Z], [-QX, -QY, QZ, QW]
UNITY_EULER = [-PITCH % 360, -YAW % 360, ROLL % 360]
UNITY = [*UNITY_POSITION, *UNITY_QUATERNION]
OPENXR = list(POSES.T)
UNREAL_POSITION, UNREAL_ROTATOR = [-100 * Z, 100 * X, 100 * Y], [PITCH, -YAW, -ROLL]
UNREAL_QUATERNION = [QZ, -QX, -QY, QW]
ROS = [-Z, -X, Y, -QZ, -QX, QY, QW]


def as_flock(poses, angles):
    (x, y, z), (yaw, pitch, roll) = poses[:, :3].T / 0.0254, angles.T
    return [-z, x, -y, -yaw, pitch, -roll]


def table_text(header, columns, row=None):
    """`row` is a format with a field for each column; plain commas by default."""
    row = row or ",".join(["{}"] * len(columns))
    cells = [np.round(c, 7).tolist() if isinstance(c, np.ndarray) else c for c in columns]
    lines = [row.format(*values) for values in zip(*cells, strict=True)]
    return "\n".join([header, *lines] if header else lines) + "\n"


def interleaved(*sensors):
    """Columns with a row for each sensor in turn."""
    by_column = zip(*sensors, strict=True)
    return [[cell for cells in zip(*column, strict=True) for cell in cells] for column in by_column]


def read(folder, text, name="log.csv", **options):
    path = folder / name
    path.write_bytes(text.encode())
    return opened(path, **options)


def opened(path, **options):
    table = open_recording(path, ReadOptions(**options)).table
    return table, np.concatenate(list(table.blocks()))


def assert_poses(samples, expected=POSES, kind=Kind.HEAD, t=T, tolerance=2e-4):
    own = samples[samples["kind"] == kind]
    assert len(own) == len(expected)
    np.testing.assert_allclose(own["t"] - own["t"][0], t, atol=1.1e-3)
    signs = np.sign((own["values"][:, 3:] * expected[:, 3:]).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(own["values"][:, :3], expected[:, :3], atol=tolerance)
    np.testing.assert_allclose(own["values"][:, 3:] * signs, expected[:, 3:], atol=tolerance)
