"""Measures a runtime from outside its process: bytes go in at the real rate, events come out."""

import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, cast

import msgpack

from sealegs.base.errors import SealegsError
from sealegs.sim.bench.device import cpu_seconds, memory_mb
from sealegs.sim.bench.load import Load, Playing

_POLL_S = 0.2
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}  # as the `sealegs` command sets it


@dataclass
class Observed:
    events: list[tuple[float, list[Any]]] = field(default_factory=list)  # arrival, wire form
    cpu_share: float = 0.0  # of one core, from the first estimate on, like the next
    bytes_per_s: float = 0.0
    peak_memory_mb: float = 0.0


def observe(command: Sequence[str], load: Load, playing: Playing) -> Observed:
    """Run a command that writes msgpack events, `hello` first, until the load has been played."""
    observed, unpacker = Observed(), msgpack.Unpacker()
    steady: tuple[float, float, int] | None = None  # time, CPU time and bytes at the first estimate
    with _process(command) as process:
        output = cast(IO[bytes], process.stdout).fileno()
        while not playing.finished.is_set():
            if not select.select([output], [], [], _POLL_S)[0]:
                continue
            arrival_s = time.monotonic()
            unpacker.feed(os.read(output, 1 << 16) or _failure(process))
            for event in unpacker:
                observed.events.append((arrival_s, event))
                if event[0] == "hello" and len(observed.events) == 1:  # it comes again later
                    load.begin(_app_url(process) if playing.source_url[:4] == "udp:" else None)
                elif event[0] == "estimate":
                    latest = (arrival_s, cpu_seconds(process.pid), unpacker.tell())
                    steady = steady or latest
        observed.peak_memory_mb = memory_mb(process.pid)
    if steady is None or latest == steady:
        raise SealegsError("The input gave under two estimates. Use a longer recording or run.")
    elapsed_s = latest[0] - steady[0]
    observed.cpu_share = (latest[1] - steady[1]) / elapsed_s
    observed.bytes_per_s = (latest[2] - steady[2]) / elapsed_s
    return observed


def time_to_first_byte(command: Sequence[str], **environment: str) -> tuple[float, float]:
    """Seconds from starting a command until it writes, and its peak memory by then in MB."""
    started_s = time.monotonic()
    with _process(command, environment) as process:
        if not os.read(cast(IO[bytes], process.stdout).fileno(), 1):
            _failure(process)
        return time.monotonic() - started_s, memory_mb(process.pid)


def start_up(model: str, cold: bool) -> tuple[float, float]:
    """From starting `sealegs run` to its `hello`. A tracker's handshake would come on top."""
    command = [sys.executable, "-P", "-m", "sealegs", "run", "udp://127.0.0.1:0", "--model", model]
    with tempfile.TemporaryDirectory() as empty:
        return time_to_first_byte(command, **({"SEALEGS_CACHE": empty} if cold else {}))


@contextmanager
def _process(
    command: Sequence[str], environment: dict[str, str] | None = None
) -> Iterator["subprocess.Popen[bytes]"]:
    pipe, variables = subprocess.PIPE, _ENVIRONMENT | dict(os.environ) | (environment or {})
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=variables) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()


def _app_url(process: "subprocess.Popen[bytes]") -> str:
    lines = cast(IO[bytes], process.stderr)
    return next(line for line in lines if line.startswith(b"Listening")).decode().split()[-1]


def _failure(process: "subprocess.Popen[bytes]") -> bytes:
    lines = cast(IO[bytes], process.stderr).read().decode(errors="replace").strip().splitlines()
    raise SealegsError(f"The runtime stopped: {lines[-1] if lines else 'it gave no reason.'}")
