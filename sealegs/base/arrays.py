"""Array types, and the NumPy records in which kernels keep their state.

A record is declared as an annotated class, which `layout` turns into a dtype. Python passes a
one-element array of it to a kernel.
"""

from functools import cache
from typing import Annotated, Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


class Buffer(NamedTuple):
    """Marks a contiguous array that Python passes to an entry."""

    elements: tuple[str, ...]  # the dtypes that it may have
    dimensions: int = 1


Column = Annotated[Floats, Buffer(("f8",))]
Rows = Annotated[Floats, Buffer(("f8",), 2)]

_SCALARS = {float: "f8", int: "i8", bool: "?"}


@cache  # numba recognises the same dtype object at once, but compares an equal one field by field
def layout(record: type) -> np.dtype[np.void]:
    """The C-aligned dtype of an annotated class.

    A field is a float, int or bool, another such class, or `Annotated[_, element, *shape]`
    where the element is a dtype, its string, or such a class.
    """
    fields: list[Any] = []
    for name, hint in record.__annotations__.items():
        element, *shape = get_args(hint)[1:] or (hint,)
        code = (
            element
            if isinstance(element, str | np.dtype)
            else _SCALARS.get(element) or layout(element)
        )
        fields.append((name, code, tuple(shape)))
    return np.dtype(fields, align=True)


def new_state(record: type) -> Any:
    """One zeroed record, as the one-element array that kernels are called with."""
    return np.zeros(1, layout(record))
