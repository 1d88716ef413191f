"""Write one self-contained HTML page of a recording or an event log, and print its path."""

import argparse
from contextlib import nullcontext
from pathlib import Path

from sealegs.base.writing import Output
from sealegs.cli.options import (
    add_pipeline_arguments,
    add_read_arguments,
    add_svg_argument,
    check_files,
    run_config,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="any recording, or a saved event log")
    add("-o", "--output", type=Path, metavar="HTML", help="default: FILE's name with .html, here")
    add("--overwrite", action="store_true", help="replace existing files")
    add("--wearer", help="show this wearer alone")
    add_svg_argument(parser)
    add_pipeline_arguments(parser)
    add_read_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from sealegs.pages.html import write_page
    from sealegs.pages.svg_files import chart_outputs, write_charts
    from sealegs.sim.report.page import report_parts
    from sealegs.sim.report.timeline import gather
    from sealegs.sim.study.trial_files import pick_wearer, trusting_log

    output = args.output or Path(f"{args.file.stem}.html")
    check_files(args, [Output(output, (".html",)), *chart_outputs(args.svg)])
    gathered = gather(args.file, run_config(args))
    timelines = gathered.timelines
    if args.wearer is not None:
        wearer = pick_wearer(args.file, [timeline.wearer for timeline in timelines], args.wearer)
        timelines = [timeline for timeline in timelines if timeline.wearer == wearer]
    with trusting_log(args.file) if gathered.model is None else nullcontext():
        parts = report_parts(gathered, timelines)
    write_page(output, args.file.name, "Cybersickness report", *parts)
    if args.svg:
        write_charts(args.svg, parts)
    print(output)
