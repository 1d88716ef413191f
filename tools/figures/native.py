"""The native library against its targets: size, state, linkage, agreement with Python, and CPU."""

import json
import math
import os
import re
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sealegs.base.compiling.targets import TARGETS
from sealegs.edge.kernels.event_schema import Event, Evidence, TrackingState
from sealegs.edge.model.file import Model, load_model
from sealegs.edge.pipeline import Pipeline
from sealegs.edge.settings import Settings
from sealegs.firmware_io.recordings.plain_table import write_plain
from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.samples import Contents, Samples
from sealegs.model_export.native.build import Build
from tools.public_data import ROOT, SHARED

QUEST_RECORDING = Path("data/formats/quest_questset.csv")
ARM_ROOT = Path("/usr/aarch64-linux-gnu")
ARM_CPUS = ("cortex-a53", "cortex-a76")
ELF_TARGETS = [name for name, target in TARGETS.items() if target.library_name.endswith(".so")]
_COMPILERS = {"linux-x86_64": "cc", "windows-x86_64": "x86_64-w64-mingw32-gcc"}
_ROUNDS, _TRACED_S = 15, 25

Fields = dict[str, Any]


@dataclass(frozen=True)
class Linkage:
    page_bytes: int  # the smallest alignment of any loaded segment
    has_text_relocations: bool
    writable_sections: set[str]
    needed: set[str]
    imports: set[str]
    exports: set[str]


def linkage(library: Path) -> Linkage:
    command = ["readelf", "--wide", "--segments", "--sections", "--dynamic", "--dyn-syms"]
    text = subprocess.check_output([*command, library], text=True)
    symbols = re.findall(r" (?:GLOBAL|WEAK) +\w+ +(\w+) (\S+)", text)
    return Linkage(
        page_bytes=min(int(align, 16) for align in re.findall(r"LOAD .* (0x\w+)$", text, re.M)),
        has_text_relocations="TEXTREL" in text,
        writable_sections=set(re.findall(r"\] (\.\S+) .* WA", text)),
        needed=set(re.findall(r"Shared library: \[(.*)\]", text)),
        imports={name for section, name in symbols if section == "UND"},
        exports={name for section, name in symbols if section != "UND"},
    )


def compile_replay(folder: Path, target: str) -> Path:
    """The C program, beside a library. For Android's, glibc stands in under Bionic's names."""
    if target == "android-arm64":
        for name in ("libc.so", "libm.so"):
            (folder / "bionic").mkdir(exist_ok=True)
            (folder / "bionic" / name).unlink(missing_ok=True)
            (folder / "bionic" / name).symlink_to(ARM_ROOT / "lib" / f"{name}.6")
    compiler = _COMPILERS.get(target, "aarch64-linux-gnu-gcc")
    flags = ["-std=c11", "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{folder}"]
    linking = [f"-L{folder}", "-lsealegs", f"-Wl,-rpath-link,{folder / 'bionic'}"]
    program = folder / "replay"
    if target == "windows-x86_64":  # MinGW keeps POSIX's clocks with its threads
        program, linking = (
            folder / "replay.exe",
            [str(folder / "sealegs.dll"), "-l:libwinpthread.a"],
        )
    sources = sorted((ROOT / "deploy" / "c").glob("*.c"))
    subprocess.run([compiler, *flags, *sources, *linking, "-o", program], check=True)
    return program


def run_replay(program: Path, table: Path, cpu: str | None = None) -> tuple[list[Fields], str]:
    """Its events and its timings; under emulation when `cpu` is given."""
    command, environment = _command(program, table, cpu), _environment(program)
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def instructions_by_row(program: Path, table: Path) -> list[int]:
    """ARM instructions that the emulator runs between the two clock readings around each row."""
    tracing = ["-singlestep", "-d", "exec,nochain,strace"]
    command, counts = _command(program, table, ARM_CPUS[0], *tracing), [0]
    with subprocess.Popen(
        command, env=_environment(program), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as emulator:
        for line in emulator.stderr or ():
            if line.startswith(b"Trace"):
                counts[-1] += 1
            elif b"clock_gettime(CLOCK_MONOTONIC" in line:
                counts.append(0)
    return counts[2:-1:2]  # the first reading belongs to no row


def _command(program: Path, table: Path, cpu: str | None, *options: str) -> list[str | Path]:
    emulator = ["qemu-aarch64-static", "-cpu", cpu, "-L", str(ARM_ROOT), *options] if cpu else []
    return [*(["wine"] if program.suffix == ".exe" else emulator), program, table]


def _environment(program: Path) -> dict[str, str]:
    return os.environ | {
        "LD_LIBRARY_PATH": f"{program.parent}:{program.parent}/bionic",
        "WINEPREFIX": str(program.with_name("wine")),
        "WINEDLLOVERRIDES": "mscoree,mshtml=",  # or it would want a display, to offer these
        "WINEDEBUG": "-all",
    }


def differences(
    actual: Sequence[Fields], expected: Sequence[Event], model: Model
) -> dict[str, float]:
    """The largest difference in each field. Raises ValueError unless the events pair up."""
    worst: dict[str, float] = {}
    for event, reference in zip(actual, expected, strict=True):
        fields = _as_numbers(reference, model)
        if event["type"] != reference.type:
            raise ValueError(f"{event} stands in place of {reference}")
        for name in event.keys() - {"type"}:
            pair = (event[name], fields[name])
            gap = 0 if pair[0] == pair[1] else math.inf if None in pair else abs(pair[0] - pair[1])
            worst[name] = max(worst.get(name, 0.0), gap)
    return worst


def _as_numbers(event: Event, model: Model) -> Fields:
    """With the words of Python's events as the header's numbers."""
    fields = event._asdict()
    if event.type == "trial":
        reason = fields["reason"] or ""
        fields["unvaried"] = ("actions" in reason) + 2 * ("outcomes" in reason)
    elif event.type == "alert":
        fields["evidence"] = sum(Evidence[name.upper()] for name in fields["evidence"])
    elif event.type == "status":
        fields["state"] = TrackingState[fields["state"].upper()]
        fields["missing"] = sum(1 << model.features.sensors.index(s) for s in fields["missing"])
        fields["has_risk"] = "risk needs" not in (fields["advice"] or "")
    return fields


def _python_cpu_s(model: Model, batches: Sequence[Samples]) -> float:
    pipeline = Pipeline(model)
    started_s = time.process_time()
    for batch in batches:
        pipeline.push(batch)
    return time.process_time() - started_s


def _print_cpu(model: Model, program: Path, table: Path, samples: Samples) -> None:
    us_per_s = 1e6 / (samples["t"][-1] - samples["t"][0])
    frames = np.split(samples, np.flatnonzero(np.diff(samples["t"])) + 1)
    rounds = []
    for _ in range(_ROUNDS):
        timings = run_replay(program, table)[1]
        library_us = float(re.findall(r"stream: ([\d.]+) us", timings)[0])
        python_us = [us_per_s * _python_cpu_s(model, each) for each in (frames, [samples])]
        rounds.append((library_us, *python_us))
    library_us, by_frame_us, at_once_us = map(statistics.median, zip(*rounds, strict=True))
    print(f"\nCPU a second of stream on this machine, median of {_ROUNDS} interleaved rounds")
    print(f"  library, a pose at a time        {library_us:6.1f} us")
    for name, used_us in (("a frame at a time", by_frame_us), ("all in one call", at_once_us)):
        print(f"  Python, {name:24} {used_us:6.1f} us ({used_us / library_us:.2f}x the library)")
    print(f"  {timings.splitlines()[-2]}")


def _print_instructions(program: Path, samples: Samples, contents: Contents) -> None:
    table, t = program.with_name("short.csv"), samples["t"] - samples["t"][0]
    write_plain(table, [samples[t < _TRACED_S]], contents)
    counts = instructions_by_row(program, table)
    print(
        f"\nARM instructions under emulation, which are not cycles, for {len(counts)} frames: "
        f"median {statistics.median(counts):,.0f}; most {max(counts):,}; "
        f"{sum(counts) / _TRACED_S:,.0f} a second"
    )


def main() -> None:
    folder, model = ROOT / "build" / "native", load_model()
    build = Build(model, Settings())
    recording, table = open_recording(SHARED / QUEST_RECORDING), folder / "quest.csv"
    write_plain(table, [recording.samples()], recording.contents)
    samples, pipeline = open_recording(table).samples(), Pipeline(model)
    expected = pipeline.push(samples) + pipeline.finish()
    print(f"State: {build.state_bytes:,} bytes (target 256,000)")
    for target in TARGETS:
        build.write(target, folder / target)
        library = folder / target / TARGETS[target].library_name
        print(f"\n{target}: {library.stat().st_size:,} bytes")
        if target not in ELF_TARGETS:
            continue
        facts, program = linkage(library), compile_replay(folder / target, target)
        print(f"  aligned to {facts.page_bytes}; text relocations: {facts.has_text_relocations}")
        for name in ("needed", "imports", "exports"):
            print(f"  {name}: {' '.join(sorted(getattr(facts, name)))}")
        for cpu in (None,) if target == "linux-x86_64" else ARM_CPUS:
            worst = differences(run_replay(program, table, cpu)[0], expected, model)
            print(
                f"  {f'emulated {cpu}' if cpu else 'native'}: the same {len(expected)} events as "
                f"Python; score within {worst.pop('score'):.2g}, "
                f"the rest within {max(worst.values()):.2g}"
            )
    _print_cpu(model, folder / "linux-x86_64" / "replay", table, samples)
    _print_instructions(folder / "android-arm64" / "replay", samples, recording.contents)


if __name__ == "__main__":
    main()
