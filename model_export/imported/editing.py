"""Adding float operators before the input and after the output of a finished TFLite file."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, NDArray

from sealegs.model_export.imported.meaning import Meaning
from sealegs.model_export.tflite.tensors import operator_names

_KEEP_VALUES = ("QUANTIZE", "DEQUANTIZE", "RESHAPE", "SQUEEZE")
_FLOAT = schema.TensorType.FLOAT32


class Editor:
    def __init__(self, content: bytes) -> None:
        self.model = schema.ModelT.InitFromPackedBuf(content, 0)
        self.graph = self.model.subgraphs[0]
        self.graph.inputs = list(map(int, self.graph.inputs))
        self.graph.outputs = list(map(int, self.graph.outputs))
        self.model.signatureDefs = None  # they name the old ends
        for buffer in self.model.buffers:
            if buffer.offset > 1:  # some converters put weights after the flatbuffer
                buffer.data = np.frombuffer(content, np.uint8, buffer.size, buffer.offset)
                buffer.offset = buffer.size = 0

    def flatbuffer(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def shape(self, index: int) -> tuple[int, ...]:
        shape = self.graph.tensors[index].shape
        return () if shape is None else tuple(map(int, shape))

    def maker_of(self, index: int) -> str:
        """The operator that works out a tensor's values."""
        names = operator_names(self.model)
        for operator in reversed(self.graph.operators):
            if index in operator.outputs:
                name: str = names[operator.opcodeIndex]
                if name not in _KEEP_VALUES:
                    return name
                index = operator.inputs[0]
        return ""

    def take_floats(self) -> None:
        if self.graph.tensors[self.graph.inputs[0]].type != _FLOAT:
            self._prepend("QUANTIZE")

    def scale_input(self, gain: ArrayLike, shift: ArrayLike) -> None:
        self._prepend("ADD", self._constant(shift), options=schema.AddOptionsT())
        self._prepend("MUL", self._constant(gain), options=schema.MulOptionsT())

    def swap_input_axes(self, first: int, second: int) -> None:
        shape = np.array(self.shape(self.graph.inputs[0]))
        order = np.arange(len(shape))
        order[[first, second]] = second, first
        self._prepend("TRANSPOSE", self._constant(order, np.int32), shape=tuple(shape[order]))

    def give_probability(self, meaning: Meaning) -> None:
        if self.graph.tensors[self.graph.outputs[0]].type != _FLOAT:
            self._append("DEQUANTIZE")
        if meaning.is_scaled:
            self._mix([meaning.gain], meaning.shift)
        if meaning.squash == "sigmoid":
            self._append("LOGISTIC")
        elif meaning.squash == "softmax":
            options = schema.SoftmaxOptionsT()
            options.beta = 1.0
            self._append("SOFTMAX", options=options)
        if meaning.is_mixed:
            self._mix(list(meaning.weights), meaning.offset)

    def _mix(self, weights: list[float], offset: float) -> None:
        constants = self._constant([weights]), self._constant([offset])
        options = schema.FullyConnectedOptionsT()
        self._append("FULLY_CONNECTED", *constants, options=options, shape=(1, 1))

    def _prepend(
        self, name: str, *constants: int, options: Any = None, shape: tuple[int, ...] = ()
    ) -> None:
        (old,) = self.graph.inputs
        self.graph.inputs = [self._tensor(shape or self.shape(old))]
        operator = self._operator(name, [*self.graph.inputs, *constants], old, options)
        self.graph.operators.insert(0, operator)

    def _append(
        self, name: str, *constants: int, options: Any = None, shape: tuple[int, ...] = ()
    ) -> None:
        (old,) = self.graph.outputs
        self.graph.outputs = [self._tensor(shape or self.shape(old))]
        operator = self._operator(name, [old, *constants], self.graph.outputs[0], options)
        self.graph.operators.append(operator)

    def _operator(self, name: str, inputs: list[int], output: int, options: Any) -> Any:
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
        operator.opcodeIndex = len(self.model.operatorCodes)
        self.model.operatorCodes.append(code)
        operator.inputs, operator.outputs = inputs, [output]
        if options:
            table = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            operator.builtinOptions = options
        return operator

    def _constant(self, values: ArrayLike, dtype: type = np.float32) -> int:
        data: NDArray[Any] = np.array(values, dtype)
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(data.tobytes(), np.uint8)
        self.model.buffers.append(buffer)
        kind = getattr(schema.TensorType, data.dtype.name.upper())
        return self._tensor(data.shape, kind, len(self.model.buffers) - 1)

    def _tensor(self, shape: tuple[int, ...], kind: int = _FLOAT, buffer: int = 0) -> int:
        tensor = schema.TensorT()
        tensor.shape, tensor.type, tensor.buffer = list(shape), kind, buffer
        tensor.name = f"sealegs_{len(self.graph.tensors)}"
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1
