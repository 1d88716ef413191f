"""Poses that were logged in the virtual world: the rig's motion is taken out, or made from them."""

import math
from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np

from sealegs.base.arrays import Column, Floats, Rows, new_state
from sealegs.base.jit import entry
from sealegs.firmware_io.recordings.logs.poses.motion_clues import STRIDE_S, follows_rig, strided
from sealegs.firmware_io.rotations import (
    length,
    minus,
    plus,
    scaled,
    shortened,
    store_vector,
    vector_of,
)

_ENOUGH_STRIDES = 100
# No room is this large, and no one in a headset runs this fast: seconds, and metres within them.
_TRAVELS = ((30.0, 8.0), (3.0, 5.4))
_JUMP_M = 0.5
_FOLLOW_PER_S = 2.0
_LEASH_M = 0.3
_GAP_S = 1.0
_HEIGHT_M = (0.8, 1.6, 2.2)  # the least, usual and most


def includes_rig(
    pairs: Iterable[tuple[Floats, Floats]], spaces: Sequence[str | None]
) -> list[bool]:
    """Whether positions, and rotations, include the rig's. `spaces` is what is declared of each.

    `pairs` are the rig's and the head's poses a stride apart, read until the rig has moved enough.
    """
    votes, is_open = np.zeros((2, 2), int), [space is None for space in spaces]
    for rig, poses in pairs if any(is_open) else ():
        votes += follows_rig(rig, poses)
        if votes.sum(axis=1)[is_open].min() >= _ENOUGH_STRIDES:
            break
    # A rig that only turns, or only travels, tells about one of the two, and so about both.
    votes = np.where(votes.any(axis=1, keepdims=True), votes, votes.sum(axis=0))
    return [
        space == "world" if space else bool(without > as_logged)
        for space, (as_logged, without) in zip(spaces, votes, strict=True)
    ]


class Follower:
    t: float
    height: float
    position: Annotated[Floats, "f8", 3]
    velocity: Annotated[Floats, "f8", 3]
    head: Annotated[Floats, "f8", 3]
    head_step: Annotated[Floats, "f8", 3]


class Travel:
    """A head with no rig. Once it has gone further than a person can, its travel is the rig's."""

    def __init__(self, has_begun: bool) -> None:
        self.has_begun = has_begun
        self._trail = np.empty((0, 4))
        self._follower = new_state(Follower)
        self._follower["t"] = -math.inf

    def watch(self, t: Floats, positions: Floats) -> bool:
        """Takes the head's next positions, and says whether it has travelled by now."""
        if not self.has_begun and len(t):
            picked = strided(t)
            trail = np.concatenate([self._trail, np.column_stack([t[picked], positions[picked]])])
            self._trail = trail[-round(_TRAVELS[0][0] / STRIDE_S) :]
            self.has_begun = _travels(trail[:, 0], trail[:, 1:])
        return self.has_begun

    def rig_under(self, t: Floats, positions: Floats) -> Floats:
        """Poses (n, 7) that follow the head's smoothly, and leave it its own sway."""
        rig = np.zeros((len(t), 7))
        rig[:, 6] = 1
        _follow(self._follower, np.ascontiguousarray(t), np.ascontiguousarray(positions), rig)
        return rig


def _travels(t: Floats, positions: Floats) -> bool:
    if np.ptp(positions, axis=0).max() < _TRAVELS[1][1] / 2:
        return False
    steps = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    around = np.minimum(np.roll(steps, 2), np.roll(steps, -2))
    # A teleport, a glitch or a gap in the log is no travel.
    spells = np.cumsum(
        np.append(0, ((steps > _JUMP_M) & (steps > 4 * around)) | (np.diff(t) > _GAP_S))
    )
    starts = np.searchsorted(spells, spells)
    for window_s, far_m in _TRAVELS:
        earlier = np.maximum(np.searchsorted(t, t - window_s), starts)
        if (np.linalg.norm(positions - positions[earlier], axis=1) > far_m).any():
            return True
    return False


@entry
def _follow(state: Sequence[Follower], t: Column, heads: Rows, rig: Rows) -> None:
    """A critically damped tracker of position and velocity, so that steady speed leaves no lag."""
    f = state[0]
    for i in range(len(t)):
        head, dt = vector_of(heads[i]), t[i] - f.t
        step = minus(head, vector_of(f.head))
        position, velocity = vector_of(f.position), vector_of(f.velocity)
        if f.t == -math.inf:
            f.height = head[1] if _HEIGHT_M[0] < head[1] < _HEIGHT_M[2] else _HEIGHT_M[1]
        if dt > _GAP_S:
            position, velocity, step = head, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        elif min(length(step), length(minus(step, vector_of(f.head_step)))) > _JUMP_M:
            position = plus(position, step)
        elif dt > 0:
            kept = math.exp(-_FOLLOW_PER_S * dt)
            error = minus(head, plus(position, scaled(velocity, dt)))
            behind = scaled(error, kept * kept)
            dragged = minus(behind, shortened(behind, _LEASH_M))
            position = plus(minus(head, behind), dragged)
            velocity = plus(velocity, scaled(plus(scaled(error, (1 - kept) ** 2), dragged), 1 / dt))
        f.t = t[i]
        store_vector(f.head, head)
        store_vector(f.head_step, step)
        store_vector(f.position, position)
        store_vector(f.velocity, velocity)
        store_vector(rig[i], (position[0], position[1] - f.height, position[2]))
