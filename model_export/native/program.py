"""Translates a flatbuffer's graph into the executor's instructions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from sealegs.base.arrays import layout, new_state
from sealegs.base.errors import ModelError
from sealegs.model_export.native.executor import (
    BLOCK,
    RUNTIME_TENSORS,
    Bytes,
    Instruction,
    Opcode,
    Program,
)
from sealegs.model_export.tflite.tensors import operator_names

_FUNCTIONS: dict[str, Callable[[float], float]] = {
    "ELU": lambda x: x if x > 0 else math.expm1(x),
    "LOGISTIC": lambda x: (1 + math.tanh(x / 2)) / 2,
    "RELU": lambda x: max(x, 0),
    "RELU6": lambda x: min(max(x, 0), 6),
    "TANH": math.tanh,
}
_FUSED_LIMITS = {
    schema.ActivationFunctionType.NONE: (-math.inf, math.inf),
    schema.ActivationFunctionType.RELU: (0, math.inf),
    schema.ActivationFunctionType.RELU6: (0, 6),
}


@dataclass(eq=False)
class _Tensor:
    name: str
    shape: tuple[int, ...]
    scales: NDArray[np.float64]  # one, or for a kernel one for each output
    zero: int
    data: NDArray[Any] | None
    offset: int | None = None  # in the arena

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def scale(self) -> float:
        return float(self.scales[0])

    def levels(self, values: Any) -> Bytes:
        levels: Bytes = np.clip(np.rint(np.divide(values, self.scale)) + self.zero, -128, 127)
        return levels.astype(np.int8)


def translate(flatbuffer: bytes) -> tuple[Program, Bytes]:
    """A stream network's program, and the arena that it starts from."""
    model = schema.ModelT.InitFromPackedBuf(flatbuffer, 0)
    graph = model.subgraphs[0]
    tensors = [_read_tensor(tensor, model.buffers[tensor.buffer].data) for tensor in graph.tensors]
    writer, names = _Writer(), operator_names(model)
    for operator in graph.operators:
        writer.add(
            names[operator.opcodeIndex],
            [tensors[index] for index in operator.inputs if index >= 0],
            [tensors[index] for index in operator.outputs],
            operator.builtinOptions,
        )
    named = {tensors[index].name: tensors[index] for index in (*graph.inputs, *graph.outputs)}
    extents = [writer.extent(named[name]) for name in RUNTIME_TENSORS]
    program = Program(
        np.frombuffer(writer.instructions, layout(Instruction)),  # type: ignore[arg-type]
        np.frombuffer(writer.weights, np.int8),
        np.array(writer.biases, np.int32),
        np.array(writer.gains, np.float64),
        np.array(extents, np.uint32),
    )
    # A padded row of weights reads past its inputs.
    return program, np.frombuffer(writer.arena + bytes(BLOCK), np.int8)


def _read_tensor(tensor: Any, content: Any) -> _Tensor:
    dtype = {schema.TensorType.INT8: np.int8, schema.TensorType.INT32: np.int32}.get(tensor.type)
    if dtype is None:
        raise ModelError("The library runs int8 models only. Make this one again without --float.")
    shape = tuple(map(int, tensor.shape))
    data = None if content is None else np.frombuffer(bytes(content), dtype).reshape(shape)
    scaling = tensor.quantization
    if scaling is None or scaling.scale is None:
        return _Tensor("", shape, np.empty(0), 0, data)
    name = (tensor.name or b"").decode()
    return _Tensor(name, shape, scaling.scale.astype(np.float64), int(scaling.zeroPoint[0]), data)


class _Writer:
    def __init__(self) -> None:
        self.instructions, self.arena, self.weights = bytearray(), bytearray(), bytearray()
        self.biases: list[int] = []
        self.gains: list[float] = []
        # The steps of an unrolled RNN share their constants.
        self._weights_at: dict[bytes, int] = {}
        self._channels_at: dict[bytes, int] = {}

    def add(self, name: str, inputs: list[_Tensor], outputs: list[_Tensor], options: Any) -> None:
        if name == "RESHAPE":
            outputs[0].offset = self._place(inputs[0])
        elif name == "SPLIT":
            assert inputs[0].data is not None
            self._copy_parts(inputs[1], outputs, inputs[0].data.item(), splits=True)
        elif name == "CONCATENATION":
            self._copy_parts(outputs[0], inputs, options.axis, splits=False)
        elif name == "FULLY_CONNECTED":
            self._dense(inputs, outputs[0], options)
        elif name in ("ADD", "SUB", "MUL") and inputs[0].count == inputs[1].count:
            self._combine(name, inputs, outputs[0], options)
        elif name in _FUNCTIONS:
            self._look_up(_FUNCTIONS[name], inputs[0], outputs[0])
        else:
            raise ModelError(
                f"The library cannot run this model's {name} operator. "
                "Use a model from `sealegs train`."
            )

    def extent(self, tensor: _Tensor) -> tuple[int, int]:
        return self._place(tensor), self._place(tensor) + tensor.count

    def _copy_parts(self, whole: _Tensor, parts: list[_Tensor], axis: int, splits: bool) -> None:
        rows, start = math.prod(whole.shape[:axis]), self._place(whole)
        for part in parts:
            width = part.count // rows
            if rows == 1 and part.offset is None and part.data is None:
                part.offset = start  # it can simply live inside the whole
            else:
                ends = [(start, whole.count // rows), (self._place(part), width)]
                (source, source_stride), (target, target_stride) = ends if splits else ends[::-1]
                strides = {"source_stride": source_stride, "target_stride": target_stride}
                self._emit(
                    Opcode.COPY, source=source, target=target, rows=rows, width=width, **strides
                )
            start += width

    def _dense(self, inputs: list[_Tensor], result: _Tensor, options: Any) -> None:
        source, kernel, *bias = inputs
        assert kernel.data is not None
        units, width = kernel.shape
        biases = (bias[0].data if bias else 0) - source.zero * kernel.data.sum(1, dtype=np.int64)
        gains = np.broadcast_to(source.scale * kernel.scales / result.scale, units)
        channel = self._channels_at.setdefault(biases.tobytes() + gains.tobytes(), len(self.gains))
        if channel == len(self.gains):
            self.biases += biases.tolist()
            self.gains += gains.tolist()
        self._emit(
            Opcode.DENSE,
            source=self._place(source),
            other=self._store(np.pad(kernel.data, ((0, 0), (0, -width % BLOCK)))),
            rows=source.count // width,
            width=units,
            source_stride=width,
            channel=channel,
            **self._result_fields(result, options),
        )

    def _combine(self, name: str, inputs: list[_Tensor], result: _Tensor, options: Any) -> None:
        a, b = inputs
        other_gain = {"ADD": 1 / result.scale, "SUB": -1 / result.scale, "MUL": 1}[name] * b.scale
        self._emit(
            Opcode.MULTIPLY if name == "MUL" else Opcode.ADD,
            source=self._place(a),
            other=self._place(b),
            width=result.count,
            source_zero=a.zero,
            other_zero=b.zero,
            source_gain=a.scale / result.scale,
            other_gain=other_gain,
            **self._result_fields(result, options),
        )

    def _look_up(self, function: Callable[[float], float], x: _Tensor, result: _Tensor) -> None:
        levels = np.arange(256, dtype=np.uint8).view(np.int8).tolist()
        table = result.levels([function((level - x.zero) * x.scale) for level in levels])
        source, target = self._place(x), self._place(result)
        other = self._store(table)
        self._emit(Opcode.LOOK_UP, source=source, other=other, target=target, width=x.count)

    def _result_fields(self, result: _Tensor, options: Any) -> dict[str, int]:
        low, high = result.levels(_FUSED_LIMITS[options.fusedActivationFunction])
        return {"target": self._place(result), "target_zero": result.zero, "low": low, "high": high}

    def _emit(self, opcode: Opcode, **fields: float) -> None:
        instruction = new_state(Instruction)
        for name, value in {"opcode": opcode, **fields}.items():
            instruction[name] = value
        self.instructions += instruction.tobytes()

    def _place(self, tensor: _Tensor) -> int:
        if tensor.offset is None:
            tensor.offset = len(self.arena)
            self.arena += bytes(tensor.count) if tensor.data is None else tensor.data.tobytes()
        return tensor.offset

    def _store(self, data: Bytes) -> int:
        offset = self._weights_at.setdefault(data.tobytes(), len(self.weights))
        if offset == len(self.weights):
            self.weights += data.tobytes()
        return offset
