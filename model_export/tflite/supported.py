"""The Keras layers that Sealegs's own writer knows. Any other goes to the stock converter."""

from typing import Any

import keras

from sealegs.base.errors import ModelError
from sealegs.model_export.tflite.graph import ACTIVATIONS, HARD_SIGMOID_SLOPES

IDLE = (
    "InputLayer",
    "Identity",
    "Dropout",
    "SpatialDropout1D",
    "SpatialDropout2D",
    "AlphaDropout",
    "GaussianDropout",
    "GaussianNoise",
    "ActivityRegularization",
)
LINEAR = ("Conv1D", "Dense")
AFFINE = ("BatchNormalization", "Normalization", "Rescaling")
ACTIVATING = ("Activation", "ReLU", "LeakyReLU", "ELU", "Softmax")
POOLING = ("MaxPooling1D", "AveragePooling1D", "GlobalMaxPooling1D", "GlobalAveragePooling1D")
RESHAPING = ("Flatten", "Reshape", "RepeatVector")
RECURRENT = ("SimpleRNN", "GRU", "LSTM")
JOINING = ("Add", "Subtract", "Multiply", "Average", "Concatenate")
_OTHERS = ("LayerNormalization", "Bidirectional", "TimeDistributed")
_LAYERS = (*LINEAR, *AFFINE, *ACTIVATING, *POOLING, *RESHAPING, *RECURRENT, *JOINING, *_OTHERS)
_OPERATIONS = ("Add", "Subtract", "Multiply", "Concatenate", "Softmax")

_LAYER_ACTIVATIONS = (*ACTIVATIONS, "leaky_relu", "selu", "silu", "softmax")
# Options that the writer knows with these values only.
_REQUIRED: dict[str, tuple[Any, ...]] = {
    "data_format": ("channels_last", None),
    "groups": (1,),
    "return_state": (False,),
    "invert": (False,),
    "threshold": (0,),
    "rms_scaling": (False,),
    "merge_mode": ("concat", "sum", "mul", "ave"),
}


class UnknownLayerError(ModelError):
    """A sound layer that the writer has no operators for."""

    def __init__(self, layer: keras.Operation, detail: str = "") -> None:
        super().__init__(f"{kind_of(layer)} {layer.name!r} {detail}".strip())


def keras_2_hard_sigmoid(x: Any) -> Any:
    """Keras 3 kept the name and changed the slope."""
    return keras.ops.clip(HARD_SIGMOID_SLOPES["keras_2_hard_sigmoid"] * x + 0.5, 0.0, 1.0)


def kind_of(layer: keras.Operation) -> str:
    return type(layer).__name__


def activation_name(layer: keras.Operation, option: str = "activation") -> str:
    function = getattr(layer, option, keras.activations.linear)
    return str(getattr(function, "__name__", type(function).__name__))


def check_layer(layer: keras.Operation) -> None:
    # Some of keras.ops share a name with a layer, but not its options.
    if kind_of(layer) not in (_LAYERS if isinstance(layer, keras.Layer) else _OPERATIONS):
        raise UnknownLayerError(layer)
    for option, values in _REQUIRED.items():
        if getattr(layer, option, values[0]) not in values:
            raise UnknownLayerError(layer, f"with {option} = {getattr(layer, option)}")
    known = ACTIVATIONS if kind_of(layer) in RECURRENT else _LAYER_ACTIVATIONS
    for option in ("activation", "recurrent_activation"):
        if (name := activation_name(layer, option)) not in known:
            raise UnknownLayerError(layer, f"with {option} = {name}")
