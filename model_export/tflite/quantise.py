"""Quantising a Keras network, and refusing the result if it no longer agrees with the network."""

from dataclasses import dataclass, replace
from typing import Any

import keras
import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import roc_auc_score

from sealegs.base.arrays import Floats
from sealegs.base.errors import ModelError
from sealegs.edge.model.features import Features
from sealegs.edge.model.file import MAX_FILE_BYTES
from sealegs.model_export.tflite.flatbuffer import write_flatbuffer
from sealegs.model_export.tflite.graph import Graph
from sealegs.model_export.tflite.inference import Batch, as_arrays, predict
from sealegs.model_export.tflite.models import layers_of, stream_graph, window_graph
from sealegs.model_export.tflite.tensors import Array

MAX_MEAN_ERROR = 0.01
MAX_AUC_LOSS = 0.005
# With closer outputs or fewer windows, one int8 step moves the AUC by more than its limit.
_MIN_SPREAD_FOR_AUC, _MIN_WINDOWS_FOR_AUC = 0.2, 200
_HEADROOM = 1.25  # for a wearer who stands or turns a little beyond the calibration data
_MAX_CALIBRATION_ROWS = 300_000


@dataclass(frozen=True)
class Quantised:
    flatbuffer: bytes
    features: Features  # what to feed it; a fixed scaler differs from the network's own
    agreement: dict[str, Any]  # with the Keras network, on the check windows


@np.errstate(all="ignore")  # an overflow is reported by name
def quantise(
    network: keras.Model,
    features: Features,
    calibration_inputs: Batch,
    check_inputs: Batch,
    check_labels: ArrayLike | None = None,
    as_float: bool = False,
) -> Quantised:
    """Convert `network` to full-integer int8, or to float. Raises ModelError if it drifts."""
    _require_finite(network)
    calibration, check = as_arrays(calibration_inputs), as_arrays(check_inputs)
    fed: list[Array] = check
    if features.is_stream:
        graph = stream_graph(
            network, *(_spread(part, features.window_rows) for part in calibration)
        )
    else:
        gain, shift = _input_scaler(network, calibration[0], features)
        graph = window_graph(network, _spread(calibration[0], features.window_rows), gain, shift)
        fed, features = [(check[0] - shift) / gain], _rescaled(features, gain, shift)
    flatbuffer, agreement = _checked(network, graph, check, fed, check_labels, as_float)
    return Quantised(flatbuffer, features, agreement)


@np.errstate(all="ignore")
def quantise_as_is(
    network: keras.Model, calibration: Array, check: Array, as_float: bool
) -> tuple[bytes, dict[str, Any]]:
    """A flatbuffer that takes just what the network takes, and its agreement with the network."""
    _require_finite(network)
    _, rows, channels = calibration.shape
    gain, shift = np.ones(channels, np.float32), np.zeros(channels, np.float32)
    graph = window_graph(network, _spread(calibration, rows), gain, shift)
    return _checked(network, graph, [check], [check], None, as_float)


def _require_finite(network: keras.Model) -> None:
    if not all(np.isfinite(weights).all() for weights in network.get_weights()):
        raise ModelError("The model has NaN or infinite weights. Train it again.")


def _checked(
    network: keras.Model,
    graph: Graph,
    check: list[Array],
    fed: list[Array],
    labels: ArrayLike | None,
    as_float: bool,
) -> tuple[bytes, dict[str, Any]]:
    """`fed` is `check` as the graph takes it."""
    flatbuffer = write_flatbuffer(graph, as_float)
    if len(flatbuffer) > 0.99 * MAX_FILE_BYTES:
        raise ModelError(f"The file would be over the {MAX_FILE_BYTES >> 20} MB limit for a model.")
    agreement = _agreement(_float_outputs(network, check), predict(flatbuffer, fed), labels)
    _refuse_drift(agreement, as_float)
    return flatbuffer, {"type": "float32" if as_float else "int8"} | agreement


def _spread(inputs: Array, window_rows: int) -> Array:
    """As many windows as calibration needs, evenly spaced."""
    count = min(len(inputs), max(_MAX_CALIBRATION_ROWS // window_rows, 32))
    return inputs.take(np.linspace(0, len(inputs) - 1, count).astype(int), axis=0)


def _input_scaler(network: keras.Model, windows: Array, features: Features) -> tuple[Array, Array]:
    """A gain and shift for each channel, which the runtime undoes and the first weights redo.

    The input has one int8 scale for all channels, which inches and degrees cannot share. A fixed
    scaler can be changed to give each channel all 256 levels.
    """
    channels = windows.shape[-1]
    if features.scaling != "fixed":
        return np.ones(channels, np.float32), np.zeros(channels, np.float32)
    low, high = windows.min(axis=(0, 1)), windows.max(axis=(0, 1))
    if getattr(layers_of(network)[0], "padding", "valid") != "valid":  # zeros are input too
        low, high = np.minimum(low, 0), np.maximum(high, 0)
    return np.maximum(_HEADROOM * (high - low) / 2, 1e-4), (high + low) / 2


def _rescaled(features: Features, gain: Array, shift: Array) -> Features:
    if features.scaling != "fixed":
        return features
    mean, sd = features.mean + shift * features.sd, gain * features.sd
    return replace(features, mean=tuple(mean.tolist()), sd=tuple(sd.tolist()))


def _float_outputs(network: keras.Model, inputs: list[Array]) -> Floats:
    outputs = network.predict(inputs if len(inputs) > 1 else inputs[0], batch_size=64, verbose=0)
    return np.asarray(outputs, np.float64).reshape(len(outputs), -1)[:, -1]


def _agreement(expected: Floats, actual: Floats, labels: ArrayLike | None) -> dict[str, Any]:
    errors = np.abs(actual - expected)
    agreement = {
        "windows": len(errors),
        "mean_error": float(errors.mean()),
        "max_error": float(errors.max()),
        "output_range": [float(expected.min()), float(expected.max())],
    }
    if labels is not None and len(np.unique(labels)) == 2:
        float_auc, auc = (float(roc_auc_score(labels, scores)) for scores in (expected, actual))
        agreement |= {"float_auc": float_auc, "auc": auc, "auc_loss": float_auc - auc}
    return agreement


def _refuse_drift(agreement: dict[str, Any], as_float: bool) -> None:
    low, high = agreement["output_range"]
    auc_counts = high - low >= _MIN_SPREAD_FOR_AUC and agreement["windows"] >= _MIN_WINDOWS_FOR_AUC
    if not agreement["mean_error"] <= MAX_MEAN_ERROR:
        drift = f"is off by {agreement['mean_error']:.3f} on average (limit {MAX_MEAN_ERROR})"
    elif auc_counts and agreement.get("auc_loss", 0) > MAX_AUC_LOSS:
        drift = f"loses {agreement['auc_loss']:.3f} of AUC (limit {MAX_AUC_LOSS})"
    else:
        return
    advice = (
        "Its recurrent layers may be chaotic; train them again with more regularisation."
        if as_float
        else "Calibrate on more varied data, or add --float for a float file."
    )
    raise ModelError(
        f"The {'float' if as_float else 'int8'} model {drift} against the Keras model, "
        f"on {agreement['windows']} held-out windows. {advice}"
    )
