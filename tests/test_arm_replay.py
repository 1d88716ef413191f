"""The comparison behind `make test-arm`, which itself is too slow for the suite."""

import math

import pytest

from tools.arm_replay import largest_difference

EVENT = {"type": "estimate", "wearer": 0, "t": 20.0, "p_sick": 0.5, "risk": None}


def test_a_difference_in_a_number_is_sized_and_placed():
    assert largest_difference([EVENT], [dict(EVENT)])[0] == 0
    size, place = largest_difference([EVENT, EVENT], [EVENT, EVENT | {"p_sick": 0.75}])
    assert size == 0.25 and "p_sick at 20.0 s" in place


@pytest.mark.parametrize(
    "other", [[], [EVENT | {"risk": 0.0}], [EVENT | {"wearer": 1}], [EVENT | {"p_sick": math.nan}]]
)
def test_any_other_difference_is_beyond_every_tolerance(other):
    assert largest_difference([EVENT], other)[0] == math.inf
