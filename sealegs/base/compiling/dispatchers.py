"""Kernels as numba functions, for whatever compiles in its own process."""

import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, event

from sealegs.base.compiling.cache import cache_folder, compile_notice, source_digest


def dispatcher_of(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    # Calls pass each array as seven words, which doubled the cost of a pose.
    options = {"forceinline": True} | options
    dispatcher = numba.njit(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, **options)(
        function
    )
    if folder := cache_folder():
        with suppress(RuntimeError):  # numba's word for a subfolder that it cannot write
            dispatcher._cache = _SturdyCache(function, folder / source_digest())
    return dispatcher


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Tells a person at a terminal, once, why nothing seems to be happening."""

    given = False

    def on_start(self, compilation: Any) -> None:
        is_ours = compilation.data["dispatcher"].targetoptions.get("_nrt") is False
        if is_ours and not self.given and os.isatty(2):
            self.given = True
            os.write(2, f"{compile_notice()}\n".encode())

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
        except Exception:  # a damaged pickle can raise nearly anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            super().save_overload(signature, result)
