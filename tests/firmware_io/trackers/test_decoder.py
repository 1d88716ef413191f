import math
import struct
import subprocess
import sys
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealegs.base.conventions import AXES
from sealegs.firmware_io.poses import quaternions_from_angles
from sealegs.firmware_io.samples import Kind
from sealegs.firmware_io.trackers.address import parse_tracker
from sealegs.firmware_io.trackers.decoder import Decoder
from sealegs.firmware_io.trackers.probe import Probe
from sealegs.sim.emulators import encode
from sealegs.sim.emulators.faults import FRAME_FAULTS
from tests.support.tracker_streams import (
    SERIAL,
    assert_same_poses,
    count_of,
    decode,
    poses_in,
    stream_of,
)

# (18, -9, 4.5) inches and (90, -45, 22.5) degrees on a magnetic tracker.
POSE = [-0.2286, -0.1143, -0.4572, -0.13795, -0.69352, -0.39285, 0.58794]
BODY = "00 00 90 41 00 00 10 C1 00 00 90 40 00 00 B4 42 00 00 34 C2 00 00 B4 41 0D 0A"
WORKED = {
    "flock": bytes.fromhex("80 20 00 70 00 08 00 20 00 70 00 08"),
    "flock?stations=2&scale=144": bytes.fromhex("80 08 00 7C 00 02 00 20 00 70 00 08 02"),
    "fastrak?format=ascii": b"01   18.00  -9.00   4.50  90.00 -45.00  22.50\r\n",
    "fastrak": bytes.fromhex("30 31 20" + BODY),
    "liberty": bytes.fromhex("4C 59 01 43 00 00 1A 00" + BODY),
    "patriot": bytes.fromhex("50 41 01 43 00 00 1A 00" + BODY),
}
SEEDS = st.integers(0, 2**32)


def magnetic_pose(x, y, z, azimuth, elevation, roll):
    rotation = quaternions_from_angles(np.array([[azimuth, elevation, roll]]), AXES["flock"])[0]
    return [0.0254 * y, -0.0254 * z, -0.0254 * x, *rotation]


def turned(yaw, pitch, roll):
    return [0, 0, 0, *quaternions_from_angles(np.array([[yaw, pitch, roll]]), AXES["openxr"])[0]]


def hatire(code, *values):
    return struct.pack("<2sH6f2s", b"\xaa\xaa", code, *values, *[0] * (6 - len(values)), b"UU")


@pytest.mark.parametrize("url", WORKED)
def test_worked_bytes_decode_on_their_last_byte(url):
    assert len(decode(url, [WORKED[url][:-1]])) == 0
    assert_same_poses(decode(url, [WORKED[url][:-1], WORKED[url][-1:]])["values"], POSE, 1e-5)


def test_the_emulator_sends_the_worked_bytes():
    pose = np.array([[magnetic_pose(18, -9, 4.5, 90, -45, 22.5)]])
    for scheme in ("flock", "fastrak", "liberty", "patriot"):
        assert encode(scheme, pose) == [WORKED[scheme]]
    assert encode("fastrak", pose, text=True) == [WORKED["fastrak?format=ascii"]]


@pytest.mark.parametrize(
    ("url", "data", "values"),
    [
        (
            "flock?stations=3",
            bytes.fromhex("E3 11 47 23 0E 77 55 0A 47 03 47 43 03"),
            (9.9976, 19.9995, -5.0010, 29.9927, 9.9976, -170.0024),
        ),
        (
            "flock",
            bytes.fromhex("80 40 7F 3F 00 00 00 40 00 00 7F 3F"),
            (-36, 35.9956, 0, -180, 0, 179.978),
        ),
        (
            "fastrak?format=ascii&units=cm",
            b"01x  +2.54   -.00-254.00  30.01-150.70    .50\r\n",
            (1, 0, -100, 30.01, -150.7, 0.5),
        ),
    ],
)
def test_limits_and_touching_fields(url, data, values):
    assert_same_poses(decode(url, [data])["values"], magnetic_pose(*values), 1e-5)


@pytest.mark.parametrize("field", [b" 1 8.00", b"  18,00", b" 1-8.00", b"  18.0 ", b"    nan"])
def test_a_malformed_ascii_field_is_damage(field):
    line = WORKED["fastrak?format=ascii"].replace(b"  18.00", field)
    assert set(decode("fastrak?format=ascii", [line * 2])["kind"]) == {Kind.CORRUPT}


def test_hatire_angle_order_and_position_are_as_stated():
    worked = bytes.fromhex("AA AA 07 00 00 00 B4 42 00 00 B4 41 00 00 34 C2" + "00" * 12 + "5555")
    assert_same_poses(decode("hatire", [worked])["values"], turned(-90, -45, 22.5), 1e-8)
    frame = hatire(0, -249, 10, 20, 1, 2, 3)
    assert_same_poses(decode("hatire", [frame])["values"], turned(249, 20, 10), 1e-8)
    stated = decode("hatire?angles=-yaw,pitch,roll&position=x,z,-y", [frame])["values"]
    assert_same_poses(stated, [-0.01, -0.03, 0.02, *turned(-249, 10, 20)[3:]], 1e-8)


def test_hatire_counter_gaps_are_counted_and_leave_gaps_in_time():
    message = b"\xaa\xaa" + struct.pack("<H", 3001) + b"Initializing DMP".ljust(24) + b"UU"
    frames = [message, *(hatire(code, 1) for code in (998, 999, 0, 4, 0xAA + 512, 6, 7, 7))]
    samples = decode("hatire?rate=100", frames)
    assert (count_of(samples, Kind.DROPPED), count_of(samples, Kind.CORRUPT)) == (3, 0)
    np.testing.assert_allclose(100 * poses_in(samples)["t"], [0, 1, 2, 6, 7, 8, 9, 10], atol=1e-9)


def test_opentrack_datagrams_stand_alone():
    good = struct.pack("<6d", 1, 2, 3, 90, -45, 22.5)
    bad = [good[:47], good + b"\0", good * 2, b"\0", struct.pack("<6d", 0, 0, 0, math.nan, 0, 0)]
    samples = decode("opentrack", [*bad, good])
    assert count_of(samples, Kind.CORRUPT) == len(bad)
    expected = [-0.01, 0.02, 0.03, *turned(-90, -45, 22.5)[3:]]
    assert_same_poses(poses_in(samples)["values"], expected, 1e-8)


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, 1e30])
def test_floats_that_are_no_measurement_are_damage(value):
    good = WORKED["fastrak"]
    samples = decode("fastrak", [good, good[:7] + struct.pack("<f", value) + good[11:], good])
    assert samples["kind"].tolist() == [Kind.HEAD, Kind.CORRUPT, Kind.HEAD]
    assert samples["t"][-1] == pytest.approx(2 / 120)


def test_line_ends_and_headers_inside_floats_are_data():
    body = b"\r\n\x0a\x41" + b"01 \x41" + b"LY\x01\x41" + b"\xaa\xaa\x2a\x41" + b"UUUA" + bytes(4)
    for url, frame in [
        ("fastrak", b"01 " + body + b"\r\n"),
        ("liberty", WORKED["liberty"][:8] + body + b"\r\n"),
        ("hatire", b"\xaa\xaa\xaa\x00" + body + b"UU"),
    ]:
        samples = decode(url, [frame[1:] + frame * 3])
        assert samples["kind"].tolist() == [Kind.CORRUPT] + [Kind.HEAD] * 3


def test_roles_and_mounting():
    on_its_side = quaternions_from_angles(np.array([[30.0, 20, 90]]), AXES["openxr"])[0]
    frames = encode("liberty", np.array([[[0, 0, 0, *on_its_side]] * 2]))
    samples = decode("liberty?roles=pelvis,head&head_mount=0,0,90", frames)
    assert samples["kind"].tolist() == [Kind.PELVIS, Kind.HEAD]
    assert_same_poses(samples["values"], [turned(30, 20, 90), turned(30, 20, 0)], 1e-6)


def test_unwanted_sensors_are_ignored_and_missing_ones_counted():
    poses, frames = stream_of("liberty?sensors=3", 50)
    samples = decode("liberty?stations=2", frames)
    assert_same_poses(samples["values"], poses[:, 1], 1e-6)
    frames[40:45] = [frame[:68] for frame in frames[40:45]]
    frames[46] = frames[46][:2] + b"\x09" + frames[46][3:]
    samples = decode("liberty?sensors=3", frames)
    assert (count_of(samples, Kind.DROPPED), count_of(samples, Kind.CORRUPT)) == (5, 1)
    assert samples["t"][-1] == pytest.approx(49 * 102 / 11520)


@pytest.mark.parametrize("url", [*SERIAL, "opentrack"])
@given(seed=SEEDS)
def test_poses_survive_the_wire(url, seed):
    poses, frames = stream_of(url, 20, seed)
    samples = decode(url, frames)
    is_coarse = url.startswith("flock") or "ascii" in url
    assert_same_poses(samples["values"], poses, 5e-4 if is_coarse else 1e-6)
    assert (samples["kind"].reshape(20, -1) == np.arange(poses.shape[1])).all()
    assert np.ptp(samples["t"].reshape(20, -1), axis=1).max() == 0


@pytest.mark.parametrize("url", SERIAL)
@pytest.mark.parametrize("fault", ["lose", "flip", "insert", "false-header", "banner", "truncate"])
@given(seed=SEEDS)
def test_damage_costs_only_its_own_frame(url, fault, seed):
    poses, frames = stream_of(url, 30, seed)
    sensors = poses.shape[1]
    frames[20] = FRAME_FAULTS[fault][0](frames[20], sensors, Random(seed))
    samples = decode(url, frames)
    found = poses_in(samples)["values"]
    assert_same_poses(found[: 20 * sensors], poses[:20])
    assert_same_poses(found[-8 * sensors :], poses[22:])
    assert np.isfinite(found).all()
    missing, counted = 30 * sensors - len(found), count_of(samples, Kind.CORRUPT, Kind.DROPPED)
    # A stub of the first record looks the same whether or not the rest of its instant followed.
    assert counted >= (min(missing, 1) if fault == "truncate" else missing)


@pytest.mark.parametrize("url", SERIAL)
@given(seed=SEEDS, noise=st.binary(max_size=80))
def test_any_split_gives_identical_samples(url, seed, noise):
    rng, (_, frames) = Random(seed), stream_of(url, 40, seed)
    frames.insert(rng.randrange(40), noise)
    data = b"".join(frames)
    reads = [data[a:b] for a, b in pairwise([0, *sorted(rng.sample(range(len(data)), 9)), None])]
    arrivals = np.cumsum([rng.choice([0.001, 0.05, 0.5, 2]) for _ in reads])
    whole = decode(url, reads, arrivals)
    each_byte = [data[at : at + 1] for at in range(len(data))]
    assert (
        whole.tobytes() == decode(url, each_byte, np.repeat(arrivals, [*map(len, reads)])).tobytes()
    )


@pytest.mark.parametrize("url", [*SERIAL, "opentrack"])
@given(SEEDS)
def test_reads_decoded_together_give_what_they_give_one_by_one(url, seed):
    rng, (_, frames) = Random(seed), stream_of(url, 200, seed)
    reads = [part for f in frames for part in ([f] if rng.random() < 0.7 else [f[:5], b"", f[5:]])]
    reads += [b"x"] * 400
    arrivals = np.cumsum([rng.choice([0.0001, 0.01, 0.01, 2]) for _ in reads]).tolist()
    decoder, cuts = Decoder(url), [0, *sorted(rng.sample(range(1, len(reads)), 3)), None]
    together = [
        decoder.decode_reads(reads[a:b], arrivals[a:b]).tobytes() for a, b in pairwise(cuts)
    ]
    assert b"".join(together) == decode(url, reads, arrivals).tobytes()


@pytest.mark.parametrize("url", SERIAL)
def test_a_large_read_of_noise_is_counted(url):
    _, frames = stream_of(url, 1)
    samples = decode(url, [Random(0).randbytes(300_000)])
    assert count_of(samples, Kind.CORRUPT) > 0.9 * 300_000 / len(frames[0])


def test_only_the_codec_in_use_is_imported():
    script = (
        "import sys; from sealegs.firmware_io.trackers import link, address\n"
        "link.Decoder(address.parse_tracker('hatire'))\n"
        "print(*(name for name in sys.modules if '.codecs.' in name))"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert imported.split() == [
        f"sealegs.firmware_io.trackers.codecs.{n}" for n in ("records", "hatire")
    ]


@pytest.mark.parametrize("period", [999, 1000, 1001])
def test_a_hatire_counter_may_wrap_at_any_usual_value(period):
    counts = [n % period for n in range(990, 2100) if n not in (1500, 2 * period - 1)]
    stream = b"".join(struct.pack("<HH6fH", 0xAAAA, n, 1, 2, 3, 0, 0, 0, 0x5555) for n in counts)
    samples = decode("hatire", [stream])
    assert (count_of(samples, Kind.DROPPED), count_of(samples, Kind.CORRUPT)) == (2, 0)


def test_opentrack_positions_can_be_scaled():
    [sample] = decode("opentrack?scale=10", [struct.pack("<6d", 0, 16, 0, 0, 0, 0)])
    assert sample["values"][1] == pytest.approx(1.6)


@pytest.mark.parametrize(
    ("order", "is_swapped"), [("yaw,pitch,roll", False), ("yaw,roll,pitch", True)]
)
def test_swapped_angles_are_noticed(caplog, order, is_swapped):
    probe = Probe(parse_tracker(f"hatire?angles={order}"))
    for n in range(60):
        probe.take(
            struct.pack("<HH6fH", 0xAAAA, n, 3 * n, 15 * np.sin(n), 3 * np.cos(n), 0, 0, 0, 0x5555)
        )
        assert probe.has_found_poses()
    assert ("may be swapped" in caplog.text) == is_swapped
