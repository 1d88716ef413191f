"""The same motion must come out of every logger's file, with --axes at most."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sealegs.base.errors import DataError, NotARecording, OpenQuestions
from sealegs.firmware_io.delimited import lines
from sealegs.firmware_io.recordings.logs import timed_rows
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
TURNS, MATRICES = Rotation.from_quat(POSES[:, 3:]), np.tile(np.eye(4), (len(T), 1, 1))
MATRICES[:, :3, :3], MATRICES[:, :3, 3] = TURNS.as_matrix(), POSES[:, :3]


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
    "steps-before-the-pose": table_text(
        f"uptime,{named('dPosHead', 'XYZ')},{named('cPosHead', 'XYZ')},{named('cRotHead', 'XYZ')}",
        [T, *NOISE[:3], *UNITY_TUPLES[1:]],
    ),
    "a-sensor's-readings-beside-the-pose": table_text(
        f"x,y,z,r,p,yw,{named('HMD_aa_')},time",
        [*log.UNREAL_POSITION, -log.ROLL, log.PITCH, -log.YAW, *NOISE[:3], T],
    ),
    "a-row-for-each-eye": table_text(
        "ViewIndex,x,y,z,qx,qy,qz,qw,timestep",
        interleaved(
            [[0] * len(T), *log.OPENXR, T * 1e3],
            [[1] * len(T), log.X + 0.06, *log.OPENXR[1:], T * 1e3 + 6],
        ),
    ),
    "matrix-3x4": table_text(
        "time," + ",".join(f"M{i}{j}" for i in range(3) for j in range(4)),
        [T, *MATRICES[:, :3].reshape(-1, 12).T],
    ),
    "matrix-4x4-by-columns": table_text(
        "time," + ",".join(f"hmd_matrix[{i}]" for i in range(16)),
        [T, *MATRICES.transpose(0, 2, 1).reshape(-1, 16).T],
    ),
    "matrix-in-a-cell": table_text(
        "time;head pose", [T, *MATRICES.reshape(-1, 16).T], "{};[" + ", ".join(["{}"] * 16) + "]"
    ),
    "matrix-3x3-by-columns": table_text(
        "time,x,y,z," + ",".join(f"r{i}" for i in range(9)),
        [T, *log.OPENXR[:3], *MATRICES[:, :3, :3].transpose(0, 2, 1).reshape(-1, 9).T],
    ),
    "three.js-angles": table_text(
        f"time,{named('position.')},{named('rotation.')}",
        [T, *log.OPENXR[:3], *TURNS.as_euler("XYZ", degrees=True).T],
    ),
    "glasses-with-x-down": table_text(
        "tracking_timestamp_us,"
        + ",".join(f"{p}_world_device" for p in ("tx", "ty", "tz", "qx", "qy", "qz", "qw")),
        [
            T * 1e6,
            *log.ROS[:3],
            *(
                Rotation.from_quat(np.transpose(log.ROS[3:]))
                * Rotation.from_euler("y", 90, degrees=True)
            )
            .as_quat()
            .T,
        ],
    ),
    "polhemus": table_text(
        "Time (s)  X (in)  Y (in)  Z (in)  Az  El  Roll",
        [T, *log.as_flock(POSES, log.ANGLES)],
        "{:9.4f}" * 7,
    ),
}


Z_UP = dict.fromkeys(
    ("unreal-columns", "unreal-quaternion", "a-sensor's-readings-beside-the-pose"), "unreal"
)
Z_UP |= dict.fromkeys(("ros2", "tum-without-a-header"), "ros")


@pytest.mark.parametrize("logger", LOGS)
def test_every_logger_gives_the_same_head(tmp_path, logger):
    if axes := Z_UP.get(logger):  # the motion is the same in a mirror
        with pytest.raises(OpenQuestions) as raised:
            read(tmp_path, LOGS[logger])
        assert raised.value.words == ("--axes", axes)
    table, samples = read(tmp_path, LOGS[logger], axes=axes)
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
        table_text("time,x,y,z,qx,qy,qz,qw", [np.multiply(FRAMES, 166_667), *log.OPENXR]),
        {"time_unit": "ticks"},
    ),
    "--angle-unit": (
        table_text("time,yaw,pitch,roll", [T, SWAY, SWAY, SWAY]),
        {"axes": "unreal", "angle_unit": "deg"},
    ),
    "--quaternion": (
        table_text("time,q0,q1,q2,q3", [T, *STILL[3:]]),
        {"axes": "ros", "quaternion": "wxyz"},
    ),
    "--units": (
        table_text(
            "time,x,y,z,qx,qy,qz,qw", [T, *(100 * (POSES[:, :3] - (0, 1.5, 0))).T, *log.OPENXR[3:]]
        ),
        {"units": "cm"},
    ),
    "--roles": (
        table_text(
            f"time,{named('red_')},{named('red_q', 'xyzw')},{named('blue_')}",
            [T, *log.OPENXR, *NOISE[:3]],
        ),
        {"roles": ("head",)},
    ),
    "--facing": (
        table_text(
            "time,x,y,z,qx,qy,qz,qw",
            [T, *log.OPENXR[:3], *(TURNS * Rotation.from_euler("z", 90, degrees=True)).as_quat().T],
        ),
        {"axes": "openxr", "facing": "-z,x"},
    ),
    "--use": (
        table_text(
            f"time,{named('old_head_pos_')},{named('new_head_pos_')},{named('head_q', 'xyzw')}",
            [T, *NOISE[:3], *log.OPENXR],
        ),
        {"use": ["head.position=new_head*"]},
    ),
    "--report-zeros": (
        table_text("t,speed,fms", [T, T, 9 * (T % 5 == 4)]),
        {"report_zeros": "blank"},
    ),
    "--columns": (table_text("", UNITY_TUPLES), {"columns": "t,x,y,z,rx,ry,rz"}),
}


@pytest.mark.parametrize("option", QUESTIONS)
def test_what_cannot_be_known_is_asked_and_the_answer_settles_it(tmp_path, option):
    text, answer = QUESTIONS[option]
    own = option[2:].replace("-", "_")
    with pytest.raises(DataError, match=option):
        read(tmp_path, text, **{name: v for name, v in answer.items() if not name.startswith(own)})
    _, samples = read(tmp_path, text, **answer)
    assert len(samples) == len(T) + 4 * (option == "--report-zeros")
    if option in ("--facing", "--use", "--time-unit", "--rate", "--roles", "--columns"):
        assert_poses(samples)


def test_everything_that_is_open_is_asked_at_once(tmp_path):
    with pytest.raises(OpenQuestions, match="3 things are open") as raised:
        read(
            tmp_path, table_text("x,y,z,yaw,pitch,roll", [*STILL[:3], SWAY / 9, SWAY / 9, SWAY / 9])
        )
    assert raised.value.words[::2] == ("--rate", "--axes", "--angle-unit")


@pytest.mark.parametrize("name", ["log.csv", "unity_scene.csv", "flock of birds.txt"])
@pytest.mark.parametrize("title", ["", "Unity 2022, 90 Hz\n"])
def test_neither_a_name_nor_a_title_settles_anything(tmp_path, name, title):
    with pytest.raises(OpenQuestions) as raised:
        read(tmp_path, title + table_text("x,y,z,qx,qy,qz,qw", STILL), name)
    assert raised.value.words[::2] == ("--rate", "--axes")


IMPOSSIBLE = {
    "neck 1\\d m long": (
        [*log.UNREAL_POSITION, *log.UNREAL_QUATERNION],
        {"axes": "unreal", "units": "m"},
    ),
    "on its side": (log.ROS, {"axes": "unity"}),
    "to and fro": (
        [log.X + 0.4 * (np.arange(len(T)) % 2), *log.OPENXR[1:]],
        {"axes": "openxr", "units": "m"},
    ),
    "spin faster": (log.OPENXR, {"time_unit": "ms", "axes": "openxr"}),
}


@pytest.mark.parametrize("reason", IMPOSSIBLE)
def test_what_no_body_can_do_is_refused_with_the_reason_even_if_declared(tmp_path, reason):
    columns, options = IMPOSSIBLE[reason]
    with pytest.raises(DataError, match=reason):
        read(tmp_path, table_text("time,x,y,z,qx,qy,qz,qw", [T, *columns]), **options)


def test_columns_with_any_names_can_be_pointed_at(tmp_path):
    text = table_text("a,b,c,d,e,f,g,h,who", [*log.OPENXR, T, ["Ann"] * len(T)])
    table, samples = read(tmp_path, text, use=["head=a,b,c,d,e,f,g", "time=8", "participant=who"])
    assert_poses(samples)
    assert table.participants == {0: "Ann"}


def test_a_player_who_nods_about_a_neck_is_not_taken_for_a_rig(tmp_path):
    text = table_text(f"time,{named('PlayerPos', 'XYZ')},{named('PlayerRot', 'XYZ')}", UNITY_TUPLES)
    with pytest.raises(OpenQuestions, match="nods") as raised:
        read(tmp_path, text)
    table, samples = read(tmp_path, text, use=raised.value.words[1:])
    assert table.contents == Contents(("head",))
    assert_poses(samples)


def test_a_device_that_first_appears_late_is_read(tmp_path):
    rows = [(t, "head", *pose) for t, pose in zip(T, POSES, strict=True)]
    rows += [(t, "rig", 0, 0, 15 - t, 0, 0, 0, 1) for t in T[T >= 15]]
    table, samples = read(
        tmp_path, table_text("time,device,x,y,z,qx,qy,qz,qw", list(zip(*sorted(rows), strict=True)))
    )
    assert table.contents.has_app_data and (samples["kind"] == Kind.RIG).sum() == 300
    assert_poses(samples)


@pytest.mark.parametrize("change", [lambda line: [], lambda line: [line, line]])
def test_receivers_that_change_places_are_refused_at_that_line(tmp_path, change):
    rows = table_text("", PAPER["long"][1]).splitlines()
    with pytest.raises(DataError, match=r"at line 150[12],"):
        read(tmp_path, "\n".join([*rows[:1500], *change(rows[1500]), *rows[1501:]]))


@pytest.mark.parametrize(("speed", "from_s"), [(0.6, 0), (3, 0), (80, 0), (3, 12)])
def test_the_travel_of_a_head_in_world_space_is_virtual_motion(
    tmp_path, monkeypatch, speed, from_s
):
    monkeypatch.setattr(lines, "CHUNK_CHARS", 8000)  # so that a late start is past the first rows
    monkeypatch.setattr(timed_rows, "_FIRST_CHUNKS", 6)
    world = POSES - np.outer(np.maximum(T - from_s, 0), (0, 0, speed, 0, 0, 0, 0))
    _, samples = read(tmp_path, table_text("time,x,y,z,qx,qy,qz,qw", [T, *world.T]), axes="openxr")
    rig, head = (
        samples["values"][samples["kind"] == kind][-61:, :3] for kind in (Kind.RIG, Kind.HEAD)
    )
    np.testing.assert_allclose(rig + head, world[-61:, :3], atol=1e-6)
    assert np.linalg.norm(rig[-1] - rig[0]) == pytest.approx(speed, abs=0.15)
    assert abs(head - (0, 1.6, 0)).max() < 0.2


def test_teleports_and_a_walk_round_the_room_are_no_travel(tmp_path):
    room = (
        POSES
        + np.outer(np.sin(T / 2), (2, 0, 0, 0, 0, 0, 0))
        + np.outer(T // 4, (0, 0, 9, 0, 0, 0, 0))
    )
    assert_poses(
        read(tmp_path, table_text("time,x,y,z,qx,qy,qz,qw", [T, *room.T]), axes="openxr")[1], room
    )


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
        "time\tLOrigin\tROrigin\n" + "1\t0,0,0\t0,0,0\n" * 30,
        table_text(f"time,{named('ControllerPos')}", [T, *NOISE[:3]]),
        table_text(",".join(f"item{i}" for i in range(18)), WIDE),
    ],
    ids=["labels", "choices", "notes", "gaze", "eye-origins", "controller", "18-items"],
)
def test_other_tables_are_not_recordings(tmp_path, text):
    with pytest.raises(NotARecording):
        read(tmp_path, text)


def test_a_looping_frame_number_starts_no_new_wearer(tmp_path):
    text = table_text("frame,x,y,z,qx,qy,qz,qw", [[i % 50 for i in FRAMES], *log.OPENXR])
    _, samples = read(tmp_path, text, rate_hz=60)
    assert len(samples) == len(T)
    assert_poses(samples)


@pytest.mark.parametrize(
    ("names", "columns"),
    [
        (named("view_dir", "XYZ"), [-log.YAW, -log.PITCH, log.ROLL]),
        (named("SmoothedQuat", "XYZW"), log.UNITY_QUATERNION),
    ],
)
def test_a_rotation_under_another_name_is_never_dropped(tmp_path, names, columns):
    header = f"time,{named('view_pos', 'XYZ')},{names}"
    text = table_text(header, [T, *log.UNITY_POSITION, *columns])
    with pytest.raises(OpenQuestions, match="no rotation, unless") as raised:
        read(tmp_path, text, axes="unity")
    table, samples = read(tmp_path, text, axes="unity", use=raised.value.words[1:])
    assert_poses(samples)
    assert "not used" not in table.description
    assert_poses(read(tmp_path, text, axes="unity", use=[f"head=view_pos*,{names}"])[1])
    assert "no rotation" in read(tmp_path, text, axes="unity", use=["head.rotation=-"])[0].holds


def test_rotations_alone_are_never_mirrored_where_that_matters(tmp_path):
    turned = POSES * (0, 0, 0, 1, 1, 1, 1)
    header = f"time,{named('HeadQ', 'XYZW')}"
    table, _ = read(tmp_path, table_text(header, [T, *log.UNITY_QUATERNION]))
    with pytest.raises(OpenQuestions, match="--axes"):
        table.require_handedness()
    header += "," + named("HeadEul", "XYZ")
    both = table_text(header, [T, *log.UNITY_QUATERNION, *log.UNITY_EULER])
    table, samples = read(tmp_path, both)
    table.require_handedness()
    assert_poses(samples, turned)


def test_a_rotation_vector_is_told_from_angles_given_enough_rows(tmp_path):
    turn = Rotation.from_euler("y", 120, degrees=True)
    poses = np.hstack([turn.apply(POSES[:, :3]), (turn * TURNS).as_quat()])
    header = "time,x,y,z,rx (rad),ry (rad),rz (rad)"
    text = table_text(header, [T, *poses[:, :3].T, *(turn * TURNS).as_rotvec().T])
    assert_poses(read(tmp_path, text, axes="openxr")[1], poses)
    with pytest.raises(OpenQuestions, match="--rotation-order"):
        read(tmp_path, "\n".join(text.split("\n")[:7]), axes="openxr")


def test_devices_that_take_turns_unnamed_are_refused_in_any_unit(tmp_path):
    rows = interleaved(*([T, log.X + 0.2 * i, *log.OPENXR[1:]] for i in range(3)))
    with pytest.raises(DataError, match="to and fro"):
        read(tmp_path, table_text("time,x,y,z,qx,qy,qz,qw", rows), axes="openxr", units="cm")


def test_a_matrix_in_one_cell_is_the_only_pose(tmp_path):
    cells = [" ".join(f"{value:.7f}" for value in matrix[:3].ravel()) for matrix in MATRICES]
    assert_poses(read(tmp_path, table_text("time,deviceToAbsoluteTracking", [T, cells]))[1])
