"""Ending a user's Keras model in one probability of being sick, and converting it as it is."""

import logging
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from sealegs.base.errors import ModelError
from sealegs.model_export.imported.editing import Editor
from sealegs.model_export.imported.keras_file import Saved
from sealegs.model_export.imported.meaning import Meaning, StatedOutputs, count_outputs, meaning_of
from sealegs.model_export.imported.windows import Split
from sealegs.model_export.tflite.calls import Call, trace
from sealegs.model_export.tflite.quantise import DriftError, quantise_by_channel, quantise_window
from sealegs.model_export.tflite.supported import activation_name

log = logging.getLogger(__name__)

_SQUASHES = ("sigmoid", "softmax", "hard_sigmoid", "keras_2_hard_sigmoid")
_KEEP_RANGE = ("Flatten", "Reshape", "Squeeze", "Average", "GlobalAveragePooling1D")


def as_probability(saved: Saved, stated: StatedOutputs) -> tuple[keras.Model, Meaning]:
    network = saved.network
    if len(network.inputs) > 1:
        shapes = " and ".join(str(tensor.shape[1:]) for tensor in network.inputs)
        raise ModelError(
            f"The model has {len(network.inputs)} inputs, of shapes {shapes}, but Sealegs feeds it "
            "one window of motion. Rebuild it with one input, and split the channels inside it."
        )
    names = [tensor._keras_history.operation.name for tensor in network.outputs]
    window, x = network.inputs[0], network.outputs[stated.chosen(names)]
    count, (_, last) = count_outputs(x.shape[1:]), trace(keras.Model(window, x))
    loss = saved.loss if len(names) == 1 else None
    kind = "probability" if _gives_probability(last) else "logit" if _takes_logits(loss) else None
    is_softmax = last.kind == "Softmax" or activation_name(last.layer) == "softmax"
    if is_softmax and count == 1:
        raise ModelError("A softmax of one unit always gives 1. Train it again with a sigmoid.")
    if is_softmax and count == 2 and stated.sick_classes is None and stated.sick_above is None:
        log.warning("Sick is taken to be the second class. If it is the first, add --sick-class 0.")
        stated = replace(stated, sick_classes=(1,))
    meaning = meaning_of(stated, count, kind)
    if len(x.shape) != 2:
        x = keras.layers.Flatten()(x)
    if meaning.is_scaled:
        x = keras.layers.Rescaling(meaning.gain, meaning.shift, name="sealegs_scale")(x)
    if meaning.squash != "linear":
        x = keras.layers.Activation(meaning.squash, name="sealegs_squash")(x)
    if meaning.is_mixed:
        mix = keras.layers.Dense(1, name="sealegs_mix")
        x = mix(x)
        mix.set_weights([np.array(meaning.weights)[:, None], np.array([meaning.offset])])
    return keras.Model(window, x), meaning


def _gives_probability(call: Call) -> bool:
    if call.kind in _KEEP_RANGE:
        return all(map(_gives_probability, call.sources))
    layer = call.layer.layer if call.kind == "TimeDistributed" else call.layer
    return call.kind in ("Softmax", "Sigmoid") or activation_name(layer) in _SQUASHES


def _takes_logits(loss: Any) -> bool:
    match loss:
        case {"config": {"from_logits": True}} | [{"config": {"from_logits": True}}]:
            return True
    return False


def plain_file(network: keras.Model, split: Split, as_float: bool) -> tuple[bytes, dict[str, Any]]:
    """A flatbuffer that takes just what the network takes, and its agreement with the network."""
    data = network, split.calibration, split.check, as_float
    try:
        return quantise_window(*data)
    except DriftError:
        if as_float:
            raise
    # Channels in different units cannot share one int8 scale, so the file evens them out in float.
    flatbuffer, agreement, (gain, shift) = quantise_by_channel(*data)
    editor = Editor(flatbuffer)
    editor.take_floats()
    editor.scale_input(1 / gain, -shift / gain)
    return editor.flatbuffer(), agreement | {"type": f"{agreement['type']} with a float input"}
