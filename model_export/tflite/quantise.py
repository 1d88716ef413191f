"""Quantising a Keras network, and refusing the result if it no longer agrees with the network."""

import logging
from collections.abc import Iterable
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
from sealegs.model_export.tflite.calls import in_order, trace
from sealegs.model_export.tflite.flatbuffer import write_flatbuffer
from sealegs.model_export.tflite.inference import Batch, as_arrays, predict
from sealegs.model_export.tflite.layers import affine
from sealegs.model_export.tflite.models import stream_graph, window_graph
from sealegs.model_export.tflite.stock import stock_conversions
from sealegs.model_export.tflite.supported import UnknownLayerError
from sealegs.model_export.tflite.tensors import Array

log = logging.getLogger(__name__)

MAX_MEAN_ERROR = 0.01
MAX_AUC_LOSS = 0.005
# With closer outputs or fewer windows, one int8 step moves the AUC by more than its limit.
_MIN_SPREAD_FOR_AUC, _MIN_WINDOWS_FOR_AUC = 0.2, 200
_HEADROOM = 1.25  # for a wearer who stands or turns a little beyond the calibration data
_MAX_CALIBRATION_ROWS = 300_000
_TRAINED_RANGE_SD, _MAX_WIDENING = 5, 2  # the second in calibration ranges, on each side

Scaler = tuple[Array, Array]  # a gain and a shift for each channel


class DriftError(ModelError):
    """A converted model no longer agrees with the Keras one."""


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
    if features.is_stream:
        calibration = [_spread(part, features.window_rows) for part in calibration]
        flatbuffer = write_flatbuffer(stream_graph(network, *calibration), as_float)
        expected = keras_outputs(network, check)
        found = _first_sound([(_type(as_float), flatbuffer)], expected, check, check_labels)
        return Quantised(found[0], features, found[1] | {"converter": "sealegs"})
    if features.scaling != "fixed":
        found = quantise_window(network, calibration[0], check[0], as_float, None, check_labels)
        return Quantised(found[0], features, found[1])
    flatbuffer, agreement, scaler = quantise_by_channel(
        network, calibration[0], check[0], as_float, check_labels
    )
    return Quantised(flatbuffer, _rescaled(features, *scaler), agreement)


def quantise_by_channel(
    network: keras.Model,
    calibration: Array,
    check: Array,
    as_float: bool,
    labels: ArrayLike | None = None,
) -> tuple[bytes, dict[str, Any], Scaler]:
    """As `quantise_window`, with a scaler that gives each channel a range of its own."""

    def attempt(windows: Array) -> tuple[bytes, dict[str, Any], Scaler]:
        scaler = _input_scaler(network, windows)
        return *quantise_window(network, windows, check, as_float, scaler, labels), scaler

    try:
        return attempt(calibration)
    except DriftError:
        if as_float or (wider := _widened(network, calibration)) is None:
            raise
    return attempt(wider)


@np.errstate(all="ignore")
def quantise_window(
    network: keras.Model,
    calibration: Array,
    check: Array,
    as_float: bool,
    scaler: Scaler | None = None,
    labels: ArrayLike | None = None,
) -> tuple[bytes, dict[str, Any]]:
    """A flatbuffer and its agreement. With a gain and shift, it takes `(window - shift) / gain`."""
    _require_finite(network)
    _, rows, channels = calibration.shape
    gain, shift = scaler or (np.ones(channels, np.float32), np.zeros(channels, np.float32))
    calibration = _spread(calibration, rows)
    files: Iterable[tuple[str, bytes]]
    try:
        graph = window_graph(network, calibration, gain, shift)
        files = [(_type(as_float), write_flatbuffer(graph, as_float))]
        route = {"converter": "sealegs"}
    except UnknownLayerError as layer:
        log.info(f"Using TensorFlow's converter, which takes longer, because of {layer}.")
        files = stock_conversions(network, calibration, gain, shift, as_float)
        route = {"converter": "tensorflow", "because_of": str(layer)}
    expected = keras_outputs(network, [check])
    flatbuffer, agreement = _first_sound(files, expected, [(check - shift) / gain], labels)
    return flatbuffer, agreement | route


def _type(as_float: bool) -> str:
    return "float32" if as_float else "int8"


def _require_finite(network: keras.Model) -> None:
    if not all(np.isfinite(weights).all() for weights in network.get_weights()):
        raise ModelError("The model has NaN or infinite weights. Train it again.")


def _first_sound(
    files: Iterable[tuple[str, bytes]], expected: Floats, fed: list[Array], labels: ArrayLike | None
) -> tuple[bytes, dict[str, Any]]:
    """The first of the typed flatbuffers that runs and agrees; or else the last one's fault."""
    fault = ModelError(
        "TensorFlow's converter cannot write this model with TFLite's built-in operators. "
        "Replace the layer named above, or convert it yourself and export the .tflite file."
    )
    passed_over: dict[str, str] = {}
    for number_type, flatbuffer in files:
        try:
            if len(flatbuffer) > 0.99 * MAX_FILE_BYTES:
                raise ModelError(
                    f"The file would be over the {MAX_FILE_BYTES >> 20} MB limit for a model."
                )
            agreement = _agreement(expected, predict(flatbuffer, fed), labels)
            _refuse_drift(agreement, number_type == "float32")
        except ModelError as error:
            fault, passed_over[number_type] = error, str(error).partition(". ")[0]
        else:
            others = {"passed_over": passed_over} if passed_over else {}
            return flatbuffer, {"type": number_type} | agreement | others
    raise fault


def _spread(inputs: Array, window_rows: int, room: int = 0) -> Array:
    """As many windows as calibration needs, less `room` for others, evenly spaced."""
    count = min(len(inputs), max(_MAX_CALIBRATION_ROWS // window_rows, 32 + room) - room)
    return inputs.take(np.linspace(0, len(inputs) - 1, count).astype(int), axis=0)


def _first_layers(network: keras.Model) -> list[keras.Operation]:
    (source,), result = trace(network)
    return [call.layer for call in in_order(result) if source in call.sources]


def _widened(network: keras.Model, windows: Array) -> Array | None:
    """With copies moved to the ends of the range that the model's own scaler was fitted on.

    That scaler has seen more people than the calibration data, such as some who sat down.
    """
    kinds = keras.layers.Normalization, keras.layers.BatchNormalization
    layer = next((layer for layer in _first_layers(network) if isinstance(layer, kinds)), None)
    if layer is None or list(np.ravel(layer.axis)) not in ([-1], [2]):
        return None
    gain, shift = affine(layer)
    mean, reach = -shift / gain, _TRAINED_RANGE_SD / np.abs(gain)
    low, high = windows.min(axis=(0, 1)), windows.max(axis=(0, 1))
    most = _MAX_WIDENING * (high - low)
    down, up = np.clip(mean - reach - low, -most, 0), np.clip(mean + reach - high, 0, most)
    moves = np.concatenate([np.diag(down), np.diag(up)])
    lowest, highest = windows.min(axis=1).argmin(axis=0), windows.max(axis=1).argmax(axis=0)
    moved = windows[np.concatenate([lowest, highest])] + np.nan_to_num(moves)[:, None]
    kept = _spread(windows, windows.shape[1], room=len(moved))
    return np.concatenate([kept, moved], dtype=np.float32)


def _input_scaler(network: keras.Model, windows: Array) -> Scaler:
    """A gain and shift for each channel, which the runtime undoes and the first weights redo.

    The input has one int8 scale for all channels, which inches and degrees cannot share. A fixed
    scaler can be changed to give each channel all 256 levels.
    """
    low, high = windows.min(axis=(0, 1)), windows.max(axis=(0, 1))
    paddings = {getattr(layer, "padding", "valid") for layer in _first_layers(network)}
    if paddings - {"valid"}:  # zeros are input too
        low, high = np.minimum(low, 0), np.maximum(high, 0)
    return np.maximum(_HEADROOM * (high - low) / 2, 1e-4), (high + low) / 2


def _rescaled(features: Features, gain: Array, shift: Array) -> Features:
    mean, sd = features.mean + shift * features.sd, gain * features.sd
    return replace(features, mean=tuple(mean.tolist()), sd=tuple(sd.tolist()))


def keras_outputs(network: keras.Model, inputs: list[Array]) -> Floats:
    """One for each window."""
    outputs = network.predict(inputs if len(inputs) > 1 else inputs[0], batch_size=64, verbose=0)
    return np.asarray(outputs, np.float64).ravel()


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
    raise DriftError(
        f"The {'float' if as_float else 'int8'} model {drift} against the Keras model, "
        f"on {agreement['windows']} held-out windows. {advice}"
    )
