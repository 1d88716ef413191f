"""Exponential and logarithm from plain arithmetic, good to a few units in the last place.

A call into the C library stops a loop from vectorising. These do not, on any processor.
"""

import math

import numpy as np

from firmware_io.jit import Function, kernel

_LN2 = math.log(2.0)
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10  # high * k is exact
_ROUNDER = 1.5 * 2.0**52  # adding it leaves a rounded integer in a float's low bits
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / n for n in range(19, 0, -2))
_EXP_LIMIT = 600.0


def inline_kernel(function: Function) -> Function:
    """A kernel that always merges into its caller, so that a loop around it can vectorise."""
    compiled = kernel(function)
    getattr(compiled, "targetoptions", {})["forceinline"] = True  # absent when the JIT is off
    return compiled


@inline_kernel
def exp(x: float) -> float:
    """e**x, with x held within +-600 so that the result is never zero or infinite."""
    x = _EXP_LIMIT if x > _EXP_LIMIT else -_EXP_LIMIT if x < -_EXP_LIMIT else x
    rounded = np.float64(x * (1 / _LN2) + _ROUNDER)
    doublings = rounded - _ROUNDER
    rest = x - doublings * _LN2_HIGH - doublings * _LN2_LOW
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    exponent = rounded.view(np.int64) - _ROUNDER_BITS + 1023
    return series * np.int64(exponent << 52).view(np.float64)


@inline_kernel
def log(x: float) -> float:
    """The natural logarithm of a positive, finite, normal x."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)  # within sqrt(1/2)..sqrt(2)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    doublings = np.int64(exponent + _ROUNDER_BITS).view(np.float64) - _ROUNDER
    return doublings * _LN2 + series * ratio


@inline_kernel
def sigmoid(x: float) -> float:
    return 1.0 / (1.0 + exp(-x))
