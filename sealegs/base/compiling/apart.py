"""Compiles in a process of its own.

numba reads its optimiser's settings once, on import, and its memory never goes back.
"""

import os
import subprocess
import sys
import tempfile

from sealegs.base.compiling.cache import cache_folder
from sealegs.base.errors import UsageError

# Code that numba has tuned for this machine vectorises poorly for another. Level 1 is the lowest
# that numba can cache.
_LIGHT_OPTIMISATION = {
    "NUMBA_CPU_NAME": "generic",
    "NUMBA_CPU_FEATURES": "",
    "NUMBA_OPT": "1",
    "NUMBA_LOOP_VECTORIZE": "0",
    "NUMBA_SLP_VECTORIZE": "0",
}


def compile_apart(
    module: str, request: bytes, checks_bounds: bool = False, from_scratch: bool = False
) -> bytes:
    """What `module` writes when it is run and reads `request`.

    Kernels that other processes have cached can nearly double its size, unless `from_scratch`.
    """
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    environment |= _LIGHT_OPTIMISATION | {"PYTHONPATH": os.pathsep.join(sys.path)}
    environment["NUMBA_BOUNDSCHECK"] = str(int(checks_bounds))
    command = [sys.executable, "-P", "-m", module]
    with tempfile.TemporaryDirectory() as empty:
        # A running program may not load these slow kernels, so they are kept by themselves.
        folder = None if from_scratch else cache_folder()
        environment["SEALEGS_CACHE"] = str(folder / "native") if folder else empty
        done = subprocess.run(
            command, input=request, env=environment, capture_output=True, check=False
        )
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip() or f"status {done.returncode}"
        raise UsageError(
            f"The kernels did not compile ({reason.splitlines()[-1]}). "
            "Check that numba imports, and that 500 MB of memory are free."
        ) from RuntimeError(reason)
    return done.stdout
