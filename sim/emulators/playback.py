"""A recording's poses at the even rate at which a tracker would send them."""

from collections.abc import Sequence

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError
from sealegs.firmware_io.samples import Samples, pose_kind
from sealegs.sim.emulators.faults import Episode

MAX_INSTANTS = 5_000_000
_MAX_BRIDGED_S = 0.5


def evenly_spaced(
    samples: Samples, roles: Sequence[str], rate_hz: float
) -> tuple[Floats, list[Episode]]:
    """Poses (n, roles, 7), and an outage wherever the recording has a gap."""
    tracks = [_track(samples, role) for role in roles]
    start_s, end_s = max(t[0] for t, _ in tracks), min(t[-1] for t, _ in tracks)
    if not 0 < (end_s - start_s) * rate_hz < MAX_INSTANTS:
        raise DataError(
            f"The sensors overlap for {max(end_s - start_s, 0):.0f} s, and at this rate the "
            f"emulator plays up to {MAX_INSTANTS / rate_hz:.0f} s. Check the times, or cut it."
        )
    grid = start_s + np.arange(int((end_s - start_s) * rate_hz + 1e-6) + 1) / rate_hz
    poses, outages = np.empty((len(grid), len(roles), 7)), []
    for sensor, (t, values) in enumerate(tracks):
        for column in range(7):
            poses[:, sensor, column] = np.interp(grid, t, values[:, column])
        for gap in np.flatnonzero(np.diff(t) > _MAX_BRIDGED_S):
            start, stop = np.searchsorted(grid, (t[gap] + 1e-6, t[gap + 1] - 1e-6)).tolist()
            outages.append(Episode("outage", start, stop, 0))
    poses[..., 3:] /= np.linalg.norm(poses[..., 3:], axis=-1, keepdims=True)
    return poses, outages


def _track(samples: Samples, role: str) -> tuple[Floats, Floats]:
    """One sensor's usable poses, in rising time and with no quaternion sign flips."""
    own = samples[samples["kind"] == pose_kind(role)]
    own = own[np.isfinite(own["values"]).all(axis=1) & own["values"][:, 3:].any(axis=1)]
    if len(own) < 2:
        raise DataError(f"The recording has no {role} poses. Choose others with ?roles=.")
    own = own[np.diff(np.maximum.accumulate(own["t"]), prepend=-np.inf) > 0]
    values = own["values"]
    flips = np.sum(values[1:, 3:] * values[:-1, 3:], axis=1) < 0
    values[1:, 3:] *= np.cumprod(1 - 2 * flips)[:, None]
    return own["t"], values
