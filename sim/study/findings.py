"""A study's findings in words and tables, the same for the terminal and for a page."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from sealegs.base.constants import TRIAL_S
from sealegs.pages.text import as_text
from sealegs.sim.study.analysis import Study
from sealegs.sim.study.cohort import Association, Participant
from sealegs.sim.study.eda import correlation

Table = tuple[list[str], list[list[object]]]  # a header and rows

MSDV_MEANING = (
    "MSDV, the motion sickness dose value, is the square root of the time integral of squared "
    f"virtual acceleration over one trial of {TRIAL_S:g} s. It has no frequency weighting, so it "
    "is not the MSDV of ISO 2631-1, and that standard's limits do not apply to it."
)
_MODEL_NAMES = {
    "light": "curiosity, light filter",
    "full": "curiosity, full filter",
    "subjective": "subjective reward",
    "q-learning": "Q-learning",
    "habit": "habit: repeat the last action",
    "chance": "coin toss",
}


def quantity_name(study: Study) -> str:
    return study.decoding.quantity.replace("_", " ").capitalize()


def findings(study: Study) -> dict[str, str]:
    options, (smoothed, spread) = study.options, study.smoothed
    is_chosen = options.epsilon is None and study.decoding.quantity == "curiosity"
    basis = " (by evidence)" if is_chosen else ""
    liking = "avoided" if options.p0 < 0.5 else "sought" if options.p0 > 0.5 else "neutral"
    found = {
        "Trials": f"{len(study.choices)}: {study.choices.describe_counts()}",
        "Decoder": f"{options.decoder}, epsilon {study.epsilon:g}{basis}, "
        f"p0 {options.p0:g} (sickness is {liking})",
        quantity_name(study): f"mean {smoothed.mean():+.2f}, from {smoothed.min():+.2f} to "
        f"{smoothed.max():+.2f}, typical sd {np.median(spread):.2f} (smoothed)",
        "Last belief in sickness": "{:.2f} resting, {:.2f} accelerating".format(
            *study.decoding.beliefs.sickness[-1]
        ),
    }
    for name, lagged in study.lagged.items():
        lag, peak = lagged.peak
        order = "information leads" if lag < 0 else "information follows" if lag else "in step"
        found[f"Information gain and {name}"] = (
            f"peak r {as_text(peak)} at lag {lag} trials ({lag * TRIAL_S:g} s): {order}"
        )
    found["Information gain out of range"] = f"{study.overshoots} trials"
    if eda := study.eda_correlations():
        found["Belief and skin conductance"] = ", ".join(
            f"r {as_text(r)} for {action}" for action, r in eda.items()
        )
    if study.truth and study.decoding.quantity == "curiosity":
        scores = (correlation(s, study.truth.curiosity) for s in (study.decoding.mean, smoothed))
        found["Against the simulated truth"] = "r {:.2f} filtered, {:.2f} smoothed".format(*scores)
    return found


def evidence_table(log_evidence: Mapping[str, float]) -> Table:
    habit = log_evidence["habit"]
    ranked = sorted(log_evidence.items(), key=lambda item: -item[1])
    header = ["Model", "Log evidence", "Over habit"]
    return header, [[_MODEL_NAMES[name], f"{e:.1f}", f"{e - habit:+.1f}"] for name, e in ranked]


def group_evidence_table(participants: Sequence[Participant]) -> Table:
    """Summed over the participants, with how many of them each model fits best."""
    each = [person.log_evidence for person in participants if person.log_evidence]
    header, rows = evidence_table({name: sum(own[name] for own in each) for name in each[0]})
    wins = Counter(_best_model(own) for own in each)
    return [*header, "Best for"], [[*row, wins[str(row[0])]] for row in rows]


def participant_table(participants: Sequence[Participant]) -> Table:
    header = ["Participant", "SSQ", "Class", "Curiosity", "Epsilon", "Rest/accelerate"]
    header += ["Well/sick", "Best model", "Caveats"]
    rows: list[list[object]] = []
    for person in participants:
        row: list[object] = [person.name, person.ssq, person.ssq_class, f"{person.curiosity:+.2f}"]
        if (counts := person.counts) and person.log_evidence:
            row += [person.epsilon, "{rest}/{accelerate}".format(**counts)]
            row += ["{well}/{sick}".format(**counts), _best_model(person.log_evidence)]
            row += [", ".join(person.caveats or ())]
        rows.append(row)
    return header[: len(rows[0])], rows


def _best_model(log_evidence: Mapping[str, float]) -> str:
    return _MODEL_NAMES[max(log_evidence, key=log_evidence.__getitem__)]


def class_table(association: Association) -> Table:
    header = ["SSQ class", "Negative curiosity", "Positive curiosity"]
    return header, [[name, *row] for name, row in association.counts.items()]


def association_findings(association: Association) -> dict[str, str]:
    if not (freedom := association.degrees_of_freedom):
        return {"No test": "it takes two SSQ classes and both signs of curiosity"}
    return {
        "Chi-square": f"{association.chi_square:.2f}, df {freedom}, "
        f"p {association.p_chi_square:.2g}",
        "Permutation p": f"{association.p_permutation:.2g} (the one to trust in a small study)",
        "Cramer's V": f"{association.cramers_v:.2f}",
    }
