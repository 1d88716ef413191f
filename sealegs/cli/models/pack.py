"""Pack a stream model and its settings into a file that an app gives to the native library."""

import argparse
from pathlib import Path

from sealegs.base.writing import Output, writing
from sealegs.cli.models.build_native import add_model_arguments, model_and_settings
from sealegs.cli.options import check_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="such as mine.bytes"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from sealegs.model_export.native.packing import pack_model

    packed = pack_model(*model_and_settings(args))
    check_files(args, [Output(args.output, (".bytes",))])
    with writing(args.output, public=True) as file:
        file.write(packed)
    print(f"{args.output}: {len(packed) / 1000:.0f} KB")
