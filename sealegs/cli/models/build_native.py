"""Compile the runtime, a stream model and its settings into a library, for C or for the web."""

import argparse
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from sealegs.base.compiling.targets import TARGETS
from sealegs.base.errors import UsageError
from sealegs.base.writing import Output
from sealegs.cli.options import add_pipeline_arguments, check_files, run_config
from sealegs.edge.settings import Settings

if TYPE_CHECKING:
    from sealegs.edge.model.file import Model

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target", choices=TARGETS, default="android-arm64", help="default: android-arm64"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIR",
        help="the folder for the library, and its C header or npm package",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier build")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_model_arguments(parser)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("given_model", nargs="?", metavar="MODEL", help="the same as --model")
    add_pipeline_arguments(parser)


def model_and_settings(args: argparse.Namespace) -> tuple["Model", Settings]:
    from sealegs.edge.model.file import load_model

    if args.given_model and args.model:
        raise UsageError("The model is named twice. Give MODEL or --model.")
    args.model = args.given_model or args.model
    config = run_config(args)
    settings, model = config.settings, load_model(config.model_source)
    if model.card.demo_only:
        log.warning("This model was trained on simulated people, and says nothing about real ones.")
    return model, settings


def run(args: argparse.Namespace) -> None:
    from sealegs.base.compiling.linker import find_linker
    from sealegs.model_export.native.build import Build, file_names

    build = Build(*model_and_settings(args))
    library, *beside = (args.output / name for name in file_names(args.target))
    check_files(args, map(Output, (library, *beside)))
    find_linker(TARGETS[args.target])
    log.info(f"Compiling for {args.target}. The first build takes up to a minute.")
    build.write(args.target, args.output)
    size = library.stat().st_size
    if args.json:
        files = {"target": args.target, "library": str(library), "header": str(beside[0])}
        sizes = {"library_bytes": size, "state_bytes": build.state_bytes}
        print(json.dumps(files | sizes | build.about))
    else:
        print(f"{library}: {size / 1000:.0f} KB; needs {build.state_bytes / 1000:.0f} KB of state")
        print(*beside, sep="\n")
