"""From a data set to a model file whose card says how good it is.

Five networks, each fitted without a fifth of the people, give everyone a held-out output.
Scores and calibration come from those. A sixth network, fitted on everyone, is exported.
"""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sealegs.base.errors import DataError, ModelError
from sealegs.edge.model.file import Card, Model, load_model, shipped_forecast
from sealegs.firmware_io.samples import Kind
from sealegs.model_export.data.datasets import Dataset
from sealegs.model_export.data.examples import Examples, cut_examples
from sealegs.model_export.data.folds import FOLDS, Fold, hold_out, make_folds, require_both_classes
from sealegs.model_export.evaluation.calibration import (
    calibration_error,
    cross_calibrate,
    fit_calibration,
)
from sealegs.model_export.evaluation.scores import gather, score
from sealegs.model_export.forecast.fit import fit_forecast
from sealegs.model_export.forecast.visits import visit_of
from sealegs.model_export.tflite.quantise import Quantised, quantise
from sealegs.model_export.training.fitting import Trainer, fit_side_by_side, take

log = logging.getLogger(__name__)

# `paper` takes windows end to end, as published. `stream` is cheap enough to overlap them.
_EVERY_S = {"paper": 20, "stream": 5}


def train(dataset: Dataset, architecture: str, name: str, seed: int, max_epochs: int) -> Model:
    if not any(entry.recording.contents.sensors for entry in dataset.entries):
        log.info("No recording has poses: refitting the forecast, and keeping the default network.")
        return replace(load_model(), forecast=_fit_forecast(dataset))
    features = dataset.features_for(architecture)
    examples = cut_examples(dataset, [features], _EVERY_S[architecture])
    sick, person = examples.sick, examples.person
    require_both_classes(sick, person)
    folds, stop = make_folds(sick, person, seed), hold_out(sick, person, seed)
    last = Fold(np.flatnonzero(~stop), np.flatnonzero(stop), np.empty(0, np.intp))
    stages = {f"fold {number} of {FOLDS}": fold for number, fold in enumerate(folds, 1)}
    (*fits, final), trainer = fit_side_by_side(
        partial(Trainer, architecture, features, seed, max_epochs),
        examples,
        stages | {"final network": last},
    )

    held_out = gather([fit.probability for fit in fits], folds, sick, person)
    scores = score(held_out)
    card = Card(name, architecture, dataset.data, dataset.credit, dataset.simulated)
    card = replace(card, auc=round(scores["auc"].value, 4), auc_interval=scores["auc"].interval)
    has_skill = card.skill == "shown"
    calibration = fit_calibration(held_out.probability, sick, has_skill)

    exported = _export(trainer, examples, last)
    details = examples.summary() | {
        "split": f"{FOLDS} folds by participant, stopped early on a fifth of the others",
        "scores": {metric: result.summary() for metric, result in scores.items()},
        "calibration_error": calibration_error(cross_calibrate(held_out, has_skill), sick),
        "seed": seed,
        "epochs": len(final.curve),
        # Training was stopped on these people, so their AUC is too high. Keep its loss to int8.
        "agreement": {k: v for k, v in exported.agreement.items() if not k.endswith("auc")},
        "trained_on": sorted(set().union(*examples.fingerprints)),
    }
    forecast = _best_forecast(dataset)
    card = replace(card, details=details)
    return Model(exported.flatbuffer, exported.features, card, forecast, *calibration)


def _export(trainer: Trainer, examples: Examples, fold: Fold) -> Quantised:
    inputs = examples.inputs[trainer.features]
    data = take(inputs, fold.fit), take(inputs, fold.stop), examples.sick[fold.stop]
    try:
        return quantise(trainer.network, trainer.features, *data)
    except ModelError as error:  # a larger file is better than losing the training
        log.info(f"{str(error).partition('. ')[0]}. Writing a float file instead.")
        return quantise(trainer.network, trainer.features, *data, as_float=True)


def _best_forecast(dataset: Dataset) -> dict[str, Any]:
    if any(entry.holds(Kind.REPORT) for entry in dataset.entries):
        try:
            return _fit_forecast(dataset)
        except DataError as error:
            log.info(f"Keeping the shipped forecast. {error}")
    return shipped_forecast()


def _fit_forecast(dataset: Dataset) -> dict[str, Any]:
    rated = (entry for entry in dataset.entries if entry.holds(Kind.REPORT))
    visits = [visit_of(entry.participant, entry.samples()) for entry in rated]
    return fit_forecast(visits, dataset.data, dataset.credit)
