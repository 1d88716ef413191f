"""Build wheels that hold the compiled kernels, so that a first start compiles nothing.

Any machine with lld builds both. They serve every Python from 3.11 on.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from sealegs.base.compiling.library import BUILT, build_entries
from sealegs.base.compiling.linker import find_linker
from sealegs.base.compiling.targets import TARGETS
from sealegs.base.errors import SealegsError
from tools.public_data import ROOT

MACHINES = {"linux-x86_64": "x86_64", "linux-arm64": "aarch64"}


def build_wheels(folder: Path, targets: Iterable[str] = MACHINES) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    wheels = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        ignore = shutil.ignore_patterns(
            ".*", "build", "dist", "__pycache__", "*.egg-info", "node_modules"
        )
        source = shutil.copytree(ROOT, scratch / "source", symlinks=True, ignore=ignore)
        _run("build", "--wheel", "--outdir", scratch, source)
        [plain] = scratch.glob("*.whl")
        for target in targets:
            find_linker(TARGETS[target])
            _run("wheel", "unpack", "--dest", scratch / target, plain)
            [tree] = (scratch / target).iterdir()
            file_name, code = build_entries(target, ".so")
            (built := tree.joinpath(*BUILT.parts[-4:])).mkdir()
            (built / file_name).write_bytes(code)
            # The library names no version of any symbol, so the oldest glibc will do.
            tag = f"cp311-abi3-manylinux_2_17_{MACHINES[target]}"
            [about] = tree.glob("*.dist-info/WHEEL")
            text = about.read_text().replace("py3-none-any", tag)
            about.write_text(text.replace("Root-Is-Purelib: true", "Root-Is-Purelib: false"))
            _run("wheel", "pack", "--dest-dir", folder, tree)
            wheels.append(folder / f"{tree.name}-{tag}.whl")
    return wheels


def _run(*words: str | Path) -> None:
    done = subprocess.run([sys.executable, "-m", *words], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{words[0]} failed:\n{done.stdout}{done.stderr}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("dist"))
    try:
        print(*build_wheels(parser.parse_args().folder), sep="\n")
    except SealegsError as error:
        raise SystemExit(str(error)) from None
