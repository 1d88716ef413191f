"""The paper's figures for one study, as parts of a page."""

from functools import partial

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.pages.charts import Axis, Mark, band, chart, dots, line
from sealegs.pages.html import Html, columns, facts, notice, table
from sealegs.sim.study.analysis import Study
from sealegs.sim.study.choices import Choices
from sealegs.sim.study.decoders.decoding import ACTIONS
from sealegs.sim.study.findings import evidence_table, findings, quantity_name

PROBABILITY = Axis(limits=(0, 1))
_ACTION_COLOURS = ("blue", "orange")
_DOING = ("resting", "accelerating")
_Z_95 = 1.96


def study_panels(study: Study, x: Floats, axis: Axis) -> list[Html]:
    """`x` places each trial along `axis`."""
    return [
        *map(notice, study.warnings()),
        _drift_chart(study, x, axis),
        choice_chart(study.choices, x, axis),
        columns(*_belief_charts(study, x, axis), _lag_chart(study)),
        facts(findings(study)),
        table(*evidence_table(study.log_evidence)),
    ]


def choice_chart(choices: Choices, x: Floats, axis: Axis) -> Html:
    sick = choices.outcomes == 1
    level = choices.actions + np.where(sick, 0.14, -0.14)
    well_dots = dots(x[~sick], level[~sick], "well", "grey")
    y = Axis(limits=(-0.5, 1.5), ticks={0: "rest", 1: "accel."})
    marks = well_dots, dots(x[sick], level[sick], "sick", "red")
    return chart("Actions and outcomes", *marks, x=axis, y=y, height=100 if axis.label else 84)


def _drift_chart(study: Study, x: Floats, axis: Axis) -> Html:
    mean, sd = study.smoothed
    marks = [
        band(x, mean - _Z_95 * sd, mean + _Z_95 * sd, "95% band", "purple"),
        line(x, study.decoding.mean, "filtered, as known at the time", "grey"),
        line(x, mean, "smoothed", "purple"),
    ]
    if study.truth and study.decoding.quantity == "curiosity":
        marks.append(line(x, study.truth.curiosity, "simulated truth", "green", dashed=True))
    return chart(quantity_name(study), *marks, x=axis, height=190)


def _belief_charts(study: Study, x: Floats, axis: Axis) -> list[Html]:
    def pair(values: Floats) -> list[Mark]:
        return [line(x, values[:, i], ACTIONS[i], _ACTION_COLOURS[i]) for i in range(2)]

    half = partial(chart, x=axis, half=True, height=150)
    beliefs, truth = study.decoding.beliefs, study.truth
    low, high = _belief_band(beliefs.sickness, beliefs.confidence)
    charts = []
    for i, (doing, colour) in enumerate(zip(_DOING, _ACTION_COLOURS, strict=True)):
        marks = [
            band(x, low[:, i], high[:, i], "1 sd", colour),
            line(x, beliefs.sickness[:, i], colour=colour),
            *([line(x, truth.p_sick[:, i], "truth", "grey", dashed=True)] if truth else []),
        ]
        charts.append(half(f"Belief in sickness when {doing}", *marks, y=PROBABILITY))
    choice = [line(x, truth.p_accelerate, "truth", "grey", dashed=True)] if truth else []
    choice.append(line(x, study.p_accelerate, colour="orange"))
    charts += [
        half("Confidence in each belief", *pair(beliefs.confidence), y=Axis(scale="log")),
        half("Expected information gain (nats)", *pair(beliefs.information_gain)),
        half("Probability of accelerating", *choice, y=PROBABILITY),
    ]
    if truth:
        charts.append(half("Expected reward", *pair(truth.expected_reward)))
        charts.append(half("Expected net utility", *pair(truth.utility)))
    if study.eda_phasic is not None:
        conductance = line(x, study.eda_phasic, colour="green")
        charts.append(half("Phasic skin conductance (\N{MICRO SIGN}S)", conductance))
    return charts


def _belief_band(belief: Floats, confidence: Floats) -> tuple[Floats, Floats]:
    """One sd either side in log-odds, where the belief is Gaussian."""
    log_odds, sd = np.log(belief / (1 - belief)), confidence**-0.5 / (belief * (1 - belief))
    return (1 + np.tanh((log_odds - sd) / 2)) / 2, (1 + np.tanh((log_odds + sd) / 2)) / 2


def _lag_chart(study: Study) -> Html:
    marks = [
        line(lagged.lags, lagged.correlation, name, colour)
        for (name, lagged), colour in zip(study.lagged.items(), ("purple", "green"), strict=True)
    ]
    title = f"Information gain against {quantity_name(study).lower()}"
    x = Axis("lag in trials of 8 s; below 0 information leads")
    return chart(title, *marks, x=x, y=Axis("r", (-1, 1)), half=True, height=150)
