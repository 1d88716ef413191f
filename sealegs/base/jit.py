"""Marks the functions that become machine code. Importing this does not import numba.

A kernel is a numba function that allocates nothing and raises nothing, so that it can be linked
into a library. Its state is a record that the caller owns; see `arrays`.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, cast

from sealegs.base.compiling.library import load_entries

Function = TypeVar("Function", bound=Callable[..., Any])


class Kernel:
    """Stands for a numba function, which is made when something first calls or compiles it."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        # numba looks for these two names when it inlines.
        self.py_func, self.targetoptions = function, options

    @cached_property
    def dispatcher(self) -> Any:
        from sealegs.base.compiling.dispatchers import dispatcher_of

        return dispatcher_of(self.py_func, self.targetoptions)

    @property
    def _numba_type_(self) -> Any:
        return self.dispatcher._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)


class Entry(Kernel):
    @property
    def name(self) -> str:
        return f"{self.py_func.__module__}.{self.py_func.__name__}"

    @cached_property
    def compiled(self) -> Any:
        return getattr(load_entries(), self.name)

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)


def kernel(function: Function) -> Function:
    """With strict floating point. A call from Python loads numba, so the runtime makes none."""
    return cast(Function, Kernel(function))


def vector_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered so that they vectorise. NaN keeps its meaning."""
    return cast(Function, Kernel(function, fastmath={"reassoc", "contract"}))


def shared_kernel(function: Function) -> Function:
    """For a large one with many callers, each of which would otherwise get its own copy."""
    return cast(Function, Kernel(function, forceinline=False))


def inlined_kernel(function: Function) -> Function:
    """For one that takes another as an argument, which numba can cache only if the call goes."""
    return cast(Function, Kernel(function, inline="always"))


def entry(function: Function) -> Function:
    """A kernel that Python calls without numba, in the library of all entries.

    Each argument is a float, bytes, a `Sequence` of records, or an array with a `Buffer` mark.
    """
    return cast(Function, Entry(function))


def loaded(function: Function) -> Function:
    """An entry's machine code itself, which saves most of the cost of a short call."""
    return cast(Function, cast(Entry, function).compiled)
