"""Comparing models on the same windows and folds, and scoring an exported file."""

import hashlib
import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sealegs import __version__
from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError
from sealegs.base.writing import writing
from sealegs.edge.model.file import Model
from sealegs.model_export.data.datasets import Dataset
from sealegs.model_export.data.examples import Examples, cut_examples
from sealegs.model_export.data.folds import FOLDS, Fold, make_folds, require_both_classes
from sealegs.model_export.evaluation.calibration import (
    Calibration,
    calibration_error,
    cross_calibrate,
)
from sealegs.model_export.evaluation.scores import (
    Predictions,
    Score,
    gather,
    interval_of,
    paired_p_value,
    score,
)
from sealegs.model_export.tflite.inference import predict
from sealegs.model_export.training.fitting import (
    RECIPES,
    Fit,
    Trainer,
    fit_classic,
    fit_side_by_side,
    take,
)

log = logging.getLogger(__name__)

_WINDOW_S = 20  # end to end: overlapping windows would leak across the split by window


@dataclass(frozen=True)
class Result:
    """One model under one split."""

    predictions: Predictions
    scores: dict[str, Score]
    calibrated: Floats  # what its file would report
    curves: list[Floats]  # of each fold, for a network

    def summary(self) -> dict[str, Any]:
        return {metric: result.summary() for metric, result in self.scores.items()} | {
            "calibration_error": calibration_error(self.calibrated, self.predictions.sick),
            "epochs": [len(curve) for curve in self.curves],
        }


class Window(NamedTuple):
    participant: str
    file: str
    end_s: float


@dataclass(frozen=True)
class Evaluation:
    about: dict[str, Any]
    results: dict[str, dict[str, Result]]  # by split, then by model
    windows: list[Window]  # in the order of each result's predictions

    def summary(self) -> dict[str, Any]:
        splits = {
            split: {
                "models": {name: result.summary() for name, result in results.items()},
                "differences": _differences(results),
            }
            for split, results in self.results.items()
        }
        return self.about | {"splits": splits}


@dataclass(frozen=True)
class Plan:
    models: tuple[str, ...]
    splits: tuple[str, ...]  # "participant", "window"
    seed: int
    max_epochs: int
    cache: Path | None = None  # keeps each network's finished folds


def compare(dataset: Dataset, plan: Plan) -> Evaluation:
    # Both kinds are always cut, so that the choice of models never changes the windows.
    kinds = [dataset.features_for("paper"), dataset.features_for("stream")]
    examples = cut_examples(dataset, kinds, _WINDOW_S)
    sick, person = examples.sick, examples.person
    require_both_classes(sick, person)
    groups = {"participant": person, "window": np.arange(len(sick))}
    results: dict[str, dict[str, Result]] = {split: {} for split in plan.splits}
    for name in plan.models:
        features = dataset.features_for(name)
        folds = {split: make_folds(sick, groups[split], plan.seed) for split in plan.splits}
        stages = {
            f"{name} by {split}, fold {number} of {FOLDS}": fold
            for split in folds
            for number, fold in enumerate(folds[split], 1)
        }
        if name in RECIPES:
            new_trainer = partial(Trainer, name, features, plan.seed, plan.max_epochs)
            fits, _ = fit_side_by_side(
                new_trainer, examples, stages, partial(_fit_once, plan.cache)
            )
        else:
            fits = []
            for stage, fold in stages.items():
                fits.append(fit_classic(name, examples, features, fold, plan.seed))
                log.info(f"{stage}, fitted")
        for split, own in folds.items():
            results[split][name] = _result([fits.pop(0) for _ in own], own, examples)
    about = _about(dataset, examples) | {"seed": plan.seed, "max_epochs": plan.max_epochs}
    return Evaluation(about, results, _windows(examples))


def score_file(model: Model, dataset: Dataset) -> Evaluation:
    """The file's own `p_sick`, on everyone it is not known to have been trained on."""
    examples = cut_examples(dataset, [model.features], model.features.window_s)
    trained_on = set(model.card.details.get("trained_on", ()))
    seen = [person for person, marks in enumerate(examples.fingerprints) if marks & trained_on]
    unseen = np.flatnonzero(~np.isin(examples.person, seen))
    if not len(unseen):
        raise DataError(
            "This model was trained on all of these people, so a score would flatter it. "
            "Give it other people's recordings."
        )
    if seen:
        log.info(f"Left out {len(seen)} people whose recordings the model was trained on.")
    if not trained_on:
        log.info("The card lists no training data. The score holds only if these are new people.")
    sick, person = examples.sick[unseen], examples.person[unseen]
    require_both_classes(sick, person)
    output = predict(model.flatbuffer, take(examples.inputs[model.features], unseen))
    p_sick = Calibration(model.slope, model.intercept).apply(output)
    predictions = Predictions(p_sick, sick, person, np.zeros_like(person))
    about = _about(dataset, replace(examples, sick=sick, person=person))
    result = Result(predictions, score(predictions), p_sick, [])
    about |= {"checked_against_training_data": bool(trained_on)}
    windows = _windows(examples)
    results = {"participant": {model.card.name: result}}
    return Evaluation(about, results, [windows[index] for index in unseen])


def with_score(model: Model, evaluation: Evaluation) -> Model:
    """The model with `score_file`'s result as its headline score. Earlier ones stay in the card."""
    (result,) = evaluation.results["participant"].values()
    earlier = model.card.details.get("evaluations", [])
    details = model.card.details | {"evaluations": [*earlier, evaluation.about | result.summary()]}
    auc = result.scores["auc"]
    card = replace(model.card, auc=round(auc.value, 4), auc_interval=auc.interval, details=details)
    return replace(model, card=card)


def _fit_once(
    cache: Path | None, trainer: Trainer, examples: Examples, fold: Fold, stage: str
) -> Fit:
    if cache is None:
        return trainer.fit(examples, fold, stage)
    digest = hashlib.sha256(__version__.encode() + trainer.identity())
    for array in (*examples.inputs[trainer.features], examples.sick, *vars(fold).values()):
        digest.update(np.ascontiguousarray(array).data)
    path = cache / f"{digest.hexdigest()[:24]}.npz"
    if not path.exists():
        with writing(path) as file:
            np.savez(file, *trainer.fit(examples, fold, stage))
    with np.load(path) as saved:
        return Fit(*saved.values())


def _result(fits: list[Fit], folds: list[Fold], examples: Examples) -> Result:
    predictions = gather([fit.probability for fit in fits], folds, examples.sick, examples.person)
    scores = score(predictions)
    calibrated = cross_calibrate(predictions, has_skill=scores["auc"].interval[0] > 0.5)
    return Result(predictions, scores, calibrated, [fit.curve for fit in fits if len(fit.curve)])


def _differences(results: dict[str, Result]) -> dict[str, Any]:
    """Each model against `paper`, or against the last one when `paper` was left out."""
    reference = "paper" if "paper" in results else list(results)[-1]
    differences, theirs = {}, results[reference].scores
    for name, result in results.items():
        if name != reference:
            ours = result.scores
            differences[name] = {
                "against": reference,
                "auc_difference": {
                    "value": round(ours["auc"].value - theirs["auc"].value, 4),
                    "interval": interval_of(ours["auc"].resampled - theirs["auc"].resampled),
                },
                "p_values": {key: paired_p_value(ours[key], theirs[key]) for key in ours},
            }
    return differences


def _windows(examples: Examples) -> list[Window]:
    rows = zip(
        *(a.tolist() for a in (examples.person, examples.recording, examples.t)), strict=True
    )
    people = examples.participants
    return [Window(people[who][0].name, str(people[who][own].path), t) for who, own, t in rows]


def _about(dataset: Dataset, examples: Examples) -> dict[str, Any]:
    about = {"data": dataset.data, "credit": dataset.credit, "simulated": dataset.simulated}
    return about | {"sensors": list(dataset.sensors)} | examples.summary()
