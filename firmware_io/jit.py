"""How kernels are compiled, cached and given their state.

A kernel allocates nothing and raises nothing, so the same source links into a native library.
Its state is a NumPy record, declared as an annotated class and turned into a dtype by `layout`.
Python passes a one-element array of that record, which is ten times cheaper than a bare record.
"""

import hashlib
import os
import pickle
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

import numba
import numpy as np
from numba.core import caching, event
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Floats = NDArray[np.float64]

_SOURCE_ROOT = Path(__file__).parents[1]
_OWN_IMPORT = re.compile(rb"^from ((?:edge|firmware_io|sim|model_export)[\w.]*) import", re.M)
_SCALARS = {float: "f8", int: "i8", bool: "?"}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, with strict floating point."""
    return _compile(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered so that they vectorise. NaN keeps its meaning."""
    return _compile(function, fastmath={"reassoc", "contract"})


@cache  # numba recognises the same dtype object at once, but compares an equal one field by field
def layout(record: type) -> np.dtype[np.void]:
    """The C-aligned dtype of an annotated class.

    A field is a float, int or bool, another such class, or `Annotated[_, element, *shape]`
    where the element is a dtype string or such a class.
    """
    fields: list[Any] = []
    for name, hint in record.__annotations__.items():
        element, *shape = get_args(hint)[1:] or (hint,)
        code = element if isinstance(element, str) else _SCALARS.get(element) or layout(element)
        fields.append((name, code, tuple(shape)))
    return np.dtype(fields, align=True)


def new_state(record: type) -> Any:
    """One zeroed record, as the one-element array that kernels are called with."""
    return np.zeros(1, layout(record))


@cache
def cache_folder() -> Path | None:
    """Where compiled kernels are kept, or None when that place cannot be written."""
    try:
        user_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = Path(os.environ.get("SEALEGS_CACHE") or Path(user_cache, "sealegs"))
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # RuntimeError: the user has no home folder
        return None
    return folder


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Tells a person at a terminal, once, why nothing seems to be happening."""

    given = False

    def on_start(self, compilation: Any) -> None:
        is_ours = compilation.data["dispatcher"].targetoptions.get("_nrt") is False
        if is_ours and not self.given and os.isatty(2):
            self.given = True
            cached = "; later starts skip this" if cache_folder() else ""
            os.write(2, f"Compiling kernels for this machine{cached}.\n".encode())

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


class _SturdyCache(caching.FunctionCache):  # type: ignore[misc]
    """A power cut or a full disk costs a compilation, where numba's own cache would raise."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        # numba reads the setting here only; the host program's own kernels keep theirs.
        host_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = host_folder

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except (EOFError, OSError, pickle.UnpicklingError):
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            super().save_overload(signature, result)


def _compile(function: Function, fastmath: bool | set[str]) -> Function:
    dispatcher = numba.njit(
        _nrt=False,
        error_model="numpy",
        fastmath=fastmath,
        no_cfunc_wrapper=True,
        forceinline=True,  # calls pass each array as seven words, which doubled the cost of a pose
    )(function)
    if folder := cache_folder():
        digest = _digest(Path(function.__code__.co_filename))
        with suppress(RuntimeError):  # numba's word for a subfolder that it cannot write
            dispatcher._cache = _SturdyCache(function, folder / digest)
    return cast(Function, dispatcher)


@cache
def _digest(source: Path) -> str:
    """A hash of a module and all it imports from Sealegs; numba alone misses edits to callees."""
    text = source.read_bytes()
    digest = hashlib.sha256(text)
    for module in _OWN_IMPORT.findall(text):
        path = _SOURCE_ROOT.joinpath(*module.decode().split("."))
        imported = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        digest.update(_digest(imported).encode())
    return digest.hexdigest()[:16]
