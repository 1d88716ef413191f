"""App messages, clocks and wearers, without sockets."""

import random

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealegs.base.constants import FORGET_AFTER_S, MAX_DEVICES_PER_HOST
from sealegs.base.conventions import AXES
from sealegs.firmware_io.app.clock import AppClock
from sealegs.firmware_io.app.messages import MessageError, parse_message
from sealegs.firmware_io.losses import Cause
from sealegs.firmware_io.poses import poses_from
from sealegs.firmware_io.router import EntryKind, Router
from sealegs.firmware_io.samples import Kind
from sealegs.firmware_io.trackers.address import parse_tracker

POSE = [1.0, 2.0, 3.0, 0.1, 0.2, 0.3, 0.927]
KEYS = [
    "t",
    "device",
    "session",
    "notice",
    "participant",
    "axes",
    "head",
    "rig",
    "speed",
    "report",
    "pause",
    "new_wearer",
]


def send(router, arrival_s, host="a", **message):
    blocks = router.feed((EntryKind.MESSAGE, arrival_s, host, msgpack.packb(message)))
    return [(wearer, samples["kind"].tolist()) for wearer, samples in blocks]


@pytest.mark.parametrize("axes", list(AXES))
def test_poses_convert_as_they_do_in_tables(axes):
    [(kind, values)] = parse_message(msgpack.packb({"axes": axes, "rig": POSE})).parts.items()
    pose = np.array([POSE])
    expected = poses_from(pose, AXES[axes])[0].tolist()
    assert (kind, list(values)) == (Kind.RIG, expected)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ([1], "one msgpack map"),
        ({"report": 21}, "0 to 20"),
        ({"mssq": -1}, "0 to 54"),
        ({"speed": float("nan")}, "finite"),
        ({"head": POSE[:6]}, "seven numbers"),
        ({"head": ["1"] * 7}, "seven numbers"),
        ({"axes": "left"}, "one of openxr"),
        ({"device": "\x1b[2J"}, "text"),
        ({"recenter": True}, "use recentre"),
        ({"device": "x" * 2000}, "1400 bytes"),
    ],
)
def test_a_bad_message_is_explained(message, cause):
    with pytest.raises(MessageError, match=cause):
        parse_message(msgpack.packb(message))


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers(-(2**63), 2**63) | st.text(max_size=5),
    lambda inner: st.lists(inner, min_size=7, max_size=7),
    max_leaves=8,
)


@given(st.lists(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=3), max_size=8))
def test_any_messages_give_samples_with_finite_times(messages):
    router = Router([], has_app=True)
    for i, message in enumerate(messages):
        for _, samples in router.feed((EntryKind.MESSAGE, float(i), "a", msgpack.packb(message))):
            assert np.isfinite(samples["t"]).all()


@pytest.mark.parametrize("drift", [-2e-4, 0, 2e-4])
def test_an_app_clock_is_aligned_through_delay_and_drift(drift):
    clock, delays = AppClock(), random.Random(0)
    for i in range(72 * 600):
        sent_s = i / 72
        arrival_s = sent_s + 0.002 + min(delays.expovariate(200), 0.0138)
        placed_s = clock.place(5e4 + sent_s * (1 + drift), arrival_s, b"", may_lead=False)
        assert placed_s <= arrival_s + 1e-9
        assert i < 72 or placed_s == pytest.approx(sent_s + 0.002, abs=0.002)


@pytest.mark.parametrize("slip_s", [0.25, 0.6, 0.9, 5])
@pytest.mark.parametrize("may_lead", [False, True])
def test_a_clock_that_slips_is_soon_aligned_again(slip_s, may_lead):
    clock = AppClock()
    for i in range(60):
        arrival_s = i / 30 + slip_s * (i >= 30)
        placed_s = clock.place(i / 30, arrival_s, b"", may_lead)
    assert placed_s == pytest.approx(arrival_s, abs=0.01)


def test_an_app_that_quit_while_paused_resumes_by_moving():
    router = Router([], has_app=True)
    send(router, 0, pause=True)
    assert send(router, 0.1, speed=1) == [(0, [Kind.MOTION])]
    assert send(router, 60, speed=1) == [(0, [Kind.PAUSE, Kind.MOTION])]
    assert send(router, 120, speed=1) == [(0, [Kind.MOTION])]


def test_an_app_on_its_own_keeps_its_spacing_exactly():
    clock, delays = AppClock(), random.Random(0)
    placed = [clock.place(i / 2, i / 100 + delays.random() / 100, b"", True) for i in range(100)]
    assert np.diff(placed) == pytest.approx(0.5)


def test_duplicates_and_late_messages_are_dropped_but_a_restarted_app_is_heard():
    router = Router([], has_app=True)
    assert send(router, 0.0, t=50, speed=1) == [(0, [Kind.MOTION])]
    assert send(router, 0.1, t=50, speed=1) == [(0, [Kind.DROPPED])]
    assert send(router, 0.1, t=50, report=3) == [(0, [Kind.REPORT])]
    assert send(router, 0.2, t=49.9, speed=1) == [(0, [Kind.DROPPED])]
    assert send(router, 5.0, t=0.1, speed=1) == [(0, [Kind.MOTION])]


def test_the_first_app_joins_the_tracker_and_others_get_their_own_wearer():
    router = Router([parse_tracker("flock:///dev/ttyUSB0")], has_app=True)
    assert send(router, 0, head=POSE, rig=POSE, teleport=True) == [(0, [Kind.TELEPORT, Kind.RIG])]
    assert send(router, 0, host="b", head=POSE) == [(1, [Kind.HEAD])]
    assert send(router, 1, new_wearer=True, mssq=9) == [
        (0, [Kind.NEW_WEARER]),
        (0, []),
        (2, [Kind.MSSQ]),
    ]
    assert router.tracked_wearer == 2


def test_wearers_are_limited_and_forgotten_after_a_long_absence():
    router = Router([], has_app=True)
    for i in range(100):
        send(router, 0, device=str(i), speed=1)
    assert router.losses.counts[Cause.NO_ROOM] == 100 - MAX_DEVICES_PER_HOST
    [(newcomer, _)] = send(router, 500, host="b", speed=1)
    blocks = router.feed((EntryKind.TICK, FORGET_AFTER_S + 1, 0, b""))
    assert [wearer for wearer, samples in blocks if len(samples)] == [newcomer]
    assert list(router.headset_of) == [newcomer]
