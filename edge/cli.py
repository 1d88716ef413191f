"""The `sealegs` command.

A subcommand is a module with `add_arguments(parser)` and `run(args)`, which may return an exit
status. Only the one that is called gets imported, and it imports anything heavy inside `run`.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext

from edge import __version__
from firmware_io.errors import SealegsError

COMMANDS = {
    "demo": ("sim", "watch a simulated wearer get sick, with no hardware"),
    "run": ("edge", "run live on a tracker, a VR app or both"),
    "replay": ("edge", "run the same pipeline on recordings"),
    "record": ("edge", "save a live stream for replay"),
    "events": ("edge", "print saved events"),
    "convert": ("edge", "turn any recording into the plain table"),
    "report": ("sim", "write an HTML page of a recording or event log"),
    "decode": ("sim", "decode curiosity offline with iFEP"),
    "emulate": ("sim", "act as a tracker"),
    "simulate": ("sim", "write a simulated cohort"),
    "train": ("model_export", "fit a model to a data set and export it"),
    "evaluate": ("model_export", "compare models on people they have not seen"),
    "export": ("model_export", "quantise your own Keras model"),
    "bench": ("sim", "measure latency on this device"),
    "doctor": ("edge", "check this device and say how to fix it"),
    "install-service": ("edge", "set up a systemd service on a Raspberry Pi"),
    "build-native": ("model_export", "compile the runtime into a library for a headset"),
}
_EXTRA_OF_MODULE = {
    "h5py": "train",
    "keras": "train",
    "openpyxl": "train",
    "sklearn": "train",
    "tensorflow": "train",
    "scipy": "study",
    "neurokit2": "eda",
}
_MAY_NEED_SCIPY = ("decode", "train", "evaluate", "export")


class WithoutScipy:
    """An import hook. numba loads scipy wherever it is installed, which the kernels never use."""

    def __enter__(self) -> None:
        sys.meta_path.insert(0, self)

    def __exit__(self, *_: object) -> None:
        sys.meta_path.remove(self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "scipy":
            raise ModuleNotFoundError(name=name)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    # BLAS threads only cost start-up time here, and cores that the VR app wants.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        args = _parser(words[0]).parse_args(words)
        with nullcontext() if words[0] in _MAY_NEED_SCIPY else WithoutScipy():
            status: int = args.run(args) or 0
        sys.stdout.flush()
    except SealegsError as error:
        return _fail(str(error))
    except ModuleNotFoundError as error:
        extra = _EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        extra = "train" if COMMANDS[words[0]][0] == "model_export" else extra
        return _fail(
            f"This needs {error.name}. In the Sealegs folder, run: pip install '.[{extra}]'"
        )
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}. Check the path, permissions and space.")
    except KeyboardInterrupt:
        return 130
    return status


def note(message: str) -> None:
    """Progress and warnings go to standard error, leaving standard output to results."""
    print(message, file=sys.stderr, flush=True)


def _fail(message: str) -> int:
    note(f"sealegs: {message}")
    return 1


def _parser(called: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sealegs", description="Warn of cybersickness on the device, in real time."
    )
    parser.add_argument("--version", action="version", version=f"sealegs {__version__}")
    subcommands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (package, summary) in COMMANDS.items():
        subparser = subcommands.add_parser(name, help=summary)
        if name == called:
            module = importlib.import_module(f"{package}.commands.{name.replace('-', '_')}")
            subparser.description = module.__doc__
            subparser.set_defaults(run=module.run)
            module.add_arguments(subparser)
    return parser
