"""Who said what: telling apps apart, and counting each report once. No sockets, and no clock."""

import msgpack
import pytest

from sealegs.base.constants import MAX_DEVICES_PER_HOST
from sealegs.firmware_io.router import EntryKind, Router
from sealegs.firmware_io.samples import Kind
from tools.soak_room import soak_room


class Room:
    def __init__(self, scheme="udp", host="127.0.0.1"):
        self.router, self.samples, self.now_s = Router([], has_app=True), [], 0.0
        self._place = f"{scheme} {host}"

    def feed(self, kind, origin=0, data=b""):
        for wearer, samples in self.router.feed((kind, self.now_s, origin, data)):
            self.samples += [(wearer, t, kind, values[0]) for t, kind, values in samples.tolist()]

    def send(self, port, **message):
        self.now_s += 1e-4
        self.feed(EntryKind.MESSAGE, f"{self._place} {port}", msgpack.packb(message))

    def hang_up(self, port):
        self.feed(EntryKind.HANG_UP, f"{self._place} {port}")

    def play(self, seconds, clocks=None, **more):
        """Each port sends its own number as its speed, on a clock that is ahead by so much."""
        for _ in range(round(10 * seconds)):
            self.now_s += 0.1
            for port, ahead_s in (clocks or {}).items():
                t = None if ahead_s is None else self.now_s + ahead_s
                self.send(port, t=t, speed=port, **more)
            self.feed(EntryKind.TICK)

    def values(self, kind):
        return [(wearer, value) for wearer, _, found, value in self.samples if found == kind]

    def wearer_of(self):
        pairs = set(self.values(Kind.MOTION))
        return {port: sorted(w for w, speed in pairs if speed == port) for _, port in pairs}


@pytest.mark.parametrize("scheme", ["udp", "tcp"])
@pytest.mark.parametrize("device", ["", "Quest"])
@pytest.mark.parametrize("clocks", [(0, 0), (0, 0.5), (0, -3), (300, 100), (None, None)])
def test_two_streams_that_are_live_together_are_two_wearers(scheme, device, clocks):
    room = Room(scheme)
    room.play(3, {1: clocks[0]}, device=device)
    room.send(
        2,
        t=clocks[1] if clocks[1] is None else room.now_s + clocks[1],
        device=device,
        speed=2,
        report=15,
    )
    room.play(5, {1: clocks[0], 2: clocks[1]}, device=device)
    assert room.wearer_of() == {1: [0], 2: [1]}
    assert room.values(Kind.REPORT) == [(1, 15)] and not room.values(Kind.DROPPED)


@pytest.mark.parametrize("away_s", [0, 1, 300])
@pytest.mark.parametrize(
    ("scheme", "hangs_up", "clock_s"),
    [
        ("udp", False, 100),
        ("udp", False, -5),
        ("tcp", True, 100),
        ("tcp", True, -5),
        ("tcp", False, 100),
    ],
)
def test_a_headset_that_reconnects_is_itself_and_loses_no_frame(scheme, hangs_up, clock_s, away_s):
    room = Room(scheme)
    room.play(5, {1: 100, 2: 7000})
    if hangs_up:
        room.hang_up(1)
    room.play(away_s, {2: 7000})
    room.play(5, {3: clock_s, 2: 7000})
    assert room.wearer_of() == {1: [0], 2: [1], 3: [0]}
    assert room.values(Kind.MOTION).count((0, 3)) == 50


def test_two_that_reconnect_together_are_known_by_their_clocks():
    room = Room("tcp")
    room.play(3, {1: 100, 2: 7000})
    for port in (1, 2):
        room.hang_up(port)
    for port in (4, 3):
        room.send(port)
    room.play(3, {4: 7000, 3: 100})
    assert room.wearer_of() == {1: [0], 2: [1], 3: [0], 4: [1]}


def test_a_sleeping_headset_on_usb_is_not_given_to_a_newcomer():
    room = Room("tcp")
    room.play(3, {1: 100})
    room.play(60)
    room.play(3, {2: 7000})
    room.play(3, {1: 100, 2: 7000})
    assert room.wearer_of() == {1: [0], 2: [1]}


def test_an_app_that_was_taken_for_gone_gets_its_wearer_back():
    room = Room()
    room.play(60, {1: 100})
    room.play(3)
    room.play(3, {2: 7000})
    room.play(3, {1: 100, 2: 7000})
    assert room.wearer_of() == {1: [0], 2: [0, 1]}


def test_a_session_is_one_wearer_at_once_on_any_socket():
    room = Room()
    for port in (1, 2, 1, 3):
        room.send(port, session=77, speed=port)
    assert room.values(Kind.MOTION) == [(0, 1), (0, 2), (0, 1), (0, 3)]


def test_a_named_app_may_use_several_sockets():
    room = Room()
    room.play(1, {1: 0}, device="lab")
    room.send(2, device="lab", report=9)
    room.send(3, device="lab", head=[0, 1, 0, 0, 0, 0, 1])
    assert room.values(Kind.REPORT) == [(0, 9)] and room.values(Kind.HEAD) == [(0, 0)]


def test_a_script_with_a_socket_for_each_message_is_one_wearer_and_is_not_kept_waiting():
    room = Room()
    for port in range(1, 50):
        room.play(0.1, {port: None})
    assert room.values(Kind.MOTION) == [(0, port) for port in range(1, 50)]


def test_messages_that_wait_are_not_lost_at_the_end_of_a_run():
    room = Room()
    room.send(1, speed=1)
    room.send(2, report=15)
    room.feed(EntryKind.HANG_UP)
    assert room.values(Kind.REPORT) == [(0, 15)]


def test_an_app_that_left_a_minute_ago_gives_way_in_a_full_room():
    room = Room()
    for number in range(MAX_DEVICES_PER_HOST):
        room.send(1, device=str(number), speed=1)
    room.play(61)
    room.send(1, device="newcomer", report=15)
    assert room.values(Kind.REPORT) == [(MAX_DEVICES_PER_HOST, 15)]


@pytest.mark.parametrize("stamp", [49.9, 47, 0, 1.8e9, 1.8e12, 53, float("nan"), "noon"])
@pytest.mark.parametrize("beside", [{}, {"mood": "green"}, {"speed": "fast"}, {7: b"\xff"}])
def test_a_rating_is_taken_as_of_now_whatever_comes_with_it(stamp, beside):
    room = Room()
    room.play(2, {1: 48})
    room.feed(
        EntryKind.MESSAGE,
        "udp 127.0.0.1 1",
        msgpack.packb({"t": stamp, "report": 15, "mssq": 40} | beside),
    )
    room.play(2, {1: 48})
    assert (room.values(Kind.REPORT), room.values(Kind.MSSQ)) == ([(0, 15)], [(0, 40)])
    assert [t for _, t, kind, _ in room.samples if kind == Kind.REPORT] == [
        pytest.approx(2, abs=0.01)
    ]
    assert len(room.values(Kind.MOTION)) == 40 and room.samples[-1][1] == pytest.approx(4, abs=0.01)


@pytest.mark.parametrize("stamp", [49.9, 1.8e9])
def test_a_frame_with_a_wrong_time_keeps_its_report_and_costs_no_other_frame(stamp):
    room = Room()
    room.play(2, {1: 48})
    room.send(1, t=stamp, speed=9, report=15)
    room.play(2, {1: 48})
    assert room.values(Kind.REPORT) == [(0, 15)] and room.values(Kind.MOTION).count((0, 1)) == 40


@pytest.mark.parametrize("mark", [{"t": 1.0}, {"notice": 5}])
def test_a_repeated_notice_counts_once(mark):
    room = Room()
    room.send(1, speed=1)
    for _ in range(3):
        room.send(1, new_wearer=True, report=4, **mark)
        assert room.router.acks == ([("udp 127.0.0.1 1", 1, 5)] if "notice" in mark else [])
        room.play(2, {1: 1})
    assert room.values(Kind.REPORT) == [(1, 4)] and len(room.values(Kind.NEW_WEARER)) == 1


def test_a_late_frame_does_not_bring_the_last_wearer_back():
    room = Room()
    room.send(1, t=1.0, speed=1, participant="Ann", mssq=50)
    room.send(1, t=1.2, speed=1, participant="Bo")
    room.send(1, t=1.1, speed=1, participant="Ann", mssq=50)
    assert room.router.participants == {1: "Bo"} and room.values(Kind.MSSQ) == [(0, 50)]


def test_the_signal_for_a_new_wearer_reaches_every_app():
    room = Room()
    room.play(1, {1: 0, 2: 500})
    room.feed(EntryKind.NEW_WEARER)
    room.play(1, {1: 0, 2: 500})
    assert room.wearer_of() == {1: [0, 2], 2: [1, 3]}


@pytest.mark.slow
def test_a_room_on_a_bad_network_counts_every_report_once():
    counts, miscounted = soak_room(120, apps=32)
    assert not miscounted and counts["reports"] > 300 and counts["people"] > 50
