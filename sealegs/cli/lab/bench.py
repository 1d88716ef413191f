"""Measure on this device how late events are, and what the runtime costs, at the real frame rate.

The input is a simulated wearer on an emulated tracker, or a recording sent over UDP.
"""

import argparse
import json
import logging
from pathlib import Path

from sealegs.base.errors import UsageError
from sealegs.base.writing import Output, writing
from sealegs.cli.options import (
    add_read_arguments,
    add_svg_argument,
    check_files,
    positive,
    read_options_from,
)
from sealegs.edge.settings import Settings
from sealegs.pages.svg_files import chart_outputs, write_charts
from sealegs.pages.text import aligned
from sealegs.sim.bench import results

log = logging.getLogger(__name__)

_TRACKER_RATE_HZ = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", nargs="?", type=Path, metavar="FILE", help="a recording to use as input")
    add("--model", default="default", help="a model file, or default or demo")
    add("--update-hz", type=float, default=1.0, metavar="N", help="estimates a second (default 1)")
    add("--seconds", type=positive, default=40, help="to measure for, after warm-up (default 40)")
    add("--emulate", default="flock", metavar="TRACKER", help="to emulate (default flock)")
    add("--no-cold", action="store_true", help="skip the cold start, which compiles everything")
    add("--json", action="store_true", help="print JSON, not a table")
    add("-o", "--output", type=Path, action="append", default=[], help="save as .json or .html")
    add_svg_argument(parser)
    add("--overwrite", action="store_true", help="replace existing files")
    add(
        "--compare",
        type=Path,
        nargs="+",
        default=[],
        metavar="RUN.json",
        help="a saved run to compare this one with; or two, and nothing is measured",
    )
    add(
        "--budget",
        action="append",
        default=[],
        metavar="NAME=LIMIT",
        help=f"exit with 3 past this; NAME is one of {', '.join(results.FIGURES)}",
    )
    add_read_arguments(parser)


def run(args: argparse.Namespace) -> int:
    budget = results.parse_budget(args.budget)
    if len(args.compare) > 2:
        raise UsageError("--compare takes one or two saved runs. Leave the others out.")
    for path in args.output:
        if path.suffix.lower() not in (".json", ".html"):
            raise UsageError(f"Cannot tell what to save as {path}. End it in .json or .html.")
    check_files(args, [*map(Output, args.output), *chart_outputs(args.svg)])
    saved = [results.read_result(path) for path in args.compare]
    before, result = saved[0] if saved else None, saved[1] if saved[1:] else _measure(args)
    for path in args.output:
        _save(path, result, before)
    if args.svg:
        from sealegs.sim.bench.page import latency_charts

        write_charts(args.svg, [latency_charts(result, before)])
    if args.json:
        print(json.dumps({"before": before, "after": result} if before else result))
    else:
        rows = before and results.comparison_rows(before, result)
        print(aligned(rows, numeric=True) if rows else results.as_table(result))
    overruns = results.overruns(result, budget)
    for overrun in overruns:
        log.warning(f"Over budget: {overrun}.")
    return 3 if overruns else 0


def _measure(args: argparse.Namespace) -> results.Result:
    from sealegs.edge.model.file import load_model
    from sealegs.edge.pipeline import check_contents
    from sealegs.firmware_io.recordings.recording import open_recording
    from sealegs.sim.bench.load import AppLoad, Load, TrackerLoad
    from sealegs.sim.bench.measure import measure
    from sealegs.sim.bench.observer import start_up

    Settings(update_hz=args.update_hz)  # refuses a bad rate before the wait
    model = load_model(args.model)
    features = model.features
    seconds = features.window_s + args.seconds + 0.5
    load: Load
    if args.recording:
        recording = open_recording(args.recording, read_options_from(args))
        log.info(f"{args.recording}: {recording.description}")
        check_contents(model, recording.contents)
        load = AppLoad(recording.samples(), args.recording.name, seconds)
    else:
        load = TrackerLoad(
            args.emulate, features.sensors, args.rate_hz or _TRACKER_RATE_HZ, seconds
        )
    log.info(f"Playing {load.description}, for up to {seconds:.0f} s.")
    result = measure(args.model, args.update_hz, load)
    log.info("Timing start-up.")
    result["start_cached_s"] = sorted(start_up(args.model, cold=False)[0] for _ in range(3))[1]
    result["start_cold_s"] = None if args.no_cold else start_up(args.model, cold=True)[0]
    return result


def _save(path: Path, result: results.Result, before: results.Result | None) -> None:
    if path.suffix.lower() == ".html":
        from sealegs.sim.bench.page import write_result_page

        write_result_page(path, result, before)
    else:
        with writing(path, public=True) as file:
            file.write(json.dumps(result, indent=1).encode())
