"""Run live on trackers, VR apps or both. Ctrl-C stops; SIGUSR1 starts a new wearer."""

import argparse
from dataclasses import asdict
from pathlib import Path

from edge.commands.arguments import add_output_arguments, add_source_arguments
from edge.settings import add_pipeline_arguments, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add_output_arguments(parser)
    parser.add_argument("--record", metavar="PATH", help="save the raw input to a file or folder")
    add_pipeline_arguments(parser)


def run(args: argparse.Namespace) -> None:
    settings = settings_from(args)

    from edge.consumers import Publisher, Recorder
    from edge.live import Consumer, LiveLoop, Sources
    from edge.model_file import SHIPPED_NAMES, load_model
    from edge.sinks.output import Output

    sources = Sources.parse(args.sources, args.allow or ())
    model = load_model(args.model)
    output = Output(args.emit or (), live=True, as_json=args.json, overwrite=args.overwrite)
    consumers: list[Consumer] = []
    if args.record:
        model_name = args.model if args.model in SHIPPED_NAMES else str(Path(args.model).resolve())
        recorder = Recorder(
            sources,
            Path(args.record),
            limit_mb=args.record_limit_mb,
            overwrite=args.overwrite,
            settings=asdict(settings) | {"model": model_name, "model_crc32": model.crc32},
        )
        consumers.append(recorder)
    consumers.append(Publisher(sources, model, settings, output))
    LiveLoop(sources, consumers, args.time_scale).run(args.duration)
