"""The Keras layers that export, judged from their configuration alone."""

from typing import Any

from sealegs.base.errors import ModelError

IDLE = (
    "InputLayer",
    "Identity",
    "Dropout",
    "SpatialDropout1D",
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
LAYERS = (*IDLE, *LINEAR, *AFFINE, *ACTIVATING, *POOLING, *RESHAPING, *RECURRENT)

CELL_ACTIVATIONS = ("linear", "relu", "relu6", "tanh", "sigmoid", "elu", "gelu")
ACTIVATIONS = (*CELL_ACTIVATIONS, "leaky_relu", "selu", "silu", "swish", "softmax")
# Options that export with these values only.
_REQUIRED: dict[str, tuple[Any, ...]] = {
    "data_format": ("channels_last", None),
    "groups": (1,),
    "stateful": (False,),
    "return_state": (False,),
    "time_major": (False,),
    "invert": (False,),
    "threshold": (0,),
    "max_value": (None, 6),
    "quantization_config": (None,),
}


def check_layer(kind: str, config: dict[str, Any]) -> None:
    name = config.get("name")
    if kind not in LAYERS:
        raise ModelError(
            f"Layer {name!r} is a {kind}, which cannot be exported. Rebuild the model from "
            "Conv1D, pooling, batch normalisation, dropout, SimpleRNN, GRU, LSTM and Dense layers."
        )
    activations = CELL_ACTIVATIONS if kind in RECURRENT else ACTIVATIONS
    allowed = _REQUIRED | dict.fromkeys(("activation", "recurrent_activation"), activations)
    for option, values in allowed.items():
        if option in config and config[option] not in values:
            value = "a custom function" if isinstance(config[option], dict) else config[option]
            raise ModelError(
                f"{kind} layer {name!r} has {option} = {value}, which cannot be exported. "
                f"Use {' or '.join(map(str, values))}."
            )
