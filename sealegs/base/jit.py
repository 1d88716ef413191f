"""How kernels are compiled and cached.

A kernel is a numba function that allocates nothing and raises nothing, so that the same source
also links into a native library. Its state is a record that the caller owns; see `arrays`.
"""

import hashlib
import importlib.util
import os
import pickle
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGES = ("base", "firmware_io", "edge", "model_export", "sim")


def kernel(function: Function) -> Function:
    """Compile `function` on first use, with strict floating point."""
    return _compile(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered so that they vectorise. NaN keeps its meaning."""
    return _compile(function, fastmath={"reassoc", "contract"})


def pinned(function: Any, *examples: Any) -> Callable[..., Any]:
    """A kernel for arguments like `examples`, which the caller must ensure.

    It skips numba's look at each argument's type, which is most of the cost of a short call.
    """
    return cast(Callable[..., Any], function.compile(tuple(map(numba.typeof, examples))))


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
        with suppress(RuntimeError):  # numba's word for a subfolder that it cannot write
            dispatcher._cache = _SturdyCache(function, folder / _source_digest())
    return cast(Function, dispatcher)


def kernel_sources() -> dict[Path, bytes]:
    """The files that kernels may take code or constants from: all of `base` and of any `kernels`
    folder, and every other file that defines a kernel or a record."""
    sources = {}
    for package in _PACKAGES:
        spec: Any = importlib.util.find_spec(f"sealegs.{package}")
        root = Path(spec.origin).parent
        for path in sorted(root.rglob("*.py")):
            text = path.read_bytes()
            is_shared = package == "base" or "kernels" in path.relative_to(root).parts
            if is_shared or b"base.jit import" in text or b" = layout(" in text:
                sources[path] = text
    return sources


@cache
def _source_digest() -> str:
    """Names the cache's folder. numba alone would miss an edit to what a kernel calls."""
    return hashlib.sha256(b"".join(kernel_sources().values())).hexdigest()[:16]
