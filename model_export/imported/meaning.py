"""What a model's outputs mean, and so how they become one probability of being sick."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sealegs.base.arrays import Floats
from sealegs.base.errors import ModelError, UsageError

# A model without skill lands on either side of 0.5, and reversing it would not help.
_REVERSED_BELOW_AUC = 0.45
_LOGITS_TO_THRESHOLD = 4  # a rating of zero gives 0.02, and twice the threshold 0.98
_ROUNDING = 0.02


@dataclass(frozen=True)
class StatedOutputs:
    """The options. None means not stated."""

    kind: str | None = None  # "probability" or "logit"
    sick_classes: tuple[int, ...] | None = None
    sick_above: float | None = None
    index: int | None = None  # among a model's several output tensors

    def chosen(self, names: list[str]) -> int:
        if self.index is None and len(names) == 1:
            return 0
        if self.index is None or self.index not in range(len(names)):
            listed = ", ".join(f"{i} for {name!r}" for i, name in enumerate(names))
            raise UsageError(f"Say which output is about sickness with --output-index: {listed}.")
        return self.index


@dataclass(frozen=True)
class Meaning:
    """p_sick = squash(gain * outputs + shift) @ weights + offset."""

    words: str
    squash: str = "linear"  # or "sigmoid" or "softmax"
    gain: float = 1.0
    shift: float = 0.0
    weights: tuple[float, ...] = (1.0,)
    offset: float = 0.0

    @property
    def is_scaled(self) -> bool:
        return (self.gain, self.shift) != (1, 0)

    @property
    def is_mixed(self) -> bool:
        return self.weights != (1,)


def count_outputs(shape: tuple[int | None, ...]) -> int:
    """`shape` is without the batch."""
    if any(size != 1 for size in shape[:-1]) or None in shape:
        raise ModelError(
            f"The model gives outputs of shape {shape}, not one result a window. "
            "Pool over time, or keep only the last step."
        )
    return (shape[-1] or 1) if shape else 1


def meaning_of(stated: StatedOutputs, count: int, kind: str | None) -> Meaning:
    """`kind` is what the file itself shows its `count` outputs to be, if anything."""
    if stated.sick_above is not None:
        return _rating(stated, count)
    if stated.kind == "logit" and kind == "probability":
        raise UsageError("The model already ends in a sigmoid or softmax. Drop --output-kind.")
    kind = stated.kind or kind
    questions = []
    if kind is None:
        rating = ", or --sick-above RATING if it predicts a rating" if count == 1 else ""
        questions.append(f"--output-kind logit or probability{rating}")
    if count > 1 and stated.sick_classes is None:
        questions.append(
            f"--sick-class with those of its classes 0 to {count - 1} that count as sick, "
            f"such as {'1' if count == 2 else '1,2'}"
        )
    if questions:
        raise UsageError(
            f"The file does not say what its output means. Add {'; and '.join(questions)}."
        )
    classes, last = set(stated.sick_classes or (1,)), max(count - 1, 1)
    if not classes < set(range(last + 1)):
        raise UsageError(f"--sick-class takes some, but not all, of the classes 0 to {last}.")
    squash = "linear" if kind == "probability" else "sigmoid" if count == 1 else "softmax"
    if count == 1:
        words = "the model's output" if squash == "linear" else "the sigmoid of the model's logit"
        if classes == {0}:
            return Meaning(f"one minus {words}", squash, weights=(-1.0,), offset=1.0)
        return Meaning(words, squash)
    words = f"the probability of class {' or '.join(map(str, sorted(classes)))}, of 0 to {last}"
    return Meaning(words, squash, weights=tuple(float(i in classes) for i in range(count)))


def _rating(stated: StatedOutputs, count: int) -> Meaning:
    threshold = stated.sick_above or 0.0
    if stated.kind or stated.sick_classes:
        raise UsageError("--sick-above is for a rating. Drop --output-kind and --sick-class.")
    if count != 1:
        raise UsageError(f"--sick-above needs one rating, not {count} outputs. Use --sick-class.")
    if not 1e-6 < threshold < 1e6:
        raise UsageError("--sick-above must be a rating above zero, on the model's own scale.")
    words = f"a curve of the predicted rating that passes 0.5 at {threshold:g}"
    return Meaning(words, "sigmoid", _LOGITS_TO_THRESHOLD / threshold, -_LOGITS_TO_THRESHOLD)


def check_probabilities(p_sick: Floats, labels: ArrayLike | None) -> None:
    """Refuse what is no probability, or is high for the well."""
    if not np.isfinite(p_sick).all():
        raise ModelError("The model gives NaN or infinity. Check that the data is as in training.")
    if p_sick.min() < -_ROUNDING or p_sick.max() > 1 + _ROUNDING:
        raise UsageError(
            f"Read as a probability, the output runs from {p_sick.min():.3g} to "
            f"{p_sick.max():.3g}. Correct --output-kind or --sick-class, or use --sick-above."
        )
    sick = np.asarray([] if labels is None else labels, float)
    known = ~np.isnan(sick)
    if len(np.unique(sick[known])) != 2:
        return
    from sklearn.metrics import roc_auc_score

    auc = float(roc_auc_score(sick[known], p_sick[known]))
    if auc < _REVERSED_BELOW_AUC:
        raise ModelError(
            f"The model scores below chance on these labels (AUC {auc:.2f}), so its output is "
            "probably reversed. Say which class is sick with --sick-class, such as 0; or, if it "
            "is right as it is, add --ignore-labels."
        )
