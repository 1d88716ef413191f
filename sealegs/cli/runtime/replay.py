"""Run the pipeline on recordings. Each file's wearers get their own numbers, in order."""

import argparse
import os
from dataclasses import replace
from pathlib import Path

from sealegs.base.writing import Output
from sealegs.cli.options import (
    add_output_arguments,
    add_pipeline_arguments,
    add_profiles_argument,
    add_read_arguments,
    check_files,
    flag_config,
    positive,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="any recording, or a folder of them"
    )
    add_output_arguments(parser)
    parser.add_argument(
        "--summary",
        type=Path,
        metavar="OUT.csv",
        help="write a row for each wearer and recording; events then need --emit or --json",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace existing files")
    parser.add_argument(
        "--pace",
        nargs="?",
        type=positive,
        const=1.0,
        metavar="N",
        help="emit at the recorded pace, or N times faster (default: as fast as possible)",
    )
    parser.add_argument(
        "--jobs", type=int, default=os.cpu_count(), metavar="N", help="files to work on at once"
    )
    add_profiles_argument(parser)
    add_pipeline_arguments(parser)
    add_read_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from sealegs.edge.batch import replay_files
    from sealegs.edge.replay import recorded_model
    from sealegs.edge.sinks.targets import Targets
    from sealegs.firmware_io.recordings.folders import expanded

    config, files = flag_config(args), expanded(args.files)
    if args.summary:  # a plain replay does without these imports
        from sealegs.sim.report.summary import Summary, is_summary

        files = [(path, is_named) for path, is_named in files if is_named or not is_summary(path)]
    args.files = [path for path, _ in files]
    targets = Targets(config, live=False, optional=bool(args.summary) and not config.as_json)
    outputs = [*targets.files, *([Output(args.summary, (".csv",))] if args.summary else [])]
    check_files(args, outputs, [model for path in args.files if (model := recorded_model(path))])
    for path in args.files if outputs or args.profiles else ():
        path.stat()  # a mistyped name must not cost the user what the outputs hold now
    try:
        # A file's targets and profiles are for `run` alone.
        config = replace(config.with_file(args.config), profiles=args.profiles, starts_rested=True)
        summary = Summary(config) if args.summary else None
        watch = summary.watch if summary else None
        succeeded = replay_files(files, config, targets, args.pace, args.jobs, watch)
        if summary:
            summary.save(args.summary)
        return 0 if succeeded else 1
    finally:
        targets.close()
