"""A convolution of width three in two thirds of the multiplications: Winograd's F(2, 3).

Two neighbouring outputs share two of four products. The result is the same convolution, and in
int8 it rounds little worse, because three of the products see only differences between rows.
"""

import numpy as np

from sealegs.model_export.tflite.graph import Graph, Signal
from sealegs.model_export.tflite.tensors import Weights

_MIN_CHANNELS = 96  # with fewer, the extra additions cost what the products save
_TAP_MIXES = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)


def pays_off(x: Signal, weights: Weights) -> bool:
    outputs, _, width, inputs = weights.kernel.shape
    return width == 3 and x.rows % 2 == 0 and min(inputs, outputs) >= _MIN_CHANNELS


def convolve_in_pairs(graph: Graph, x: Signal, weights: Weights, activation: str) -> Signal:
    """As `Graph.convolve` with a stride and dilation of one."""
    pairs, size = graph.matrix(x.regrouped(2 * x.channels)), (x.rows // 2 - 1, x.channels)
    a, b, c, d = (graph.slice(pairs, (i // 2, i % 2 * x.channels), size) for i in range(4))
    mixes = graph.subtract(a, c), graph.add(b, c), graph.subtract(c, b), graph.subtract(b, d)
    kernels = np.einsum("mt,oti->moi", _TAP_MIXES, weights.kernel[:, 0])
    mean = mixes[1].values.mean(axis=(0, 1))
    first, level, slope, last = (
        graph.dense(mix, Weights(kernel, weights.bias, mean) if i == 1 else Weights(kernel))
        for i, (mix, kernel) in enumerate(zip(mixes, kernels, strict=True))
    )
    even = graph.add(level, graph.add(slope, first), activation)
    odd = graph.subtract(level, graph.add(slope, last), activation)
    return graph.concatenate([even, odd], axis=1).regrouped(even.channels)
