import numpy as np
import pytest

from sealegs.edge.live import naps
from sealegs.firmware_io.trackers.address import parse_tracker
from sealegs.firmware_io.trackers.decoder import Decoder
from tests.support.tracker_streams import stream_of

EPOCH_S = 1e6


def stamp(arrivals_s, rate_hz, **options):
    """Times for frames that are read at `arrivals_s`."""
    decoder = Decoder(parse_tracker(f"flock?rate={rate_hz}"), **options)
    _, (frame,) = stream_of("flock", 1)
    reads = zip(*np.unique(arrivals_s, return_counts=True), strict=True)
    t = np.concatenate([decoder.decode(frame * n, at)["t"].copy() for at, n in reads])
    assert (t <= arrivals_s).all()
    assert (np.diff(t) > 0).all()
    return t


def sent(rate_hz, seconds=60):
    return EPOCH_S + 0.003 + np.arange(round(seconds * rate_hz)) / rate_hz


def every(period_s):
    return lambda t: EPOCH_S + np.ceil((t - EPOCH_S) / period_s) * period_s


def jittery(t):
    return np.maximum.accumulate(t + np.random.default_rng(0).exponential(0.002, len(t)))


def napping(t):
    """Reads every 50 ms, and at once for the last 25 ms of each second."""
    return np.maximum.accumulate(np.where(t % 1 > 0.975, t, every(0.05)(t) + 1e-4))


def queued(t):
    """Datagrams collected every 50 ms, each stamped as it is taken."""
    woken = every(0.05)(t)
    return woken + 3e-5 * (np.arange(len(t)) - np.searchsorted(woken, woken))


READERS = {
    "prompt": lambda t: t,
    "jittery": jittery,
    "usb": every(0.016),
    "napping": napping,
    "usb and napping": lambda t: napping(every(0.016)(t)),
    "queued": queued,
    "100 ms": every(0.1),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("drift", [0.995, 0.9999, 1, 1.0001, 1.005])
@pytest.mark.parametrize("rate_hz", [40, 60, 240])
def test_spacing_is_true_from_the_first_read(reader, drift, rate_hz):
    true_s = sent(rate_hz * drift)
    arrivals_s = READERS[reader](true_s)
    t = stamp(arrivals_s, rate_hz, first_read_s=arrivals_s[0] - true_s[0] + 0.02)
    errors = np.abs(np.diff(t) - np.diff(true_s))
    assert errors.max() < (0.001 if rate_hz == 60 else 0.002)
    assert np.abs(true_s - t).max() < 0.21
    assert np.abs(true_s - t)[10 * rate_hz :].max() < 0.05


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(("rate_hz", "nominal_hz"), [(60, 100), (60, 250), (30, 100), (200, 100)])
def test_a_wrong_nominal_rate_is_learned(reader, rate_hz, nominal_hz):
    true_s = sent(rate_hz)
    t = stamp(READERS[reader](true_s), nominal_hz)
    assert np.abs(np.diff(t) - 1 / rate_hz)[10 * rate_hz :].max() < 0.002
    assert (true_s - t)[rate_hz:].max() < 0.35


def test_after_a_prompt_first_read_time_is_the_frame_count_over_the_rate():
    arrivals_s = every(0.1)(true_s := sent(60))
    arrivals_s[0] = true_s[0]
    t = stamp(arrivals_s, 60)
    assert np.abs(t - t[0] - np.arange(len(t)) / 60).max() < 1 / 60


def test_reads_of_a_second_are_even_after_the_first_or_when_announced():
    arrivals_s = every(1.0)(sent(60))
    assert np.abs(np.diff(stamp(arrivals_s, 60))[60:] - 1 / 60).max() < 0.001
    assert np.abs(np.diff(stamp(arrivals_s, 60, first_read_s=1.05)) - 1 / 60).max() < 0.001


def test_a_stalled_reader_leaves_no_mark():
    true_s = sent(60)
    arrivals_s = np.where((true_s - EPOCH_S) // 1 == 30, EPOCH_S + 31, true_s)
    assert np.abs(np.diff(stamp(arrivals_s, 60)) - 1 / 60).max() < 0.001


@pytest.mark.parametrize("gap_s", [0.1, 0.25, 0.5, 1, 2, 3600])
def test_time_catches_up_after_a_gap(gap_s):
    true_s = sent(60)
    true_s[1200:] += gap_s
    t = stamp(true_s, 60)
    first_right = 1200 if gap_s > 1.25 else 1201  # until then, it might have been a slow reader
    assert (true_s - t)[first_right:].max() < 0.3
    assert np.abs(np.diff(t[1201:]) - 1 / 60).max() < 0.002
    assert (true_s - t)[-1] < 0.04


@pytest.mark.parametrize("rate_hz", [40, 100, 240])
def test_a_rate_that_was_not_given_holds_through_the_long_naps_of_a_live_run(rate_hz):
    true_s = sent(rate_hz)
    is_settled = true_s > EPOCH_S + naps.SETTLING_S
    read_s = np.where(is_settled, every(naps.LONGEST_NAP_S)(true_s), every(0.1)(true_s))
    assert np.std((stamp(read_s, 100) - true_s)[is_settled]) < 0.005
