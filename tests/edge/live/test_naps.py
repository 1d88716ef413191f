import pytest

from sealegs.edge.live.naps import Naps


@pytest.mark.parametrize(
    ("bytes_per_s", "age_s", "has_apps", "expected_s"),
    [
        ([1200], 60, False, 0.5),
        ([1200], 10, False, 0.1),
        ([1200], 60, True, 0.1),
        ([1200, 40_960], 60, False, 0.05),
    ],
)
def test_a_nap_suits_the_fastest_port_a_new_clock_and_apps(
    bytes_per_s, age_s, has_apps, expected_s
):
    naps = Naps(has_apps)
    for port, rate in enumerate(bytes_per_s):
        naps.connect(port, 100.0)
        naps.count(port, rate * age_s)
    assert naps.next_s(100.0 + age_s) == pytest.approx(expected_s, abs=1e-3)
