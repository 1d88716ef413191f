"""App messages, clocks and wearers, without sockets."""

import random

import msgpack
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from sealegs.base.constants import FORGET_AFTER_S, MAX_DEVICES_PER_HOST
from sealegs.base.conventions import AXES
from sealegs.firmware_io.app.clock import AppClock
from sealegs.firmware_io.app.messages import MessageError, MessageReader
from sealegs.firmware_io.losses import Cause
from sealegs.firmware_io.poses import poses_from
from sealegs.firmware_io.router import EntryKind, Router
from sealegs.firmware_io.samples import POSE_KINDS, Kind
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


def frame_of(data):
    reader = MessageReader()
    arrival = reader.read(0.0, "a", data)
    samples = reader.samples(arrival, 0.0, arrival.kinds)
    return arrival.t, dict(zip(samples["kind"].tolist(), samples["values"].tolist(), strict=True))


def plainly(message):
    """What `frame_of` should give, from a message that the msgpack library has unpacked."""
    t, *motion = (
        float(v) if type(v := message.get(key)) in (int, float) and abs(v) < 1e11 else None
        for key in ("t", "speed", "accel", "turn_rate")
    )
    found = {
        kind: list(map(float, pose))
        for key, kind in POSE_KINDS.items()
        if type(pose := message.get(key)) is list
        and len(pose) == 7
        and {*map(type, pose)} <= {int, float}
    }
    if motion != [None] * 3:
        found[Kind.MOTION] = [np.nan if v is None else v for v in motion] + [0.0] * 4
    return t, found


NUMBERS = st.floats(width=32) | st.integers(-(2**63), 2**64 - 1) | st.integers(-70_000, 70_000)
ANYTHING = st.recursive(
    NUMBERS
    | st.none()
    | st.booleans()
    | st.text(max_size=40)
    | st.binary(max_size=20)
    | st.binary(max_size=17).map(lambda data: msgpack.ExtType(5, data)),
    lambda inner: st.lists(inner, max_size=17) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=20,
)
FRAMES = st.dictionaries(
    st.sampled_from([*POSE_KINDS, "t", "speed", "accel", "turn_rate", "heads", "", b"t", 7]),
    NUMBERS | st.lists(NUMBERS, min_size=7, max_size=7) | ANYTHING,
).map(lambda message: message | {"teleport": True})


@given(FRAMES, st.booleans())
def test_the_kernel_reads_what_the_msgpack_library_reads(message, is_single):
    data = msgpack.packb(message, use_single_float=is_single)
    assume(len(data) <= 1400)
    np.testing.assert_equal(frame_of(data), plainly(message))
    for broken in (*(data[:end] for end in range(0, len(data), 3)), data + b"\0"):
        with pytest.raises(MessageError, match="one msgpack map"):
            frame_of(broken)


@pytest.mark.parametrize("length", [b"\xdf", b"\x81\xdb", b"\x81\xa1a\xdd", b"\x81\xa1a\xc9"])
def test_a_huge_length_is_refused_at_once(length):
    with pytest.raises(MessageError, match="one msgpack map"):
        frame_of(length + b"\xff" * 9)


@pytest.mark.parametrize("axes", list(AXES))
def test_poses_convert_as_they_do_in_tables(axes):
    expected = poses_from(np.array([POSE]), AXES[axes])[0].tolist()
    assert frame_of(msgpack.packb({"axes": axes, "rig": POSE})) == (None, {Kind.RIG: expected})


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
        frame_of(msgpack.packb(message))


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
