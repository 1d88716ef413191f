"""Runs an int8 network where LiteRT cannot go, as a list of instructions over one arena of bytes.

`program` writes the instructions. Offsets are unsigned, which spares each
access numba's test for a negative index and so lets the loops vectorise.
"""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Floats
from sealegs.base.jit import kernel

Bytes = NDArray[np.int8]
Offset = Annotated[int, "u4"]

RUNTIME_TENSORS = ("second", "amplitude", "history", "probability", "step")
BLOCK = 16  # each row of weights is padded with zeros to a whole number of these


class Opcode(IntEnum):
    COPY = 0  # `rows` runs of `width` values, `source_stride` and `target_stride` apart
    LOOK_UP = 1  # each value in a table of 256
    DENSE = 2  # `rows` runs of `source_stride` inputs, each to `width` outputs
    ADD = 3
    MULTIPLY = 4


class Instruction:
    opcode: Offset
    source: Offset
    other: Offset  # a second input in the arena, or a table or kernel among the weights
    target: Offset
    rows: Offset
    width: Offset
    source_stride: Offset
    target_stride: Offset
    channel: Offset  # where the biases and gains of a DENSE start
    source_zero: Annotated[int, "i2"]
    other_zero: Annotated[int, "i2"]
    target_zero: Annotated[int, "i2"]
    low: Annotated[int, "i2"]
    high: Annotated[int, "i2"]
    source_gain: float
    other_gain: float


class Program(NamedTuple):
    instructions: Sequence[Instruction]
    weights: Bytes
    biases: NDArray[np.int32]  # with the input's zero point folded in
    gains: Floats
    tensors: NDArray[np.uint32]  # where each of `RUNTIME_TENSORS` starts and ends in the arena


@kernel
def execute(program: Program, arena: Bytes) -> None:
    for index in range(len(program.instructions)):
        op = program.instructions[index]
        source, target = arena[op.source :], arena[op.target :]
        if op.opcode == Opcode.DENSE:
            _dense(op, program, source, target)
        elif op.opcode == Opcode.COPY:
            for row in range(op.rows):
                start, end = source[row * op.source_stride :], target[row * op.target_stride :]
                for i in range(op.width):
                    end[i] = start[i]
        elif op.opcode == Opcode.LOOK_UP:
            table = program.weights[op.other :]
            for i in range(op.width):
                target[i] = table[np.uint8(source[i])]
        else:
            _combine(op, source, arena[op.other :], target)


@kernel
def _dense(op: Instruction, program: Program, source: Bytes, target: Bytes) -> None:
    biases, gains = program.biases[op.channel :], program.gains[op.channel :]
    blocks = (op.source_stride + BLOCK - 1) // BLOCK
    zero, low, high = op.target_zero, op.low, op.high
    for row in range(op.rows):
        inputs, outputs = source[row * op.source_stride :], target[row * op.width :]
        for unit in range(op.width):
            first = op.other + unit * blocks * BLOCK
            total = biases[unit] + _dot(inputs, program.weights, first, blocks)
            outputs[unit] = min(max(_nearest(total * gains[unit]) + zero, low), high)


@kernel
def _dot(inputs: Bytes, weights: Bytes, first: int, blocks: int) -> np.int32:
    total = np.int32(0)
    for block in range(blocks):
        for i in range(BLOCK):
            at = block * BLOCK + i
            total = np.int32(
                total + np.int32(inputs[np.uint64(at)]) * weights[np.uint64(first + at)]
            )
    return total


@kernel
def _combine(op: Instruction, source: Bytes, other: Bytes, target: Bytes) -> None:
    adds, a_gain, b_gain = op.opcode == Opcode.ADD, op.source_gain, op.other_gain
    a_zero, b_zero, zero, low, high = op.source_zero, op.other_zero, op.target_zero, op.low, op.high
    for i in range(op.width):
        a, b = (source[i] - a_zero) * a_gain, (other[i] - b_zero) * b_gain
        target[i] = min(max(_nearest(a + b if adds else a * b) + zero, low), high)


@kernel
def _nearest(value: float) -> int:
    """Halves round away from zero, as they do in LiteRT's reference kernels."""
    return int(value + math.copysign(0.5, value))
