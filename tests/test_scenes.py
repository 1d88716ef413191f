"""What a wearer can expect in ordinary games, through a table and through the C library."""

import platform
from dataclasses import dataclass

import numpy as np
import pytest

from sealegs.edge.model.file import load_model
from sealegs.edge.settings import Settings
from sealegs.firmware_io.recordings.plain_table import write_plain
from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.samples import Contents, Kind, make_samples
from sealegs.model_export.native.build import Build
from tests.model_export.native.conftest import require
from tests.support.scenes import (
    coaster,
    eased_steps,
    frames,
    game,
    smooth_walk,
    snapping_walk,
    spells,
    summed,
    told,
)
from tests.support.streams import events_of, poses_of
from tools.figures.native import compile_replay, run_replay

pytestmark = pytest.mark.slow


@dataclass
class Played:
    events: list

    def of(self, kind, field):
        return np.array([event[field] for event in self.events if event["type"] == kind], float)

    def at(self, t, field="risk"):
        return np.interp(t, self.of("estimate", "t"), self.of("estimate", field))

    @property
    def dose(self):
        return self.of("estimate", "dose")[-30:].mean()


@pytest.fixture(scope="module", params=["table", "library"])
def play(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    if request.param == "library":
        if platform.machine() != "x86_64":
            pytest.skip("runs the x86-64 library")
        require("ld.lld", "cc")
        Build(load_model(), Settings()).write("linux-x86_64", folder)
        program = compile_replay(folder, "linux-x86_64")

    def run(samples):
        write_plain(
            table := folder / "scene.csv", [samples], Contents(("head",), has_app_data=True)
        )
        if request.param == "library":
            return Played(run_replay(program, table)[0])
        return Played([event._asdict() for event in events_of(open_recording(table).samples())])

    return run


@pytest.mark.parametrize("scene", [game, smooth_walk])
def test_a_sick_report_raises_a_caution_at_once_until_a_lower_one(play, scene):
    played = play(told(scene(frames(3)), mssq=0, reports={5: 0, 20: 8, 150: 0}))
    t, level = played.of("alert", "t"), played.of("alert", "level")
    assert [t[0], t[level == 0][0]] == pytest.approx([20.1, 150.1]) and level[0] == 1


def test_a_sick_report_holds_its_caution_for_five_minutes(play):
    played = play(told(game(frames(6)), reports={10: 8}))
    assert played.of("alert", "t") == pytest.approx([10.1, 310.1], abs=0.2)


def test_a_very_sick_report_at_rest_is_believed(play):
    played = play(told(game(frames(3)), reports={10: 17}))
    assert played.of("alert", "level")[0] == 2 and played.at(100) > 0.7


@pytest.mark.parametrize("hop_m", [0, 3])
def test_seated_and_teleport_only_play_stay_low_for_an_hour(play, hop_m):
    t = frames(60)
    hops = game(t, yaw=15 * hop_m * (t // 3.1), offset=(hop_m * (t // 2.3 % 7), 0, 0), head_x=0.5)
    assert play(told(hops, mssq=54)).of("estimate", "risk").max() < 0.1


def test_steady_speed_provokes_up_to_ten_metres_a_second(play):
    still, slow, fast, faster = (play(game(frames(5), speed)).at(300) for speed in (0, 3, 10, 30))
    assert still < slow - 0.05 and slow < fast - 0.05 and faster == pytest.approx(fast, abs=0.01)


def test_motion_alone_raises_no_alert_in_its_first_half_minute(play):
    t = frames(3)
    late = game(t, 20 * (t > 100), summed(t, 120.0 * (t > 100)))
    assert 30 <= play(told(coaster(t), mssq=54)).of("alert", "t")[0] < 60
    assert 130 <= play(told(late, mssq=54)).of("alert", "t")[0] < 160


@pytest.mark.parametrize(("scene", "mssq"), [(smooth_walk, None), (smooth_walk, 30), (coaster, 8)])
def test_risk_builds_over_minutes_and_recovers_over_minutes(play, scene, mssq):
    played = play(told(scene(frames(26), until_s=1200), mssq))
    assert played.at(60) + 0.1 < played.at(300) < played.at(1200) - 0.08
    assert played.at(1200) / 2 < played.at(1500) < played.at(1200)


@pytest.mark.parametrize("reports", [None, dict.fromkeys(range(60, 1800, 60), 6)])
@pytest.mark.parametrize("stop_s", [3, 20])
def test_half_an_hour_of_steady_play_changes_level_a_few_times(play, stop_s, reports):
    t = frames(30)
    scene = snapping_walk(t, 3 * spells(t, 6.5, stop_s), announced=True)
    assert 1 <= len(play(told(scene, 40, reports)).of("alert", "t")) <= 6


def test_where_the_wearer_stands_in_the_room_makes_no_difference(play):
    t = frames(2)
    yaw = summed(t, 90 * spells(t, 0.8, 2.9, ramp_s=0.01))
    about_the_head = (-2 * np.cos(np.radians(yaw)), 0, 2 * np.sin(np.radians(yaw)))
    centred, aside = game(t, yaw=yaw), game(t, yaw=yaw, offset=about_the_head, head_x=2)
    assert play(aside).dose == pytest.approx(play(centred).dose, rel=0.05)


@pytest.mark.parametrize("stops", [False, True])
def test_snap_turns_score_the_same_announced_or_not_while_walking(play, stops):
    t = frames(2)
    speed = 3 * spells(t, 6.5, 3) if stops else 3
    doses = [play(snapping_walk(t, speed, announced)).dose for announced in (False, True)]
    assert doses == pytest.approx([play(game(t, speed)).dose] * 2, rel=0.05)


@pytest.mark.parametrize("move", ["dash", "turn"])
def test_dashes_and_eased_snaps_fall_off_no_cliff(play, move):
    t, risks = frames(10), []
    for ease_s in (0.001, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3):
        steps = eased_steps(t, 2.03, ease_s)
        scene = game(t, yaw=45 * steps) if move == "turn" else game(t, offset=(4 * steps, 0, 0))
        risks.append(play(scene).at(600))
    assert risks[0] < 0.01 and risks[-1] > 0.1
    assert -0.01 < np.diff(risks).min() <= np.diff(risks).max() < 0.2


@pytest.mark.parametrize("hz", [0.5, 1, 1.5, 2, 2.5, 3])
def test_bob_and_shake_count_at_every_frequency(play, hz):
    t = frames(1.5)
    wave, steady = np.sin(2 * np.pi * hz * t), play(game(t, 3)).dose
    assert play(game(t, 3, offset=(0, 0.1 * wave, 0))).dose > steady + 3
    assert play(game(t, 3, pitch=3 * wave)).dose > steady + 3


def cruise(t, speed, turn_rate):
    """Rig poses as a function of time alone, so that they can be sampled at any times."""
    yaw, rig = turn_rate * t + 20, np.zeros((len(t), 3))
    if turn_rate:
        radius = speed / np.radians(turn_rate)
        rig[:, 0], rig[:, 2] = radius * np.cos(np.radians(yaw)), -radius * np.sin(np.radians(yaw))
    else:
        rig[:, 0], rig[:, 2] = -0.1 * speed * t, -speed * t
    return poses_of(rig, np.column_stack([yaw, 0 * t, 0 * t]))


@pytest.mark.parametrize("rate_hz", [72, 90])
@pytest.mark.parametrize(("speed", "turn_rate"), [(1.6, 0), (3, 0), (20, 0), (50, 0), (3, 30)])
@pytest.mark.parametrize("fault", ["physics steps", "one decimal"])
def test_a_stepped_or_rounded_rig_scores_as_the_smooth_one(play, fault, speed, turn_rate, rate_hz):
    t = frames(1.5, rate_hz)
    poses = cruise(t, speed, turn_rate)
    rough = poses.round(1) if fault == "one decimal" else cruise(t // 0.02 * 0.02, speed, turn_rate)
    smooth, played = (play(make_samples(t, Kind.RIG, each)) for each in (poses, rough))
    assert played.dose == pytest.approx(smooth.dose, rel=0.15)
    for field in ("action", "outcome"):
        assert played.of("trial", field).tolist() == smooth.of("trial", field).tolist()


def test_mitigation_is_off_within_a_second_of_standing_still(play):
    t = frames(2)
    played = play(told(game(t, 3 * spells(t, 6, 4)), reports={1: 18}))
    into_s, mitigation = (played.of("estimate", "t") - 3) % 10, played.of("estimate", "mitigation")
    assert not mitigation[into_s >= 7].any()
    assert mitigation[(into_s >= 1) & (into_s <= 5)][5:].min() > 0.8
    assert played.of("alert", "level").tolist() == [2]
