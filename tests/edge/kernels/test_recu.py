import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sealegs.base.arrays import new_state
from sealegs.edge.kernels.curiosity.elementary import exp, log, sigmoid
from sealegs.edge.kernels.curiosity.recu import Agent, choice_terms, start_agent, update_agent


@given(st.floats(-600, 600))
def test_exp_matches_the_c_library(x):
    assert math.isclose(exp(x), math.exp(x), rel_tol=1e-13)


@given(st.floats(1e-300, 1e300) | st.floats(0.5, 2))
def test_log_matches_the_c_library(x):
    assert math.isclose(log(x), math.log(x), rel_tol=1e-13)


def test_sigmoid_never_reaches_zero():
    assert 0 < sigmoid(-1e9) < 1e-250
    assert sigmoid(1e9) == 1


def test_agent_matches_the_golden_values(shared):
    golden = np.genfromtxt(shared / "reference/recu_golden.csv", delimiter=",", names=True)
    agent = new_state(Agent)[0]
    start_agent(agent, 0.8)
    columns = {
        "log_odds": "mean",
        "precision": "precision",
        "predicted": "pred_prob",
        "information": "info_gain",
    }
    for row in golden:
        update_agent(agent, int(row["action"]), int(row["outcome"]))
        for field, name in columns.items():
            expected = row[f"{name}_0"], row[f"{name}_1"]
            np.testing.assert_allclose(agent[field], expected, rtol=0, atol=1e-10)
        offset, slope = choice_terms(agent)
        assert abs(sigmoid(-offset - slope * row["curiosity"]) - row["p_next_action_0"]) < 1e-10


def test_an_averse_agent_avoids_what_made_it_sick():
    agent = new_state(Agent)[0]
    start_agent(agent, 0.2)
    for action in [0, 1] * 20:
        update_agent(agent, action, action)
    assert agent["belief"][0] < 0.5 < agent["belief"][1]
    assert choice_terms(agent)[0] < 0
