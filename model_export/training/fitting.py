"""The models that can be compared, each fitted afresh on a fold."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from sealegs.base.arrays import Flags, Floats, Indices
from sealegs.edge.model.features import Features
from sealegs.model_export.data.examples import Examples
from sealegs.model_export.data.folds import Fold
from sealegs.model_export.data.network_inputs import InputArray
from sealegs.model_export.training.networks import paper_network, rnn_network, stream_network

log = logging.getLogger(__name__)

PATIENCE = 10
_BATCH = 32
_CLASSIC_POOL_ROWS = 6  # 60 Hz to 10 Hz, so that a classic model has 200 values a channel


class Fit(NamedTuple):
    probability: Floats  # of the fold's test windows
    curve: Floats  # (epochs, 4): loss and accuracy on the fit windows, then on the stop windows


@dataclass(frozen=True)
class Recipe:
    build: Callable[[Features], Any]
    learning_rate: float = 0.001
    flips_channels: bool = False  # which way a person sways says nothing, so vary it


RECIPES = {
    "rnn": Recipe(rnn_network),
    "paper": Recipe(paper_network),
    "stream": Recipe(stream_network, learning_rate=0.003, flips_channels=True),
}


class Trainer:
    """One Keras network, put back to its first weights for each fit so that it is traced once."""

    def __init__(self, name: str, features: Features, seed: int, max_epochs: int) -> None:
        self.features, self.recipe = features, RECIPES[name]
        self._seed, self._max_epochs = seed, max_epochs
        keras.utils.set_random_seed(seed)
        self.network = self.recipe.build(features)
        optimizer = keras.optimizers.Adam(self.recipe.learning_rate)
        optimizer.build(self.network.trainable_variables)
        # XLA's CPU convolutions are several times slower than the stock ones.
        self.network.compile(
            optimizer, "binary_crossentropy", metrics=["accuracy"], jit_compile=False
        )
        # Keras's own `train_on_batch` spends a third as long again in Python.
        shapes = [tf.TensorSpec(tensor.shape) for tensor in self.network.inputs]
        batch = shapes if shapes[1:] else shapes[0]
        self._step = tf.function(self.network.train_step).get_concrete_function(
            (batch, tf.TensorSpec([None]))
        )
        self._predict = tf.function(self.network.predict_step).get_concrete_function((batch,))
        self.is_cancelled = False
        variables = (*self.network.variables, *optimizer.variables)
        self._start = [(variable, variable.numpy()) for variable in variables]

    def fit(self, examples: Examples, fold: Fold, stage: str) -> Fit:
        """Adam on cross-entropy until the stop windows have not improved for PATIENCE epochs."""
        for variable, value in self._start:
            variable.assign(value)
        rng, inputs = np.random.default_rng(self._seed), examples.inputs[self.features]
        curve, best_epoch, best_weights = [], 0, self.network.get_weights()
        for epoch in range(self._max_epochs):
            trained = self._run_epoch(inputs, examples.sick, fold.fit, rng)
            stopped = _loss_and_accuracy(self.predict(inputs, fold.stop), examples.sick[fold.stop])
            curve.append((*trained, *stopped))
            log.info(
                f"{stage}, epoch {epoch + 1}: loss {trained[0]:.3f}, held out {stopped[0]:.3f}"
            )
            if stopped[0] <= curve[best_epoch][2]:
                best_epoch, best_weights = epoch, self.network.get_weights()
            elif epoch - best_epoch >= PATIENCE:
                break
        self.network.set_weights(best_weights)
        return Fit(self.predict(inputs, fold.test), np.array(curve))

    def identity(self) -> bytes:
        """What decides a fit, apart from the data. The first weights stand for the layers."""
        recipe = self.recipe.learning_rate, self.recipe.flips_channels, PATIENCE, _BATCH
        settings = repr((recipe, self._seed, self._max_epochs)).encode()
        return settings + b"".join(value.tobytes() for _, value in self._start)

    def predict(self, inputs: list[InputArray], windows: Indices) -> Floats:
        outputs = [self._predict((take(inputs, rows),)) for rows in _batches(windows)]
        return np.concatenate([np.empty(0), *outputs], axis=None)

    def _run_epoch(
        self, inputs: list[InputArray], sick: Flags, windows: Indices, rng: np.random.Generator
    ) -> tuple[float, float]:
        self.network.reset_metrics()
        for rows in _batches(rng.permutation(windows)):
            if self.is_cancelled:
                raise CancelledError
            batch = take(inputs, rows)
            if self.recipe.flips_channels:
                # A whole second's worth of signs, since NumPy is slow over rows of six.
                signs = rng.choice((-1, 1), (len(rows), 1, 1, len(self.features.channels)))
                batch[0] *= np.repeat(signs.astype(np.float32), batch[0].shape[2], axis=2)
            so_far = self._step((batch, sick[rows].astype(np.float32)))
        return float(so_far["loss"]), float(so_far["accuracy"])


def fit_side_by_side(
    new_trainer: Callable[[], Trainer],
    examples: Examples,
    stages: dict[str, Fold],
    fit_one: Callable[[Trainer, Examples, Fold, str], Fit] = Trainer.fit,
) -> tuple[list[Fit], Trainer]:
    """A fit for each stage, and a trainer that holds the last one's weights.

    As many run at once as there are cores. Each gives what it would give alone.
    """
    trainers = [new_trainer() for _ in range(min(len(stages), os.cpu_count() or 1))]
    idle = trainers.copy()

    def fit(stage: str) -> tuple[Fit, Any]:
        trainer = idle.pop()
        try:
            return fit_one(trainer, examples, stages[stage], stage), trainer.network.get_weights()
        finally:
            idle.append(trainer)

    with ThreadPoolExecutor(len(trainers)) as pool:
        try:
            fits, weights = zip(*pool.map(fit, stages), strict=True)
        finally:  # as after Ctrl-C
            for trainer in trainers:
                trainer.is_cancelled = True
    trainers[0].network.set_weights(weights[-1])
    return list(fits), trainers[0]


def take(inputs: list[InputArray], rows: Indices) -> Any:
    """Some windows, as Keras wants them: a lone input bare, several in a list."""
    return inputs[0][rows] if len(inputs) == 1 else [part[rows] for part in inputs]


def fit_classic(name: str, examples: Examples, features: Features, fold: Fold, seed: int) -> Fit:
    """scikit-learn's defaults. Nothing stops early, so the stop windows are fitted on too."""
    if name == "time":
        table = examples.t[:, None] / 60
    else:
        (windows,) = examples.inputs[features]
        pools = windows.reshape(len(windows), -1, _CLASSIC_POOL_ROWS, windows.shape[2])
        table = pools.mean(axis=2).reshape(len(windows), -1)
    rows = np.union1d(fold.fit, fold.stop)
    model = {
        "svm": SVC(),
        "knn": KNeighborsClassifier(),
        "tree": DecisionTreeClassifier(random_state=seed),
        "time": LogisticRegression(),
    }[name].fit(table[rows], examples.sick[rows])
    if name == "svm":
        return Fit(expit(model.decision_function(table[fold.test])), np.empty((0, 4)))
    return Fit(model.predict_proba(table[fold.test])[:, 1], np.empty((0, 4)))


def _batches(windows: Indices) -> list[Indices]:
    return np.array_split(windows, -(-len(windows) // _BATCH)) if len(windows) else []


def _loss_and_accuracy(probability: Floats, sick: Flags) -> tuple[float, float]:
    of_truth = np.where(sick, probability, 1 - probability)
    return float(-np.log(np.maximum(of_truth, 1e-7)).mean()), float((of_truth > 0.5).mean())
