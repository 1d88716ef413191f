"""Tensors and operators as TFLite stores them, and the int8 arithmetic of each."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import BuiltinOperator
from numpy.typing import NDArray

from sealegs.base.errors import ModelError

Array = NDArray[Any]
_OPERATOR_NAMES = {code: name for name, code in vars(BuiltinOperator).items() if name.isupper()}
_NARROWEST_SPAN = 1e-3  # of a tensor that never varied


@dataclass(eq=False)
class Span:
    """The values that int8 must cover in the tensors that share this object."""

    low: float = 0.0
    high: float = 0.0
    # What reads the tensor cannot tell values beyond these apart, so they may saturate.
    limits: tuple[float, float] = (-math.inf, math.inf)
    fixed: bool = False  # TFLite prescribes it

    def cover(self, values: Array) -> None:
        low, high = float(values.min()), float(values.max())
        if not math.isfinite(high - low):
            raise ModelError(
                "The model overflows on the calibration data. Check that the data is scaled as "
                "in training, and that its recurrent layers are stable."
            )
        if not self.fixed:
            self.low, self.high = min(self.low, low), max(self.high, high)

    def quantisation(self) -> tuple[float, int]:
        """Scale and zero point: real = scale * (int8 - zero point)."""
        low, high = max(self.low, self.limits[0]), min(self.high, self.limits[1])
        scale = float(np.float32(max(high - low, _NARROWEST_SPAN) / 255))
        return scale, round(-128 - low / scale)


@dataclass(eq=False)
class Tensor:
    """An activation, or with `data` a constant. One without a span holds int32 indices."""

    shape: tuple[int, ...]
    span: Span | None
    data: Array | None = None
    name: str = ""


@dataclass(eq=False)
class Weights:
    """A kernel (outputs, ..., inputs) and its bias. Every step of an RNN shares one."""

    kernel: Array
    bias: Array | None = None
    mean_input: Array | None = None  # broadcasts against the kernel

    def quantised(self, input_scale: float) -> tuple[Array, Array | None, Array]:
        """The int8 kernel, the int32 bias, and the kernel's scale for each output."""
        others = tuple(range(1, self.kernel.ndim))
        scales = np.maximum(np.abs(self.kernel).max(others) / 127, 1e-7)
        if self.bias is not None:  # leave the int32 accumulator room for the products
            scales = np.maximum(scales, np.abs(self.bias) / input_scale / 2**30)
        scales = scales.astype(np.float32)
        steps = np.expand_dims(scales, others)
        kernel = np.rint(self.kernel / steps).astype(np.int8)
        if self.bias is None:
            return kernel, None, scales
        bias = self.bias
        if self.mean_input is not None:  # cancel the kernel's rounding error, on average
            bias = bias + ((self.kernel - kernel * steps) * self.mean_input).sum(others)
        return kernel, np.rint(bias / scales / input_scale).astype(np.int32), scales


@dataclass
class Operator:
    name: str  # of a TFLite built-in
    inputs: list[Tensor]
    outputs: list[Tensor]
    options: dict[str, Any] = field(default_factory=dict)  # as the schema spells them
    weights: Weights | None = None


def operator_names(model: Any) -> list[str]:
    """By `opcodeIndex`. Older converters fill in only the deprecated code."""
    codes = model.operatorCodes
    return [
        _OPERATOR_NAMES.get(max(code.builtinCode, code.deprecatedBuiltinCode), "") for code in codes
    ]
