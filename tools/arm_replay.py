"""Replay real recordings on the aarch64 wheels under qemu, and compare the events with x86's.

Needs Debian's qemu-user-static, apt-get and pip, but not root. Everything goes under build/arm.
Emulated times say nothing about a device, so none are reported.
"""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tools.public_data import ROOT, SHARED, new_folder, unpacked
from tools.wheels import MACHINES, build_wheels

TOLERANCE = 1e-4  # for every number; text, flags and the order of events must be equal
# Each core's part number and extra features, as Linux lists them.
CORES = {
    "cortex-a53": ("0xd03", ""),
    "cortex-a72": ("0xd08", ""),
    "cortex-a76": ("0xd0b", "atomics fphp asimdhp asimdrdm asimddp"),
}
_BUILD = ROOT / "build" / "arm"
_QEMU = "qemu-aarch64-static"
_WHEELS = ("ai-edge-litert", "msgpack", "numpy", "pyserial")  # no numba, so nothing can compile
_PLATFORMS = ("manylinux_2_28_aarch64", "manylinux_2_27_aarch64", "manylinux2014_aarch64")
# The thresholds split the walk's trials about evenly, so that curiosity is decoded.
_OPTIONS = ("--mssq=20", "--speed-threshold-mps=0.9", "--msdv-threshold=4.3")

Events = list[dict[str, Any]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--core", action="append", choices=CORES, help="default: each in turn")
    cores = parser.parse_args().core or CORES
    if missing := [tool for tool in (_QEMU, "apt-get") if not shutil.which(tool)]:
        raise SystemExit(f"This needs {missing[0]}. On Debian: apt install qemu-user-static")
    os.nice(19)
    recordings, system = _recordings(), _fetch_system()
    wheels, own = _fetch_wheels(system), _unpack_own_wheels()
    expected = _replay([sys.executable], _environment(own["linux-x86_64"]), recordings)
    _require_coverage(expected)
    print("| Emulated core | Events | Largest difference from x86-64 |\n|---|---|---|", flush=True)
    agrees = True
    for core in cores:
        print(f"Replaying as {core}.", file=sys.stderr)
        environment = _environment(own["linux-arm64"], wheels) | {"PYTHONHOME": str(system / "usr")}
        events = _replay(_emulated_python(core, system), environment, recordings)
        difference, place = largest_difference(expected, events)
        print(f"| {core} | {len(events)} | {difference:.2g} {place}|", flush=True)
        agrees &= difference <= TOLERANCE
    print(f"{'Within' if agrees else 'NOT within'} the tolerance of {TOLERANCE}.", file=sys.stderr)
    return 0 if agrees else 1


def largest_difference(expected: Events, actual: Events) -> tuple[float, str]:
    """The size of the worst disagreement, and where it is. Infinite unless between numbers."""
    if len(expected) != len(actual):
        return math.inf, f"({len(expected)} events expected) "
    worst = 0.0, ""
    for wanted, found in zip(expected, actual, strict=True):
        for field, value in wanted.items():
            if value != (other := found.get(field)):
                are_numbers = all(type(x) is float and math.isfinite(x) for x in (value, other))
                size = abs(value - other) if are_numbers else math.inf
                worst = max(worst, (size, f"({field} at {wanted['t']} s) "))
    return worst


def _recordings() -> list[Path]:
    """Head pose from a Quest Pro, and a self-paced walk with the rig's motion."""
    quest = min(unpacked("quest-head").rglob("HeadPositionLog_3_MINUTE_WAIT.csv"))
    return [quest, min((SHARED / "data" / "navigation").glob("*.csv"))]


def _require_coverage(events: Events) -> None:
    """Agreement would mean little if part of the pipeline never ran."""
    for field in ("score", "risk", "curiosity"):
        if len({event.get(field) for event in events}) < 10:
            raise SystemExit(f"{field} hardly varies in these recordings. Choose others.")


def _fetch_system() -> Path:
    """Debian's arm64 Python, unpacked. The host's own apt state is not touched."""
    system, apt = _BUILD / "system", _BUILD / "apt"
    if system.is_dir():
        return system
    for folder in ("lists", "archives"):
        (apt / folder / "partial").mkdir(parents=True, exist_ok=True)
    (apt / "status").touch()
    options = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "Dir::Cache": apt,
        "Dir::State::lists": apt / "lists",
        "Dir::State::status": apt / "status",
    }
    apt_get = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in options.items())]
    _run([*apt_get, "update"])
    _run([*apt_get, "install", "-dy", "--no-install-recommends", "python3", "libstdc++6"])
    with new_folder(system) as scratch:
        for package in (apt / "archives").glob("*.deb"):
            _run(["dpkg", "-x", package, scratch])
    shutil.rmtree(apt)
    return system


def _fetch_wheels(system: Path) -> Path:
    """The aarch64 builds of the very releases that are installed here."""
    python = (system / "usr/bin/python3").resolve().name.removeprefix("python")
    wheels = _BUILD / "-".join(["wheels", *map(version, _WHEELS)])
    if not wheels.is_dir():
        with new_folder(wheels) as scratch:
            pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--only-binary=:all:"]
            platforms = [f"--platform={platform}" for platform in _PLATFORMS]
            pins = [f"{name}=={version(name)}" for name in _WHEELS]
            _run([*pip, f"--target={scratch}", f"--python-version={python}", *platforms, *pins])
    return wheels


def _unpack_own_wheels() -> dict[str, Path]:
    """By target."""
    folder = _BUILD / "own"
    shutil.rmtree(folder, ignore_errors=True)
    for target, wheel in zip(MACHINES, build_wheels(folder), strict=True):
        shutil.unpack_archive(wheel, folder / target, "zip")
    return {target: folder / target for target in MACHINES}


def _environment(*python_path: Path) -> dict[str, str]:
    return {
        "PYTHONPATH": os.pathsep.join(map(str, python_path)),
        "PYTHONSAFEPATH": "1",
        "SEALEGS_CACHE": str(_BUILD / "cache"),
    }


def _emulated_python(core: str, system: Path) -> list[str | Path]:
    # LiteRT chooses its instructions by this file, and would see the host's.
    part, extras = CORES[core]
    description = (
        f"Features\t: fp asimd crc32 cpuid {extras}\nCPU implementer\t: 0x41\n"
        f"CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: {part}\nCPU revision\t: 1\n\n"
    )
    (system / "proc").mkdir(exist_ok=True)
    (system / "proc/cpuinfo").write_text(
        "".join(f"processor\t: {n}\n{description}" for n in range(os.cpu_count() or 1))
    )
    qemu = shutil.which(_QEMU) or _QEMU
    return [qemu, "-cpu", core, "-L", system, system / "usr/bin/python3", "-S"]


def _replay(
    python: list[str | Path], environment: dict[str, str], recordings: list[Path]
) -> Events:
    command = [*python, "-m", "sealegs", "replay", "--json", "--jobs=1", *_OPTIONS, *recordings]
    return [json.loads(line) for line in _run(command, environment).splitlines()]


def _run(command: list[Any], environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command[0]} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


if __name__ == "__main__":
    raise SystemExit(main())
