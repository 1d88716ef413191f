"""The files in edge/models, through the tracker codec and the runtime."""

import numpy as np
import pytest

from sealegs.edge.kernels.event_schema import Estimate
from sealegs.edge.model.file import load_model, shipped_forecast
from sealegs.edge.pipeline import Pipeline
from sealegs.firmware_io.trackers.address import parse_tracker
from sealegs.firmware_io.trackers.decoder import Decoder
from sealegs.sim.emulators import encode
from sealegs.sim.wearer import simulate_wearer

RATE_HZ = 100


def p_sick(name, seed):
    """Times and estimates for a new wearer on a Flock, who gets sick between 40 and 100 s."""
    t = np.arange(125 * RATE_HZ) / RATE_HZ
    instants = encode("flock", simulate_wearer(np.interp(t, (40, 100), (0, 1)), RATE_HZ, seed))
    address = parse_tracker(f"flock:///dev/none?sensors=3&rate={RATE_HZ}")
    decoder, pipeline = Decoder(address), Pipeline(load_model(name), contents=address.contents)
    estimates = [
        (event.t, event.p_sick)
        for arrival_s, data in zip(t, instants, strict=True)
        for event in pipeline.push(decoder.decode(data, arrival_s))
        if isinstance(event, Estimate) and event.p_sick is not None
    ]
    return np.transpose(estimates)


@pytest.mark.parametrize("seed", range(5))
def test_the_demo_model_sees_a_new_wearer_get_sick(seed):
    t, p = p_sick("demo", seed)
    assert p[t <= 40].max() < 0.2
    assert p[t >= 100].min() > 0.8


def test_only_the_demo_model_is_marked_as_one():
    assert load_model("demo").card.demo_only
    assert not load_model("default").card.demo_only


@pytest.mark.parametrize("name", ["default", "demo"])
def test_the_models_carry_the_current_forecast(name):
    assert load_model(name).forecast == shipped_forecast()


def test_the_default_model_claims_no_more_than_it_has_shown():
    card = load_model("default").card
    assert (card.skill, card.details["people"]) == ("none", 66)
    assert "Ibragimov" in card.credit
    assert p_sick("default", 0).size == 0
