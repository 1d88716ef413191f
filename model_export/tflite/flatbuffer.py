"""Writing a graph as a TFLite flatbuffer, in full-integer int8 or in float.

An unrolled RNN repeats the same shapes, scales and options thousands of times. Each is written
once and then pointed at, which the schema's own object writer cannot do.
"""

from collections.abc import Callable, Hashable, Sequence

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from sealegs.model_export.tflite.graph import Graph
from sealegs.model_export.tflite.tensors import Array, Operator, Tensor, Weights

# Each operator's table of options, and the version that brought it int8. tflite-runtime 2.14
# accepts all of them.
_OPERATORS = {
    "ADD": ("AddOptions", 2),
    "AVERAGE_POOL_2D": ("Pool2DOptions", 2),
    "CONCATENATION": ("ConcatenationOptions", 2),
    "CONV_2D": ("Conv2DOptions", 3),
    "ELU": (None, 1),
    "FULLY_CONNECTED": ("FullyConnectedOptions", 4),
    "GELU": ("GeluOptions", 2),
    "L2_NORMALIZATION": ("L2NormOptions", 2),
    "LEAKY_RELU": ("LeakyReluOptions", 2),
    "LOGISTIC": (None, 2),
    "MAX_POOL_2D": ("Pool2DOptions", 2),
    "MEAN": ("ReducerOptions", 2),
    "MUL": ("MulOptions", 2),
    "RELU": (None, 2),
    "RELU6": (None, 2),
    "RESHAPE": (None, 1),
    "SLICE": (None, 2),
    "SOFTMAX": ("SoftmaxOptions", 2),
    "SPLIT": ("SplitOptions", 2),
    "SUB": ("SubOptions", 2),
    "TANH": (None, 2),
}
_SCHEMA_VERSION = 3
_NO_TENSOR = -1
_DATA_ALIGNMENT = 16
_SHARED_FROM_BYTES = 1024

Quantisation = tuple[tuple[float, ...], int]  # one scale, or one for each output; the zero point


def write_flatbuffer(graph: Graph, as_float: bool) -> bytes:
    return _Writer(as_float).write(graph)


class _Writer:
    def __init__(self, as_float: bool) -> None:
        self.as_float = as_float
        self.builder = flatbuffers.Builder()
        self.written: dict[Hashable, int] = {}
        self.tensors: list[int] = []
        self.buffers = [schema.BufferT().Pack(self.builder)]  # the first stands for "no data"
        self.weights: dict[Hashable, list[int]] = {}

    def write(self, graph: Graph) -> bytes:
        builder = self.builder
        names = sorted({operator.name for operator in graph.operators})
        inputs = self._integers([self._index(tensor) for tensor in graph.inputs])
        outputs = self._integers([self._index(tensor) for tensor in graph.outputs])
        operators = self._tables([self._operator(op, names) for op in graph.operators])
        tensors = self._tables(self.tensors)
        schema.SubGraphStart(builder)
        schema.SubGraphAddTensors(builder, tensors)
        schema.SubGraphAddInputs(builder, inputs)
        schema.SubGraphAddOutputs(builder, outputs)
        schema.SubGraphAddOperators(builder, operators)
        subgraphs = self._tables([schema.SubGraphEnd(builder)])
        codes = self._tables([self._code(name) for name in names])
        buffers = self._tables(self.buffers)
        schema.ModelStart(builder)
        schema.ModelAddVersion(builder, _SCHEMA_VERSION)
        schema.ModelAddOperatorCodes(builder, codes)
        schema.ModelAddSubgraphs(builder, subgraphs)
        schema.ModelAddBuffers(builder, buffers)
        builder.Finish(schema.ModelEnd(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _code(self, name: str) -> int:
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, name)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.version = 1 if self.as_float else _OPERATORS[name][1]
        return int(code.Pack(self.builder))

    def _operator(self, operator: Operator, names: list[str]) -> int:
        builder, table = self.builder, _OPERATORS[operator.name][0]
        indices = [self._index(tensor) for tensor in operator.inputs]
        if operator.weights:
            indices += self._weights(operator.weights, operator.inputs[0])
        inputs = self._integers(indices)
        outputs = self._integers([self._index(tensor) for tensor in operator.outputs])
        if table:
            fields = getattr(schema, f"{table}T")()
            vars(fields).update(operator.options)
            options = self._once((table, *operator.options.items()), lambda: fields.Pack(builder))
        schema.OperatorStart(builder)
        schema.OperatorAddOpcodeIndex(builder, names.index(operator.name))
        schema.OperatorAddInputs(builder, inputs)
        schema.OperatorAddOutputs(builder, outputs)
        if table:
            schema.OperatorAddBuiltinOptions(builder, options)
            schema.OperatorAddBuiltinOptionsType(builder, getattr(schema.BuiltinOptions, table))
        return int(schema.OperatorEnd(builder))

    def _weights(self, weights: Weights, source: Tensor) -> list[int]:
        """Indices of the kernel and the bias, whose scale depends on that of the input."""
        assert source.span is not None
        input_scale = source.span.quantisation()[0]
        key = (weights, 0 if weights.bias is None else input_scale)
        if key not in self.weights:
            if self.as_float:
                kernel, bias, scales = weights.kernel, weights.bias, np.empty(0)
            else:
                kernel, bias, scales = weights.quantised(input_scale)
            self.weights[key] = [
                self._constant(kernel, (tuple(scales), 0)),
                _NO_TENSOR
                if bias is None
                else self._constant(bias, (tuple(scales * input_scale), 0)),
            ]
        return self.weights[key]

    def _index(self, tensor: Tensor) -> int:
        return self._once(tensor, lambda: self._new_tensor(tensor))

    def _new_tensor(self, tensor: Tensor) -> int:
        if tensor.span is None:
            assert tensor.data is not None
            return self._constant(tensor.data, None)
        scale, zero = tensor.span.quantisation()
        if tensor.data is None:
            kind = schema.TensorType.FLOAT32 if self.as_float else schema.TensorType.INT8
            return self._tensor(tensor.shape, kind, ((scale,), zero), name=tensor.name)
        rounded = np.clip(np.rint(tensor.data / scale) + zero, -128, 127).astype(np.int8)
        data = tensor.data.astype(np.float32) if self.as_float else rounded
        return self._constant(data, ((scale,), zero))

    def _constant(self, data: Array, quantisation: Quantisation | None) -> int:
        kind, content = getattr(schema.TensorType, data.dtype.name.upper()), data.tobytes()
        # A layer that is called many times has its kernel stored once.
        key = content if len(content) >= _SHARED_FROM_BYTES else object()
        buffer = self._once(key, lambda: self._buffer(content))
        return self._tensor(data.shape, kind, quantisation, buffer)

    def _buffer(self, content: bytes) -> int:
        builder = self.builder
        builder.Prep(_DATA_ALIGNMENT, len(content))
        vector = builder.CreateByteVector(content)
        schema.BufferStart(builder)
        schema.BufferAddData(builder, vector)
        self.buffers.append(schema.BufferEnd(builder))
        return len(self.buffers) - 1

    def _tensor(
        self,
        shape: tuple[int, ...],
        kind: int,
        quantisation: Quantisation | None,
        buffer: int = 0,
        name: str = "",
    ) -> int:
        builder = self.builder

        def table() -> int:
            dimensions, label = self._integers(shape), builder.CreateSharedString(name)
            scales = self._quantisation(*quantisation) if quantisation and not self.as_float else 0
            schema.TensorStart(builder)
            schema.TensorAddShape(builder, dimensions)
            schema.TensorAddType(builder, kind)
            schema.TensorAddBuffer(builder, buffer)
            schema.TensorAddName(builder, label)
            schema.TensorAddQuantization(builder, scales)
            return int(schema.TensorEnd(builder))

        self.tensors.append(self._once((shape, kind, quantisation, buffer, name), table))
        return len(self.tensors) - 1

    def _quantisation(self, scales: tuple[float, ...], zero: int) -> int:
        parameters = schema.QuantizationParametersT()
        parameters.scale = np.array(scales, np.float32)
        parameters.zeroPoint = np.full(len(scales), zero, np.int64)
        return int(parameters.Pack(self.builder))

    def _integers(self, values: Sequence[int]) -> int:
        return int(self.builder.CreateNumpyVector(np.array(values, np.int32)))

    def _tables(self, offsets: Sequence[int]) -> int:
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return int(self.builder.EndVector())

    def _once(self, key: Hashable, write: Callable[[], int]) -> int:
        if key not in self.written:
            self.written[key] = write()
        return self.written[key]
