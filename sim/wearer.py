"""A simulated person in VR: postural sway, breathing and glances, each in a personal style.

Sickness adds a slow sway of the whole body. That is an assumption made so that there is something
to detect, with a known size. It is no evidence of how sick people move.
"""

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.conventions import AXES
from sealegs.firmware_io.poses import quaternions_from_angles

SICK_SWAY_RAD = 0.03  # RMS lean on each axis, at full sickness and an effect of 1
RHYTHM_SWAY_RAD = 0.015  # the same for sick and well when only the rhythm changes
# Head, torso and pelvis: height above the point the body leans about, and share of a glance.
LEVER_M = (1.0, 0.65, 0.25)
_GLANCE_SHARE = (1.0, 0.25, 0.05)
_PIVOT_M = (0.0, -0.45, -0.4)  # from the origin, give or take 10 cm
_TORSO_LAG_S = 0.25
_TRACKER_NOISE_M, _TRACKER_NOISE_DEG = 0.0001, 0.02


def simulate_wearer(
    sickness: Floats,
    rate_hz: float,
    seed: int,
    sensors: int = 3,
    effect: float = 1.0,
    rhythm_only: bool = False,
) -> Floats:
    """OpenXR poses (n, sensors, 7) of head, torso and pelvis, for sickness (n,) from 0 to 1.

    The seed picks the person. Every sensor stays within 0.9 m of the origin on each axis, which is
    the range of a Flock of Birds.
    """
    rng = np.random.default_rng(seed)
    count = len(sickness)

    def wander(rms: float, corner_hz: float, columns: int) -> Floats:
        """Slow noise whose size and pace are this person's own."""
        size, pace = rms * rng.lognormal(0, 0.3, columns), rng.lognormal(0, 0.25)
        return size * _smooth_noise(rng, count, columns, corner_hz * pace / rate_hz)

    stature, heading_deg = rng.uniform(0.9, 1.1), rng.uniform(-30, 30)
    pivot_m = rng.uniform(-0.1, 0.1, 3) + _PIVOT_M
    coupling, breath_hz = rng.uniform(0.5, 1.5), rng.uniform(0.2, 0.33)
    lean_rad = wander(0.005, 0.1, 2) + sickness_sway(sickness, rate_hz, rng, effect, rhythm_only)
    glance_deg = wander(1, 0.15, 3) * (12, 4, 1.5) + wander(0.4, 1.2, 3)
    lagging = np.maximum(np.arange(count) - round(_TORSO_LAG_S * rate_hz), 0)
    breath = np.sin(2 * np.pi * breath_hz * np.arange(count) / rate_hz + wander(1, 0.03, 1)[:, 0])

    poses = np.empty((count, sensors, 7))
    for sensor in range(sensors):
        lever_m = stature * LEVER_M[sensor]
        shift_m, angles_deg = lean_offsets(lean_rad, lever_m)
        follows = coupling * glance_deg[lagging] if sensor else glance_deg
        angles_deg += _GLANCE_SHARE[sensor] * follows + wander(0.2, 0.3, 3)
        angles_deg += rng.normal((heading_deg, 0, 0), _TRACKER_NOISE_DEG, (count, 3))
        shift_m += wander(0.001, 0.3, 3) + rng.normal(0, _TRACKER_NOISE_M, (count, 3))
        shift_m[:, 1] += lever_m + 0.0015 * lever_m * breath
        poses[:, sensor, :3] = pivot_m + shift_m
        poses[:, sensor, 3:] = quaternions_from_angles(angles_deg, AXES["openxr"])
    return poses


def sickness_sway(
    sickness: Floats, rate_hz: float, rng: np.random.Generator, effect: float, rhythm_only: bool
) -> Floats:
    """The lean (n, 2) that sickness adds, as pitch and roll in radians.

    It swings at about 0.25 Hz and grows with `effect * sickness`. With `rhythm_only`, everyone
    sways as far and that product speeds the swing up: twice as fast at 1.
    """
    count, strength = len(sickness), effect * sickness[:, None]
    swing_hz = 0.25 * rng.lognormal(0, 0.1, 2) * (1 + strength * rhythm_only)
    phase = 2 * np.pi * np.cumsum(swing_hz, axis=0) / rate_hz + rng.uniform(0, 2 * np.pi, 2)
    swell, slip = np.split(_smooth_noise(rng, count, 4, 0.05 / rate_hz), 2, axis=1)
    size_rad = rng.lognormal(0, 0.15, 2) * (
        RHYTHM_SWAY_RAD if rhythm_only else SICK_SWAY_RAD * strength
    )
    return np.asarray(size_rad * (1 + 0.2 * swell) * np.sqrt(2) * np.sin(phase + slip))


def lean_offsets(lean_rad: Floats, lever_m: float) -> tuple[Floats, Floats]:
    """How a small lean moves a sensor (n, 3), and the yaw, pitch and roll (n, 3) that it adds."""
    pitch, roll = lean_rad.T
    shift_m = lever_m * np.column_stack([-roll, -(pitch**2 + roll**2) / 2, pitch])
    return shift_m, np.degrees(np.column_stack([np.zeros_like(pitch), pitch, roll]))


def _smooth_noise(rng: np.random.Generator, count: int, columns: int, corner: float) -> Floats:
    """Low-passed noise of unit variance; `corner` is in cycles a sample."""
    length = 1 << count.bit_length()  # a fast size for the FFT
    gain = 1 / (1 + (np.fft.fftfreq(length) / corner) ** 2)
    gain /= np.sqrt(np.mean(gain**2))
    spectrum = np.fft.rfft(rng.standard_normal((columns, length))) * gain[: length // 2 + 1]
    return np.fft.irfft(spectrum, length)[:, :count].T
