"""Polhemus Fastrak, ASCII: the binary record with six fields like `-150.70`, which can touch."""

import re
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Column
from sealegs.base.jit import entry, kernel
from sealegs.firmware_io.trackers.codecs.fastrak import fastrak_station
from sealegs.firmware_io.trackers.codecs.records import NOT_A_RECORD, Out, State, Stream, scan

# A field is parsed by summing one table entry a character, as branches on digits mispredict.
# The sum's low bits are the number in hundredths. The rest spell the four characters before the
# point, and that spelling looks up a factor: 0.01, -0.01, or NaN for a malformed field.
_WEIGHTS = (100_000, 10_000, 1000, 100, 0, 10, 1)
_CLASSES = "0 -+"  # "0" stands for any digit
_SPELLING_SHIFT = 20
_MALFORMED = len(_CLASSES) ** 4


def _character_terms() -> NDArray[np.int32]:
    terms = np.full((len(_WEIGHTS), 256), _MALFORMED << _SPELLING_SHIFT, np.int32)
    for column, weight in enumerate(_WEIGHTS):
        if weight:
            terms[column, list(b"0123456789")] = weight * np.arange(10)
        else:
            terms[column, ord(".")] = 0
    for column, code in product(range(4), range(1, len(_CLASSES))):
        terms[column, ord(_CLASSES[code])] = code * len(_CLASSES) ** (3 - column) << _SPELLING_SHIFT
    return terms


def _factor(spelling: str) -> float:
    if not re.fullmatch(" *[-+]?0*", spelling):
        return np.nan
    return -0.01 if "-" in spelling else 0.01


_TERMS = _character_terms()
_FACTORS = np.array([*(_factor("".join(text)) for text in product(_CLASSES, repeat=4)), np.nan])


@entry
def decode(
    state: State, data: bytes, earlier: Column, arrival_s: float, out: Out
) -> tuple[int, int]:
    return scan(_read, state[0], data, earlier, arrival_s, out)


@kernel
def _read(stream: Stream, data: bytes, at: int) -> int:
    station = fastrak_station(stream, data, at)
    if station != NOT_A_RECORD:
        for i in range(6):
            stream.values[i] = _number(data, at + 3 + len(_WEIGHTS) * i)
    return station


@kernel
def _number(data: bytes, at: int) -> float:
    total = 0
    for column in range(len(_WEIGHTS)):
        total += _TERMS[column, data[np.uint64(at + column)]]
    factor: float = _FACTORS[min(total >> _SPELLING_SHIFT, _MALFORMED)]
    return factor * (total & (1 << _SPELLING_SHIFT) - 1)
