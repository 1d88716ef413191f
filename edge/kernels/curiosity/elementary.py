"""Exponential and logarithm from plain arithmetic, good to 13 digits.

A call into the C library stops a loop from vectorising. These do not, on any processor.
"""

import math

import numpy as np

from sealegs.base.jit import kernel

_LN2 = math.log(2.0)
_ROUNDER = 1.5 * 2.0**52  # adding it leaves a rounded integer in a float's low bits
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
# Taylor coefficients in fours, the highest four first.
_EXP_SERIES = tuple(tuple(1 / math.factorial(n + i) for i in range(4)) for n in (8, 4, 0))
_ATANH_SERIES = tuple(tuple(2 / (2 * (n + i) + 1) for i in range(4)) for n in (4, 0))
_EXP_LIMIT = 600.0


@kernel
def clip(x: float, low: float, high: float) -> float:
    x = low if x < low else x
    return high if x > high else x


@kernel
def exp(x: float) -> float:
    """e**x, with x held within +-600 so that the result is never zero or infinite."""
    x = clip(x, -_EXP_LIMIT, _EXP_LIMIT)
    rounded = np.float64(x * (1 / _LN2) + _ROUNDER)
    doublings = rounded - _ROUNDER
    series = _polynomial(x - doublings * _LN2, _EXP_SERIES)
    exponent = rounded.view(np.int64) - _ROUNDER_BITS + 1023
    return series * np.int64(exponent << 52).view(np.float64)


@kernel
def log(x: float) -> float:
    """The natural logarithm of a positive, finite, normal x."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)  # within sqrt(1/2)..sqrt(2)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = _polynomial(ratio * ratio, _ATANH_SERIES)
    doublings = np.int64(exponent + _ROUNDER_BITS).view(np.float64) - _ROUNDER
    return doublings * _LN2 + series * ratio


@kernel
def sigmoid(x: float) -> float:
    return 1.0 / (1.0 + exp(-x))


@kernel
def _polynomial(x: float, fours: tuple[tuple[float, ...], ...]) -> float:
    """Estrin's scheme, whose steps overlap where Horner's would each wait for the last."""
    square, total = x * x, 0.0
    for i in range(len(fours)):
        a, b, c, d = fours[i]
        four = (a + b * x) + square * (c + d * x)
        total = total * (square * square) + four if i else four
    return total
