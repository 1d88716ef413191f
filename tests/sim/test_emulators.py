import select
import signal
import struct
import subprocess
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest
import serial
from fastrakSerialDriver.commands.support import FastrakStations
from fastrakSerialDriver.fastrakDevice import FastrakDevice

from sealegs.base.errors import TrackerError, UsageError
from sealegs.cli.lab.emulate import FAULTS
from sealegs.firmware_io.samples import Kind, make_samples
from sealegs.firmware_io.trackers.address import parse_tracker
from sealegs.firmware_io.trackers.link import connect
from sealegs.sim.emulators import Emulator, encode
from sealegs.sim.emulators.faults import (
    FRAME_FAULTS,
    POSE_FAULTS,
    damage_frames,
    damage_poses,
    plan_faults,
)
from sealegs.sim.emulators.playback import evenly_spaced
from sealegs.sim.wearer import simulate_wearer
from tests.conftest import SEALEGS
from tests.support.live_runs import sealegs_after
from tests.support.tracker_streams import (
    assert_same_poses,
    count_of,
    decode,
    poses_in,
    random_poses,
    wait_until,
)

pytestmark = pytest.mark.slow

# 18 in forward, 9 left and 4.5 down, turned 90 degrees to the right.
STILL = np.tile([-0.2286, -0.1143, -0.4572, 0, -(0.5**0.5), 0, 0.5**0.5], (600, 1, 1))


@contextmanager
def port_of(emulator):
    with emulator, serial.Serial(emulator.address.port, emulator.address.baud, timeout=60) as port:
        yield port


def ask(port, command, length):
    port.write(command)
    reply = port.read(length)
    assert len(reply) == length
    return reply


def test_an_independent_fastrak_client_polls_and_streams():
    with Emulator("fastrak", STILL, 60) as emulator:
        client = FastrakDevice(emulator.address.port, station=FastrakStations.STATION_1)
        assert client.lastPosition.posTuple == pytest.approx((18, -9, 4.5, 90, 0, 0), abs=1e-4)
        client.enableStream()
        wait_until(lambda: len(client.data) > 10 * 29)
        client.disableStream()
    assert_same_poses(decode("fastrak", [client.data[: 10 * 29]])["values"], STILL[:10])


def test_the_flock_follows_vrpn_start_up():
    with port_of(Emulator("flock", STILL, 100)) as port:
        port.write(bytes.fromhex("42 503201 502301 F15D F14C0C00"))
        assert ask(port, b"\x4f\x24", 14) == b"\xe1" + bytes(13)
        assert struct.unpack("<2H", ask(port, b"\x4f\x02\x4f\x06", 4)) == (40, 12125)
        words = np.frombuffer(ask(port, b"\x40", 15)[:14], np.uint8)
    worked = bytes.fromhex("80 20 00 70 00 08 20 2D 00 00 00 00 5F 52")
    assert np.abs(words.astype(int) - list(worked)).max() <= 1  # rounded here, cut there


def test_the_fastrak_follows_vrpn_start_up():
    with port_of(Emulator("fastrak", STILL, 60)) as port:
        status = ask(port, b"cS", 55)
        record = ask(port, b"O1,2,11,0\rx0.2,0.2,0.8,0.8\rv0.2,0.2,0.8,0.8\rfC", 32)
    assert (status[:3], status[-1:], record[:3], record[-1:]) == (b"21S", b"\n", b"01 ", b" ")
    expected = (18, -9, 4.5, 0.5**0.5, 0, 0, 0.5**0.5)
    assert struct.unpack("<7f", record[3:31]) == pytest.approx(expected, abs=1e-5)


def test_the_liberty_follows_vrpn_start_up():
    with port_of(Emulator("liberty", STILL, 100)) as port:
        port.write(b"\rF0\rP")
        assert port.readline().startswith(b"01 ")
        port.write(b"\x16\r")
        assert port.readline().startswith(b"0")
        records = ask(port, b"O1,2,7,8,0\rX*,0,1,0,0\rF1\rC\rQ0\r", 82)
    assert records[41:44] == b"LY\x01"
    assert struct.unpack("<Ic", records[-5:]) == (10, b" ")


@pytest.mark.parametrize("speed", [1, 4])
def test_bytes_are_paced(speed):
    emulator = Emulator("patriot", STILL[:11], 20, speed, options="baud=9600")
    with port_of(emulator) as port:
        started_s = time.monotonic()
        ask(port, b"F1\rC\r", 11 * 34)
        assert emulator.finished.wait(60)
    assert (emulator.written_s - started_s >= (np.arange(11) / 20 + 34 / 960) / speed).all()


def test_what_the_device_could_not_do_is_refused(tmp_path):
    with pytest.raises(UsageError, match="at most 112 Hz"):
        Emulator("liberty", random_poses(9, 3), 240)
    with pytest.raises(UsageError, match="past this Flock's 144"):
        Emulator("flock", STILL * 10, 60)
    (tmp_path / "mine").write_text("kept")
    with pytest.raises(UsageError, match="already exists"):
        Emulator("flock", STILL, 60, link=tmp_path / "mine").__enter__()
    assert (tmp_path / "mine").read_text() == "kept"


@pytest.mark.parametrize("name", [*FRAME_FAULTS, *POSE_FAULTS])
def test_a_fault_is_seeded_and_touches_only_its_episodes(name):
    poses = simulate_wearer(np.zeros(1500), 60, seed=1)
    episodes = plan_faults([name], len(poses), 60, every_s=3, seed=7)
    assert episodes == plan_faults([name], len(poses), 60, every_s=3, seed=7)
    frames = encode("liberty", poses)
    damaged = damage_frames(frames, 0, episodes, 3)
    assert damaged[700:] == damage_frames(frames[700:], 700, episodes, 3)
    changed = (damage_poses(poses, episodes) != poses).any(axis=(1, 2))
    changed |= [a != b for a, b in zip(frames, damaged, strict=True)]
    for _, start, stop, _ in episodes:
        assert changed[start:stop].any()
        changed[start:stop] = False
    assert episodes
    assert not changed.any()


def test_the_help_lists_every_fault():
    assert (FAULTS["bytes"].split(), FAULTS["poses"].split()) == ([*FRAME_FAULTS], [*POSE_FAULTS])


def test_playback_neither_spins_at_a_sign_flip_nor_fills_a_gap():
    rows = [[x, 0, 0, 0, 0, 0, w] for x, w in [(0, 1), (2, -1), (9, 1), (4, 1), (4, 1)]]
    samples = make_samples([0, 0.2, 0.1, 0.4, 1.4], Kind.HEAD, rows)
    poses, outages = evenly_spaced(samples, ["head"], 10)
    assert_same_poses(poses[:5], [[x, 0, 0, 0, 0, 0, 1] for x in range(5)], 1e-9)
    assert [episode[:3] for episode in outages] == [("outage", 5, 14)]


@contextmanager
def emulating(*words, program=SEALEGS):
    command, pipe = [*program, "emulate", *map(str, words)], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield process, parse_tracker(process.stdout.readline())
        finally:
            process.terminate()


def samples_until_gone(address):
    reads = []
    with closing(connect(address)) as link, pytest.raises(TrackerError, match="has gone"):
        wait_until(lambda: reads.append(link.read()))
    return decode(link.address.url, reads)


def test_the_command_plays_a_recording(tmp_path):
    poses = random_poses(200, 2)
    (tmp_path / "capture").write_bytes(b"".join(encode("patriot", poses)))
    words = ["flock?sensors=2&rate=60", tmp_path / "capture", "--speed", 20]
    lingering = sealegs_after("import sys, time; time.sleep = lambda _: sys.stdin.read()")
    with emulating(*words, program=lingering) as (process, at), closing(connect(at)) as link:
        reads = [link.read()]
        while len(samples := decode(link.address.url, reads)) < 2 * len(poses):
            assert select.select([link], [], [], 60)[0]
            reads.append(link.read())
        process.stdin.close()  # ends its wait for a slow reader
        assert process.wait(60) == 0
    assert_same_poses(samples["values"], poses)


def test_the_command_injects_faults_unplugs_and_tidies_up(tmp_path):
    link = tmp_path / "tracker"
    faults = ["--fault", "all", "--fault-every", 1, "--link", link]
    with emulating("patriot?sensors=2", "--seconds", 9000, "--speed", 50, *faults) as (process, at):
        samples = samples_until_gone(at)
        assert count_of(samples, Kind.CORRUPT) >= 5
        assert count_of(samples, Kind.DROPPED) >= 120
        assert np.isfinite(poses_in(samples)["values"]).all()
        wait_until(link.exists)
        connect(at).close()
        process.send_signal(signal.SIGTERM)
        process.wait(60)
    assert not link.is_symlink()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["flock", "--fault", "gremlins"], "no fault called"),
        (["flock", "--fault", "unplug"], "--link"),
        (["flock:///dev/ttyUSB0"], "--link"),
    ],
)
def test_the_command_explains_mistakes(sealegs, words, message):
    assert message in sealegs("emulate", *words, status=1).stderr
