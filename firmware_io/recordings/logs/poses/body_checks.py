"""Checks that the poses which were read are of the body parts that they were taken for."""

from itertools import pairwise

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError
from sealegs.firmware_io.recordings.logs.findings import Findings
from sealegs.firmware_io.recordings.logs.layout import Layout
from sealegs.firmware_io.recordings.logs.poses.motion_clues import (
    AGREEMENT,
    changes,
    neck_of,
    rotated,
    strided,
)
from sealegs.firmware_io.recordings.logs.tracks import Track

Motion = tuple[Floats, Floats]  # times, and OpenXR poses
_FEWEST_ROWS = 30
_ZIGZAG_M, _ZIGZAG_RAD = 0.02, 0.2  # a tracker's jitter is far less
_DEVICE_COUNTS = (2, 3, 4)
_MAX_RAD_PER_S = 7.0
_BELOW_M = 0.1
_NOD_SINE = 0.03


def check_rows(track: Track, motion: Motion, has_time: bool) -> None:
    """Refuses rows that belong to several things, or hold something other than a pose."""
    t, poses = motion
    if len(t) < _FEWEST_ROWS:
        return
    steps = np.median(changes(poses), axis=0)
    doubles = np.median(changes(poses[::2]), axis=0)
    rounds = np.min([np.median(changes(poses[::n]), axis=0) for n in _DEVICE_COUNTS], axis=0)
    # Over several rows, anything that moves gets further than over one. Noise does not, and
    # devices that take turns come back to where they were, whatever the unit.
    for step, double, lap, least, how in zip(
        steps, doubles, rounds, (_ZIGZAG_M, _ZIGZAG_RAD), ("jumps", "turns"), strict=True
    ):
        is_zigzag = (step > least and double < 1.15 * step) or step > max(least / 20, 5 * lap)
        if is_zigzag and np.median(np.diff(t)) < 0.25:
            raise DataError(
                f"its {track.role} {how} to and fro from row to row, as no body can. If several "
                "devices take turns, add --use device=COLUMN; if these are the wrong columns, "
                f"add --use {track.role}=COLUMNS."
            )
    if has_time and steps[1] > _MAX_RAD_PER_S * np.median(np.diff(t)) > 0:
        raise DataError(
            f"its {track.role} would spin faster than a body can. "
            "Check --time-unit and --angle-unit."
        )


def check_roles(
    layout: Layout, findings: Findings, motions: list[Motion], is_magnetic: bool
) -> None:
    """A role that no name gave needs the motion to bear it out.

    `motions` are the first track's, and those of the others that are unnamed.
    """
    track, (t, poses) = layout.tracks[0], motions[0]
    t, poses = t[strided(t)], poses[strided(t)]
    has_neck = len(track.groups) == 2 and neck_of(t, poses).agreement > AGREEMENT
    nods = has_neck and rotated(poses[:, 3:], np.array([0.0, 0, -1]))[:, 1].std() > _NOD_SINE
    is_declared = layout.is_plain or "rig" in (*findings.options.uses, *findings.options.roles)
    if track.role == "rig" and nods and not is_declared:
        columns = ",".join(layout.header.names[i] for i in track.columns)
        cause = f"what {track.groups[0].name} calls the rig nods about a neck, as a head does"
        findings.ask("use", cause, f"head={columns}", "Say which with --use head=COLUMNS, or rig=")
    unnamed = [own for _, own in motions[track.is_named :]]
    if not unnamed or is_magnetic or findings.is_open("axes", "units"):
        return
    owner = track.groups[0].owner if track.device is None else layout.devices.names[track.device]
    heights = [np.median(own[:, 1]) if len(own) else 0.0 for own in unnamed]
    is_alone = len(unnamed) == 1 and (has_neck or "".join(owner).isdigit())
    if not (is_alone or (heights[1:] and all(a - b > _BELOW_M for a, b in pairwise(heights)))):
        cause = f"nothing shows that {' '.join(owner)} is the head"
        findings.ask(
            "roles",
            cause,
            "head",
            "Give each sensor's role in order with --roles (a dash skips one)",
        )
