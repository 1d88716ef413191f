import itertools
import math

import numpy as np
import pytest

from benchmarks.numpy_filters import NumpyFullFilter, NumpyLightFilter
from sealegs.base.arrays import layout, new_state
from sealegs.edge.kernels.curiosity.ifep import Curiosity, observe_trial, start_curiosity
from sealegs.sim.study.decoders.decoding import beliefs_of, resample
from sealegs.sim.study.decoders.full import decode_full
from sealegs.sim.study.decoders.light import decode_light, likeliest_epsilon
from sealegs.sim.study.decoders.rivals import decode_q_learning, habit_log_evidence
from sealegs.sim.study.simulator import Simulation, simulate
from tests.support.exact_decoder import decode_exactly


def rms(error):
    return np.sqrt(np.mean(np.square(error)))


def choices(agent):
    return agent.actions, agent.outcomes


@pytest.fixture
def golden(shared):
    return np.genfromtxt(shared / "reference/recu_golden.csv", delimiter=",", names=True)


def test_exact_decoder_matches_the_published_anchors(golden):
    exact = decode_exactly(golden["action"].astype(int), golden["outcome"].astype(int), 1.0, 0.8)
    rows = [49, 99, 199]
    assert exact.log_evidence == pytest.approx(-114.7816, abs=1e-3)
    assert exact.mean[rows] == pytest.approx([2.28050, 1.98195, 0.26493], abs=1e-3)
    assert exact.sd[rows] == pytest.approx([2.28141, 2.26263, 1.73627], abs=1e-3)
    assert exact.smoothed[rows] == pytest.approx([0.90702, 0.48389, 0.26493], abs=1e-3)


def test_derived_quantities_match_the_golden_values(golden):
    c = new_state(Curiosity)[0]
    start_curiosity(c, 1.0, 0.8, 0)
    agents = np.zeros(len(golden), c["agent"].dtype)
    for t, row in enumerate(golden):
        observe_trial(c, int(row["action"]), int(row["outcome"]))
        agents[t] = c["agent"]
    agent = Simulation(None, None, np.roll(golden["curiosity"], 1), None, None, agents)
    derived = {
        "confidence": beliefs_of(agents).confidence,
        "exp_reward": agent.expected_reward,
        "utility": agent.utility,
    }
    for name, values in derived.items():
        expected = np.stack([golden[f"{name}_0"], golden[f"{name}_1"]], axis=1)
        np.testing.assert_allclose(values, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize(("seed", "epsilon", "p0"), [(0, 1.0, 0.2), (1, 1.0, 0.2), (2, 0.5, 0.8)])
def test_device_filter_follows_the_exact_decoder(seed, epsilon, p0):
    data = choices(simulate(1000, seed, p0))
    light, exact = decode_light(*data, epsilon, p0, seed), decode_exactly(*data, epsilon, p0)
    assert rms(light.mean - exact.mean) < 0.08
    assert rms(light.sd - exact.sd) < 0.08
    assert light.log_evidence == pytest.approx(exact.log_evidence, abs=0.5)
    assert rms(light.smoothed()[0] - exact.smoothed) < 0.4 * rms(light.mean - exact.smoothed)
    assert (light.smoothed()[1] <= light.sd + 1e-12).all()


def test_simulated_curiosity_is_recovered():
    scores = []
    for seed in range(20):
        agent = simulate(1000, seed, 0.8)
        light = decode_light(*choices(agent), 0.5, 0.8, seed)
        scores.append(np.corrcoef([agent.curiosity, light.mean, light.smoothed()[0]])[0, 1:])
    assert (np.mean(scores, axis=0) >= [0.81, 0.94]).all()


def test_evidence_picks_a_fitting_epsilon():
    assert likeliest_epsilon(*choices(simulate(1000, 3, 0.2)), 0.2, 0) in (0.5, 1.0)


def test_restarting_forgets_the_wearer_and_the_seed_matters():
    def estimates(c, seed):
        start_curiosity(c, 1.0, 0.2, seed)
        trials = zip(*choices(simulate(30, 0, 0.2)), strict=True)
        return [observe_trial(c, *trial) or float(c["curiosity"]) for trial in trials]

    c = new_state(Curiosity)[0]
    assert estimates(c, 7) == estimates(c, 7) != estimates(c, 2**32)
    assert layout(Curiosity).itemsize < 48_000


@pytest.mark.parametrize("epsilon", [0.01, 1.0, 10.0])
@pytest.mark.parametrize("outcome", [0, 1])
def test_a_switch_after_days_of_one_action_stays_finite(epsilon, outcome):
    actions = np.repeat([0, 1, 0, 1, 0], [20_000, 1, 3000, 3000, 5])
    data = actions, np.full(len(actions), outcome)
    for decoding in (
        decode_light(*data, epsilon, 0.2, 0),
        decode_full(*data, epsilon, 0.2, 0, 160),
        decode_full(*data, epsilon, 0.2, 0, 160, subjective=True),
    ):
        values = decoding.mean, decoding.sd, np.log(decoding.p_action), *decoding.smoothed()
        assert np.isfinite(values).all()
        assert np.isfinite(decoding.beliefs.confidence).all()


@pytest.mark.parametrize("p0", [0.2, 0.8])
def test_filters_agree_with_their_numpy_twins(p0):
    # Later, two runs of the full filter drift apart, as few draws of its constants survive.
    data = [series[:30] for series in choices(simulate(120, 4, p0))]
    for decoding, twin in (
        (decode_light(*data, 1.0, p0, 0), NumpyLightFilter(1.0, p0, 1)),
        (decode_full(*data, 1.0, p0, 0, 20_000), NumpyFullFilter(1.0, p0, 1, 20_000)),
    ):
        mean, sd = np.transpose([twin.observe(*trial) for trial in zip(*data, strict=True)])
        assert rms(decoding.mean - mean) < 0.15
        assert rms(decoding.sd - sd) < 0.15


def test_each_rival_wins_on_choices_of_its_own_kind():
    rng = np.random.default_rng(0)
    values, actions, outcomes = np.zeros(2), [], []
    for t in range(400):
        action = int(rng.random() < 1 / (1 + math.exp(3 * (values[0] - values[1]))))
        outcome = int(rng.random() < (0.85, 0.15)[action ^ t // 25 % 2])
        values += 0.7 * (np.eye(2)[action] * (1 - outcome) - values)
        actions, outcomes = [*actions, action], [*outcomes, outcome]
    learner, curious = (np.array(actions), np.array(outcomes)), choices(simulate(400, 0, 0.2))
    habitual = np.cumsum(rng.random(400) < 0.2) % 2, rng.integers(0, 2, 400)
    for winner, data in enumerate((curious, learner, habitual)):
        light = decode_light(*data, 1.0, 0.2, 0)
        q_learning = decode_q_learning(*data, light.beliefs, 0.2, 0, 2000)
        evidence = light.log_evidence, q_learning.log_evidence, habit_log_evidence(data[0])
        assert np.argmax(evidence) == winner


def test_subjective_reward_rises_for_one_who_only_avoids_sickness():
    rng = np.random.default_rng(0)
    actions = np.append(np.arange(20) % 2, np.zeros(60, int))
    avoider = decode_full(actions, actions, 1.0, 0.2, 0, 5000, subjective=True)
    tosses = rng.integers(0, 2, 80)
    indifferent = decode_full(tosses, tosses, 1.0, 0.2, 0, 5000, subjective=True)
    assert avoider.mean[-1] > 2 > -2 > indifferent.mean[-1]


def test_habit_evidence_is_a_distribution_over_sequences():
    sequences = itertools.product([0, 1], repeat=6)
    assert sum(math.exp(habit_log_evidence(np.array(s))) for s in sequences) == pytest.approx(1)


def test_resampling_copies_in_proportion_to_weight():
    rng = np.random.default_rng(0)
    weights = rng.random(1000) ** 8
    copies = np.bincount(resample(weights, rng), minlength=1000)
    assert copies.sum() == 1000
    assert (abs(copies - 1000 * weights / weights.sum()) < 1).all()
