"""From a data set to a model file whose card says how good it is.

Five networks, each blind to a fifth of the people, give everyone a held-out output. Scores and
calibration come from those. A sixth network, fitted the same way on everyone, is exported.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from edge.forecast import shipped_forecast
from edge.model_file import Card, Model, load_model
from firmware_io.errors import DataError, ModelError
from firmware_io.jit import Floats
from firmware_io.samples import Kind
from model_export.calibration import calibration_error, cross_calibrate, fit_calibration
from model_export.datasets import Dataset, Entry, Note
from model_export.examples import Examples, cut_examples, network_inputs
from model_export.export import Quantised, quantise
from model_export.fitting import Trainer, prefixed, take
from model_export.forecast_fit import Session, fit_forecast
from model_export.scores import gather, score
from model_export.splits import FOLDS, Fold, hold_out, make_folds, require_both_classes

# `paper` takes windows end to end, as published. `stream` is cheap enough to overlap them.
_EVERY_S = {"paper": 20, "stream": 5}

Traces = dict[Entry, tuple[Floats, Floats]]


def train(
    dataset: Dataset, architecture: str, name: str, seed: int, max_epochs: int, note: Note
) -> Model:
    if not any(entry.recording.contents.sensors for entry in dataset.entries):
        note("No recording has poses: refitting the forecast, and keeping the default network.")
        return replace(load_model(), forecast=_fit_forecast(dataset, {}))
    features = dataset.features_for(architecture)
    examples = cut_examples(dataset, [features], _EVERY_S[architecture], note)
    sick, person = examples.sick, examples.person
    require_both_classes(sick, person)
    trainer = Trainer(architecture, features, seed, max_epochs)

    folds, outputs, traces = make_folds(sick, person, seed), [], Traces()
    for number, fold in enumerate(folds, 1):
        fit = trainer.fit(examples, fold, prefixed(f"fold {number} of {FOLDS}", note))
        outputs.append(fit.probability)
        traces |= _traces(trainer, examples, fold)
    held_out = gather(outputs, folds, sick, person)
    scores = score(held_out)
    card = Card(name, architecture, dataset.data, dataset.credit, dataset.simulated)
    card = replace(card, auc=round(scores["auc"].value, 4), auc_interval=scores["auc"].interval)
    has_skill = card.skill == "shown"
    calibration = fit_calibration(held_out.probability, sick, has_skill)

    stop = hold_out(sick, person, seed)
    last = Fold(np.flatnonzero(~stop), np.flatnonzero(stop), np.empty(0, np.intp))
    epochs = len(trainer.fit(examples, last, prefixed("final network", note)).curve)
    exported = _export(trainer, examples, last, note)
    details = examples.summary() | {
        "split": f"{FOLDS} folds by participant, stopped early on a fifth of the others",
        "scores": {metric: result.summary() for metric, result in scores.items()},
        "calibration_error": calibration_error(cross_calibrate(held_out, has_skill), sick),
        "seed": seed,
        "epochs": epochs,
        # These people chose the epoch, so their AUC flatters. Only its loss to int8 is telling.
        "agreement": {k: v for k, v in exported.agreement.items() if not k.endswith("auc")},
        "trained_on": sorted(set().union(*examples.fingerprints)),
    }
    p_sick = {entry: (t, calibration.apply(output)) for entry, (t, output) in traces.items()}
    forecast = _best_forecast(dataset, p_sick if has_skill else {}, note)
    card = replace(card, details=details)
    return Model(exported.flatbuffer, exported.features, card, forecast, *calibration)


def _traces(trainer: Trainer, examples: Examples, fold: Fold) -> Traces:
    """The network's output all through the recordings of people it has not seen."""
    traces = {}
    for person in np.unique(examples.person[fold.test]):
        for entry in examples.participants[person]:
            if entry.holds(Kind.REPORT):
                every_s = _EVERY_S["stream"]
                t, inputs = network_inputs(entry.recording.samples(), trainer.features, every_s)
                traces[entry] = t, trainer.predict(inputs, np.arange(len(t)))
    return traces


def _export(trainer: Trainer, examples: Examples, fold: Fold, note: Note) -> Quantised:
    inputs = examples.inputs[trainer.features]
    data = take(inputs, fold.fit), take(inputs, fold.stop), examples.sick[fold.stop]
    try:
        return quantise(trainer.network, trainer.features, *data)
    except ModelError as error:  # a larger file is better than losing the training
        note(f"{str(error).partition('. ')[0]}. Writing a float file instead.")
        return quantise(trainer.network, trainer.features, *data, as_float=True)


def _best_forecast(dataset: Dataset, p_sick: Traces, note: Note) -> dict[str, Any]:
    if any(entry.holds(Kind.REPORT) for entry in dataset.entries):
        try:
            return _fit_forecast(dataset, p_sick)
        except DataError as error:
            note(f"Keeping the shipped forecast. {error}")
    return shipped_forecast()


def _fit_forecast(dataset: Dataset, p_sick: Traces) -> dict[str, Any]:
    sessions = []
    for entry in dataset.entries:
        if entry.holds(Kind.REPORT):
            samples = entry.recording.samples()
            needed = samples["kind"] >= Kind.RIG
            needed[0] = True  # times count from it
            sessions.append(Session(entry.participant, samples[needed], p_sick.get(entry)))
    return fit_forecast(sessions, dataset.data, dataset.credit)
