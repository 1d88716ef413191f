"""The `sealegs` command.

A subcommand is a module with `add_arguments(parser)` and `run(args)`, which may return an exit
status. Only the one that is called gets imported, and it imports anything heavy inside `run`.
"""

import argparse
import atexit
import gc
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from sealegs import __version__
from sealegs.base.errors import SealegsError
from sealegs.cli.streams import printable, safe_streams

log = logging.getLogger(__name__)

COMMANDS = {
    "demo": ("lab", "watch a simulated wearer get sick, with no hardware"),
    "run": ("runtime", "run live on a tracker, a VR app or both"),
    "replay": ("runtime", "run the same pipeline on recordings"),
    "record": ("runtime", "save a live stream for replay"),
    "events": ("runtime", "print saved events"),
    "inspect": ("runtime", "show how recordings are read"),
    "convert": ("runtime", "turn any recording into the plain table"),
    "report": ("lab", "write an HTML page of a recording or event log"),
    "decode": ("lab", "decode curiosity offline with iFEP"),
    "emulate": ("lab", "act as a tracker"),
    "simulate": ("lab", "write a simulated cohort"),
    "train": ("models", "fit a model to a data set and export it"),
    "evaluate": ("models", "compare models on people they have not seen"),
    "export": ("models", "quantise your own Keras model"),
    "bench": ("lab", "measure latency on this device"),
    "doctor": ("runtime", "check this device and say how to fix it"),
    "install-service": ("runtime", "set up a systemd service on a Raspberry Pi"),
    "build-native": ("models", "compile the runtime into a library for a headset"),
    "pack": ("models", "give that library another model, with no new build"),
}
_LIVE_COMMANDS = ("run", "record", "demo")
_EXTRA_OF_MODULE = {
    "h5py": "train",
    "keras": "train",
    "openpyxl": "formats",
    "sklearn": "train",
    "tensorflow": "train",
    "scipy": "train",
    "neurokit2": "eda",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    # BLAS threads only cost start-up time here, and cores that the VR app wants.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many lasting objects, which the collector would go over again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    args = _parser(words[0]).parse_args(words)
    with safe_streams(words, is_live=words[0] in _LIVE_COMMANDS):
        return _run(args)


def _run(args: argparse.Namespace) -> int:
    try:
        status: int = args.run(args) or 0
        sys.stdout.flush()
    except SealegsError as error:
        return _fail(error)
    except ModuleNotFoundError as error:
        extra = _EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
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


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def _fail(message: object) -> int:
    log.error(message)
    return 1


def _parser(called: str) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="sealegs", description="Warn of cybersickness on the device, in real time."
    )
    parser.add_argument("--version", action="version", version=f"sealegs {__version__}")
    subcommands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (package, summary) in COMMANDS.items():
        subparser = subcommands.add_parser(name, help=summary)
        if name == called:
            module = importlib.import_module(f"sealegs.cli.{package}.{name.replace('-', '_')}")
            subparser.description = module.__doc__
            subparser.set_defaults(run=module.run)
            module.add_arguments(subparser)
    return parser
