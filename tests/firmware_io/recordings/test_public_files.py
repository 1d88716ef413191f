"""Real loggers' files, read with no options."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sealegs import DataError
from sealegs.firmware_io.samples import Contents, Kind
from tests.support.loggers import assert_poses, opened, read, table_text


@pytest.mark.parametrize(
    ("name", "sensors", "rows", "seconds", "axes"),
    [
        ("polhemus_liberty_2sensors.csv", ("head", "torso"), 2576, 7.15, "flock"),
        ("quest_questset.csv", ("head", "left_hand", "right_hand"), 7942, 132.33, "openxr"),
        ("tum_fr1_xyz.txt", ("head",), 3000, 30.09, "ros"),
        ("unity_tuples_hand.csv", ("right_hand",), 5576, 81.45, "unity"),
        ("unity_tuples_head.csv", ("head",), 5576, 81.45, "unity"),
    ],
)
def test_formats(shared, name, sensors, rows, seconds, axes):
    given = {"axes": axes} if axes == "flock" else {}  # a test rig shows no neck
    table, samples = opened(shared / "data/formats" / name, **given)
    t = samples["t"][:: len(sensors)]
    assert table.contents == Contents(sensors)
    assert f"{axes} axes" in table.description
    assert len(samples) == rows * len(sensors)
    assert t[-1] - t[0] == pytest.approx(seconds, abs=0.01)
    assert np.diff(t).min() > 1e-4


def test_the_quest_moves_go_the_way_that_their_authors_say(shared):
    _, samples = opened(shared / "data/formats/quest_questset.csv")
    poses = samples["values"][samples["kind"] == Kind.HEAD][:-400]  # then the headset comes off
    x, y, z = poses[:, :3].T
    turned = Rotation.from_quat(poses[:, 3:])
    gaze, crown = turned.apply([0, 0, -1]), turned.apply([0, 1, 0])
    back, forward, left, right, crouch, tiptoe = z, -z, -x, x, -y, y
    looks = [-gaze[:, 1], gaze[:, 1], -gaze[:, 0], gaze[:, 0], -crown[:, 0], crown[:, 0]]
    peaks = [np.argmax(move) for move in (back, forward, left, right, crouch, tiptoe, *looks)]
    assert peaks == sorted(peaks)


def test_navigation_gives_a_rig_and_a_head_that_does_not_turn_with_it(shared):
    table, samples = opened(next((shared / "data/navigation").glob("105-*")))
    assert table.contents == Contents(("head",), has_position=False, has_app_data=True)
    facing = {
        kind: Rotation.from_quat(samples["values"][samples["kind"] == kind, 3:]).apply([0, 0, -1])
        for kind in (Kind.HEAD, Kind.RIG)
    }
    assert -facing[Kind.HEAD][:, 2].mean() > 0.9  # the person sat facing one way
    assert abs(facing[Kind.RIG][:, 2].mean()) < 0.4


@pytest.mark.parametrize(
    ("order", "signs", "scale"),
    [
        ((0, 1, 2, 3, 4, 5, 6), (1, 1, 1, 1, 1, 1, 1), 1),
        ((0, 1, 2, 6, 3, 4, 5), (1, 1, -1, 1, -1, -1, 1), 1),
        ((0, 1, 2, 3, 4, 5, 6), (1, 1, -1, -1, -1, 1, 1), 1000),
        ((2, 0, 1, 5, 3, 4, 6), (-1, 1, 1, 1, -1, -1, 1), 100),
        ((2, 0, 1, 6, 5, 3, 4), (-1, -1, 1, 1, -1, -1, 1), 1),
    ],
    ids=["openxr", "unity-wxyz", "unity-mm", "unreal", "ros-wxyz"],
)
def test_a_real_heads_motion_gives_away_axes_order_and_unit(shared, tmp_path, order, signs, scale):
    """Where z is up it cannot show the handedness."""
    given = {"axes": "unreal" if scale == 100 else "ros"} if order[0] == 2 else {}
    _, real = opened(shared / "data/formats/unity_tuples_head.csv")
    logged = real["values"][:, order] * signs * np.repeat([scale, 1], (3, 4))
    _, samples = read(
        tmp_path, table_text("time,x,y,z,q0,q1,q2,q3", [real["t"], *logged.T]), **given
    )
    assert_poses(samples, real["values"], t=real["t"] - real["t"][0])


def test_z_down_is_asked_about(shared, tmp_path):
    _, real = opened(shared / "data/formats/unity_tuples_head.csv")
    x, y, z, qx, qy, qz, qw = real["values"].T
    inches = np.array([-z, x, 1.5 - y]) / 0.0254
    text = table_text("time,x,y,z,qx,qy,qz,qw", [real["t"], *inches, -qz, qx, -qy, qw])
    lowered = real["values"] - (0, 1.5, 0, 0, 0, 0, 0)
    with pytest.raises(DataError, match="--axes"):
        read(tmp_path, text)
    assert_poses(read(tmp_path, text, axes="flock")[1], lowered, t=real["t"] - real["t"][0])


def test_a_real_heads_neck_gives_away_radians(shared, tmp_path):
    _, real = opened(shared / "data/formats/unity_tuples_head.csv")
    angles = np.unwrap(Rotation.from_quat(real["values"][:, 3:]).as_euler("YXZ"), axis=0)
    columns = [real["t"], *real["values"][:, :3].T, *angles.T]
    _, samples = read(tmp_path, table_text("time,x,y,z,yaw,pitch,roll", columns))
    assert_poses(samples, real["values"], t=real["t"] - real["t"][0])
