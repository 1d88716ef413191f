"""Compile the runtime, a stream model and its settings into a shared library and a C header."""

import argparse
import json
from pathlib import Path

from edge.cli import note
from edge.settings import add_pipeline_arguments, settings_from
from firmware_io.errors import UsageError
from firmware_io.outputs import refuse_existing
from model_export.native.targets import HEADER_NAME, LIBRARY_NAME, TARGETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("given_model", nargs="?", metavar="MODEL", help="the same as --model")
    parser.add_argument(
        "--target", choices=TARGETS, default="android-arm64", help="default: android-arm64"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIR",
        help=f"the folder for {LIBRARY_NAME} and {HEADER_NAME}",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier build")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_pipeline_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.given_model and args.model:
        raise UsageError("The model is named twice. Give MODEL or --model.")
    args.model = args.given_model or args.model
    settings = settings_from(args)
    library, header = args.output / LIBRARY_NAME, args.output / HEADER_NAME
    for path in (library, header):
        refuse_existing(path, args.overwrite)

    from edge.model_file import load_model
    from model_export.native.build import Build
    from model_export.native.linker import find_linker

    model = load_model(args.model)
    build = Build(model, settings)
    find_linker()
    args.output.mkdir(parents=True, exist_ok=True)
    if model.card.demo_only:
        note("This model was trained on simulated people, and says nothing about real ones.")
    note(f"Compiling for {args.target}. The first build takes up to a minute.")
    build.write(args.target, args.output)
    size = library.stat().st_size
    if args.json:
        files = {"target": args.target, "library": str(library), "header": str(header)}
        sizes = {"library_bytes": size, "state_bytes": build.state_bytes}
        print(json.dumps(files | sizes | build.about))
    else:
        print(f"{library}: {size / 1000:.0f} KB; needs {build.state_bytes / 1000:.0f} KB of state")
        print(header)
