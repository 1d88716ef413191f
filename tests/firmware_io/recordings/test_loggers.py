"""The same motion must come out of every logger's file, with no options."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sealegs.base.errors import DataError
from sealegs.firmware_io.recordings.logs.headerless import NotARecording
from sealegs.firmware_io.samples import Contents, Kind
from tests.support import loggers as log
from tests.support.loggers import (
    POSES,
    T,
    assert_poses,
    interleaved,
    read,
    table_text,
)

NOISE = list(np.random.default_rng(1).normal(size=(7, len(T))))
FRAMES = list(range(len(T)))
EPOCH_NS = [1_700_000_000_123_456_789 + round(t * 1e9) for t in T]
RADIANS = [np.radians(angle) for angle in (-log.PITCH, -log.YAW, log.ROLL)]
UNITY_TUPLES = [T, *log.UNITY_POSITION, *log.UNITY_EULER]
UNITY_ROW = "{:.4f};({:.4f}, {:.4f}, {:.4f});({:.3f}, {:.3f}, {:.3f})"
OPENTRACK = [-100 * log.X, 100 * log.Y, 100 * log.Z, -log.YAW, log.PITCH, log.ROLL]


def named(prefix, parts="xyz"):
    return ",".join(prefix + part for part in parts)


LOGS = {
    "plain": table_text(f"t,{named('head_')},{named('head_q', 'xyzw')}", [T, *log.OPENXR]),
    "unity-camel-case": table_text(
        f"Timestamp,{named('HeadPos', 'XYZ')},{named('HeadRot', 'XYZ')}", UNITY_TUPLES
    ),
    "upper-case-run-together": table_text(
        f"TIMESTAMP,{named('HMDPOS', 'XYZ')},{named('HMDROT', 'XYZW')}", [T * 1000, *log.UNITY]
    ),
    "among-things-that-are-not-the-head": table_text(
        f"time,{named('head_vel_')},{named('gaze_origin_')},{named('enemyHeadPos', 'XYZ')},"
        f"{named('LeftEyePos', 'XYZ')},{named('Cube.position.')},{named('a')},"
        f"{named('centerEye.position.')},{named('centerEye.rotation.', 'xyzw')}",
        [T, *NOISE[:3] * 6, *log.UNITY],
    ),
    "odd-capitals-and-asides": table_text(
        "ReactionTime,Time,HMDposition X in world,HMDposition Y in world,HMDposition Z in world,"
        "HMD rot X (pitch),HMD rot Y (yaw),HMD rot Z (roll)",
        [T / 2, *UNITY_TUPLES],
    ),
    "steamvr-title-over-unity-poses": table_text(
        "SteamVR session\ntime,x,y,z,qx,qy,qz,qw", [T, *log.UNITY]
    ),
    "python-tuples-that-look-like-unity": table_text(
        "time;position;orientation",
        [T, *log.OPENXR[:3], log.QW, *log.OPENXR[3:6]],
        "{};({:f}, {:f}, {:f});({:f}, {:f}, {:f}, {:f})",
    ),
    "tuples-torn-apart-by-a-spreadsheet": table_text(
        '"Time","HmdPos","HmdRot"', UNITY_TUPLES, '"{}","({}"," {}"," {})","({}"," {}"," {})"'
    ),
    "uxf": table_text(f"time,{named('pos_')},{named('rot_')}", UNITY_TUPLES),
    "openxr-scalar-first": table_text(
        f"time_us,{named('hmd_q', 'wxyz')},{named('hmd_p')}",
        [T * 1e6, log.QW, *log.OPENXR[3:6], *log.OPENXR[:3]],
    ),
    "units-in-brackets": table_text(
        "Time [ms],Head X [mm],Head Y [mm],Head Z [mm],"
        "Head Rot X (rad),Head Rot Y (rad),Head Rot Z (rad)",
        [T * 1000, *np.multiply(log.UNITY_POSITION, 1000), *RADIANS],
    ),
    "units-in-a-second-row": table_text(
        "Time,X,Y,Z,Pitch,Yaw,Roll\nms,cm,cm,cm,rad,rad,rad",
        [T * 1000, *np.multiply(log.UNITY_POSITION, 100), *RADIANS],
    ),
    "names-over-two-rows": table_text(
        "Time,Head position,,,Head rotation,,,\n,X,Y,Z,X,Y,Z,W", [T, *log.UNITY]
    ),
    "unmarked-centimetres": table_text(
        "time,x,y,z,rx,ry,rz", [T, *np.multiply(log.UNITY_POSITION, 100), *np.degrees(RADIANS)]
    ),
    "tuples": table_text("Time;Camera position;Camera rotation", UNITY_TUPLES, UNITY_ROW),
    "tuples-with-decimal-commas": table_text("Time;HmdPos;HmdRot", UNITY_TUPLES, UNITY_ROW).replace(
        ".", ","
    ),
    "quoted-tuples-with-decimal-commas": table_text(
        "Time,HmdPos,HmdRot", UNITY_TUPLES, '"' + UNITY_ROW.replace(";", '","') + '"'
    ).replace(".", ","),
    "tuples-under-a-flat-header": table_text("t;x;y;z;rx;ry;rz", UNITY_TUPLES, UNITY_ROW),
    "header-lists-the-parts": table_text(
        "Time,Position (x,y,z),Rotation (w,x,y,z)",
        [T, *log.OPENXR[:3], log.QW, *log.OPENXR[3:6]],
    ),
    "python-lists-scalar-first": table_text(
        "time,position,orientation",
        [T, *log.OPENXR[:3], log.QW, *log.OPENXR[3:6]],
        '{},"[{}, {}, {}]","[{}, {}, {}, {}]"',
    ),
    "numbered-parts": table_text(
        f"time,{named('head_pos_', '012')},{named('head_quat_', '0123')}", [T, *log.UNITY]
    ),
    "vizard": table_text(
        "time\tview position\tview euler",
        [T, *log.UNITY_POSITION, -log.YAW, -log.PITCH, log.ROLL],
        "{}\t[{}, {}, {}]\t[{}, {}, {}]",
    ),
    "unreal-cells": table_text(
        "GameTime,HMD Location,HMD Rotation",
        [T, *log.UNREAL_POSITION, *log.UNREAL_ROTATOR],
        "{},X={:.3f} Y={:.3f} Z={:.3f},P={:f} Y={:f} R={:f}",
    ),
    "unreal-columns": table_text(
        f"Time,{named('Loc', 'XYZ')},Pitch,Yaw,Roll", [T, *log.UNREAL_POSITION, *log.UNREAL_ROTATOR]
    ),
    "unreal-quaternion": table_text(
        f"Time,{named('Loc', 'XYZ')},{named('Quat', 'XYZW')}",
        [T, *log.UNREAL_POSITION, *log.UNREAL_QUATERNION],
    ),
    "rostopic": table_text(
        "%time,field.header.seq,field.header.stamp,field.header.frame_id,"
        f"{named('field.pose.position.')},{named('field.pose.orientation.', 'xyzw')}",
        [EPOCH_NS, FRAMES, EPOCH_NS, ["map"] * len(T), *log.ROS],
    ),
    "ros2": table_text(
        f"sec,nanosec,{named('position.')},{named('orientation.', 'xyzw')}",
        [[t // 10**9 for t in EPOCH_NS], [t % 10**9 for t in EPOCH_NS], *log.ROS],
    ),
    "tum-without-a-header": table_text("", [T + 1.3e9, *log.ROS], " ".join(["{}"] * 8)),
    "boxrr": table_text(
        f"delta_time_ms,{named('head_pos_')},{named('head_rot_', 'xyzw')}", [T * 1000, *log.UNITY]
    ),
    "opentrack": table_text(
        ",".join(
            ["dt"]
            + [
                stage + part
                for stage in ("raw", "corrected", "filtered", "mapped")
                for part in ("TX", "TY", "TZ", "Yaw", "Pitch", "Roll")
            ]
        ),
        [np.full(len(T), 1 / 60), *OPENTRACK, *[T, *NOISE[:5]] * 3],
    ),
    "frame-numbers-and-a-rate-in-the-title": table_text(
        "Sampling rate: 60 Hz\n\nFrame,x,y,z,qx,qy,qz,qw", [FRAMES, *log.OPENXR]
    ),
    "polhemus": table_text(
        "Time (s)  X (in)  Y (in)  Z (in)  Az  El  Roll",
        [T, *log.as_flock(POSES, log.ANGLES)],
        "{:9.4f}" * 7,
    ),
}


@pytest.mark.parametrize("logger", LOGS)
def test_every_logger_gives_the_same_head(tmp_path, logger):
    table, samples = read(tmp_path, LOGS[logger])
    assert table.contents == Contents(("head",))
    assert len(samples) == len(T)
    assert_poses(samples)


BODY = [log.simulated_head(seed) for seed in (0, 1, 2)]
RECEIVERS = [
    log.as_flock(poses - np.array([0, 0.4 * i, 0, 0, 0, 0, 0]), angles)
    for i, (_, poses, angles) in enumerate(BODY)
]
WIDE = [column for receiver in RECEIVERS for column in receiver]
NUMBERED = [[[i + 1] * len(T), *receiver] for i, receiver in enumerate(RECEIVERS)]
PAPER = {
    "wide": ("", WIDE),
    "wide-with-index": ("", [FRAMES, *WIDE]),
    "wide-with-time": ("", [T, *WIDE]),
    "wide-with-receivers": ("", [column for receiver in NUMBERED for column in receiver]),
    "wide-numbered-names": (" ".join(f"{p}{i}" for i in "123" for p in "XYZAER"), WIDE),
    "wide-repeated-names": (" ".join("XYZAER" * 3), WIDE),
    "long": ("", interleaved(*RECEIVERS)),
    "long-named": ("X Y Z A E R", interleaved(*RECEIVERS)),
    "long-with-receiver": ("", interleaved(*NUMBERED)),
    "long-with-frame": ("", interleaved(*([FRAMES, *receiver] for receiver in RECEIVERS))),
    "long-with-row-number": ("", [list(range(3 * len(T))), *interleaved(*RECEIVERS)]),
    "long-with-both": ("", interleaved(*([FRAMES, *receiver] for receiver in NUMBERED))),
    "long-named-with-receiver": ("Receiver X Y Z A E R", interleaved(*NUMBERED)),
}


@pytest.mark.parametrize("separator", [" ", "\t", ","])
@pytest.mark.parametrize("layout", PAPER)
def test_the_papers_layout(tmp_path, layout, separator):
    header, columns = PAPER[layout]
    row = separator.join(["{}"] * len(columns))
    table, samples = read(tmp_path, table_text(header.replace(" ", separator), columns, row))
    assert table.contents == Contents(("head", "torso", "pelvis"))
    for i, (_, poses, _) in enumerate(BODY):
        assert_poses(samples, poses - np.array([0, 0.4 * i, 0, 0, 0, 0, 0]), Kind(i))


def test_roles_reorder_and_skip_numbered_sensors(tmp_path):
    table, samples = read(tmp_path, table_text("", WIDE), roles=("torso", "-", "head"))
    assert table.contents.sensors == ("head", "torso")
    assert_poses(samples, POSES, Kind.TORSO)


def test_a_row_for_each_device(tmp_path):
    hand = BODY[1][1]
    rows = interleaved(
        [T, ["Controller (left)"] * len(T), *hand.T],
        [T, ["HMD"] * len(T), *log.OPENXR],
        [T, ["Base station 1"] * len(T), *NOISE],
    )
    table, samples = read(tmp_path, table_text("time,device,x,y,z,qx,qy,qz,qw", rows))
    assert table.contents.sensors == ("head", "left_hand")
    assert len(samples) == 2 * len(T)
    assert_poses(samples)
    assert_poses(samples, hand, Kind.LEFT_HAND)


def riding():
    """A rig that stands still at first, and the head's pose in its world."""
    ride_s = np.maximum(T - 8, 0)
    turn = Rotation.from_euler("y", 40 * ride_s[:, None], degrees=True)
    travel = np.column_stack([2 * ride_s, 0 * T, np.sin(ride_s)])
    head = [turn.apply(POSES[:, :3]) + travel, (turn * Rotation.from_quat(POSES[:, 3:])).as_quat()]
    return np.hstack([travel, turn.as_quat()]), np.hstack(head)


@pytest.mark.parametrize("is_world", [(True, True), (False, False), (True, False)])
def test_a_head_beside_a_rig_comes_out_in_tracking_space(tmp_path, is_world):
    rig, world = riding()
    head = np.where(np.repeat(is_world, (3, 4)), world, POSES)
    header = ",".join(
        f"{named(who + 'Pos', 'XYZ')},{named(who + 'Rot', 'XYZW')}" for who in ("XROrigin", "Head")
    )
    mirror = (1, 1, -1, -1, -1, 1, 1)
    text = table_text("Time," + header, [T, *(rig * mirror).T, *(head * mirror).T])
    table, samples = read(tmp_path, text)
    assert_poses(samples)
    assert_poses(samples, rig, Kind.RIG)
    assert ("taken out" in table.description) == any(is_world)


STILL = [np.full(len(T), value) for value in (0.1, 1.6, 0.2, 0.0, 0.0, 0.0, 1.0)]
SWAY = np.sin(T)
QUESTIONS = {
    "--axes": (table_text("time,x,y,z,qx,qy,qz,qw", [T, *STILL]), {"axes": "unity"}),
    "--rate": (table_text("x,y,z,qx,qy,qz,qw", log.OPENXR), {"rate_hz": 60}),
    "--time-unit": (
        table_text("# OpenXR\ntime,x,y,z,qx,qy,qz,qw", [FRAMES, *log.OPENXR]),
        {"time_unit": "ms"},
    ),
    "--angle-unit": (
        table_text("# Unity\ntime,yaw,pitch,roll", [T, SWAY, SWAY, SWAY]),
        {"angle_unit": "deg"},
    ),
    "--quaternion": (
        table_text("# ROS\ntime,q0,q1,q2,q3", [T, *STILL[3:]]),
        {"quaternion": "wxyz"},
    ),
    "--units": (
        table_text("# Unity\ntime,x,y,z,qx,qy,qz,qw", [T, 40 * SWAY, SWAY, SWAY, *STILL[3:]]),
        {"units": "mm"},
    ),
    "--roles": (
        table_text(
            f"time,{named('red_')},{named('red_q', 'xyzw')},{named('blue_')}",
            [T, *log.OPENXR, *NOISE[:3]],
        ),
        {"roles": ("head",)},
    ),
    "--columns": (table_text("", UNITY_TUPLES), {"columns": "t,x,y,z,rx,ry,rz"}),
}


@pytest.mark.parametrize("option", QUESTIONS)
def test_what_cannot_be_known_is_asked_and_the_answer_settles_it(tmp_path, option):
    text, answer = QUESTIONS[option]
    with pytest.raises(DataError, match=option) as raised:
        read(tmp_path, text)
    assert str(raised.value).count("--") == 1
    assert len(read(tmp_path, text, **answer)[1]) == len(T)


def test_a_missing_part_is_never_taken_as_zero(tmp_path):
    text = table_text("t,head_x,head_z," + named("head_q", "xyzw"), [T, log.X, *log.OPENXR[2:]])
    assert not read(tmp_path, text)[0].contents.has_position
    with pytest.raises(DataError, match="lacks a part"):
        read(tmp_path, text.replace("head_qw", "other"))


def test_handedness_is_not_asked_where_it_makes_no_difference(tmp_path):
    text = table_text("time,player_x,player_z,player_yaw", [T, T, 0 * T, 20 * T])
    table, samples = read(tmp_path, text)
    assert table.contents == Contents(has_app_data=True)
    assert "assumed" in table.description
    assert np.linalg.norm(samples["values"][-1, :3]) == pytest.approx(T[-1])


@pytest.mark.parametrize(
    "text",
    [
        "participant,sick,mssq\nP1,1,12\nP2,0,30\nP3,0,4\n",
        "action,outcome\n" + "1,0\n" * 30,
        "Some notes about the study.\nAnd more.\n",
        table_text(f"time,{named('gaze_')}", [T, *NOISE[:3]]),
        table_text(f"time,{named('ControllerPos')}", [T, *NOISE[:3]]),
        table_text(",".join(f"item{i}" for i in range(18)), WIDE),
    ],
    ids=["labels", "choices", "notes", "gaze", "controller", "18-items"],
)
def test_other_tables_are_not_recordings(tmp_path, text):
    with pytest.raises(NotARecording):
        read(tmp_path, text)
