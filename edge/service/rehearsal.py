"""All that `sealegs run` does before it touches a tracker: check the settings, load the kernels.

The installer runs this module as the service's user, which fills that user's compile cache.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from edge.live import Sources
from edge.model_file import SHIPPED_NAMES, load_model
from edge.pipeline import Pipeline, check_contents
from edge.service.layout import Layout
from edge.settings import Settings, settings_from
from edge.sinks.output import Output
from firmware_io.app.listeners import Listeners
from firmware_io.errors import SealegsError, UsageError
from firmware_io.inputs import Inputs
from firmware_io.trackers.address import TrackerAddress
from firmware_io.trackers.decoder import Decoder


def check_run(args: argparse.Namespace, service: Layout | None) -> Sources:
    """Refuses what `run` would refuse, without taking a port that a running service may hold."""
    if service:
        _check_service_paths(args, service)
    sources = Sources.parse(args.sources, args.allow or ())
    contents = Inputs(sources.trackers, bool(sources.apps)).contents
    check_contents(load_model(args.model).features, contents)
    on_spare_ports = [app._replace(where=(app.where[0], 0)) for app in sources.apps]
    Listeners(on_spare_ports, sources.allow, lambda fd, wanted: None).close()
    Output(args.emit or (), live=True)
    return sources


def load_kernels(model: str, settings: Settings, trackers: Sequence[TrackerAddress]) -> None:
    Pipeline(load_model(model), settings).warm_up()
    for tracker in trackers:
        Decoder(tracker)


def _check_service_paths(args: argparse.Namespace, layout: Layout) -> None:
    """Refuses paths that would work in a terminal, but not under the unit."""
    if args.model not in SHIPPED_NAMES:
        layout.refuse_hidden(layout.state / args.model, f"Copy it to {layout.config.parent}.")
    advice = f"Use a folder in {layout.state}."
    for target in filter(None, [*(args.emit or ()), args.record]):
        if "://" not in target:
            layout.refuse_hidden(layout.state / target, advice)
            if not (layout.state / target).is_dir():
                raise UsageError(f"{target} is no folder, and each start needs a file. {advice}")


def _rehearse(config: Path, layout: Layout) -> None:
    args = argparse.Namespace(
        config=config, model=None, sources=[], emit=None, allow=None, record=None
    )
    settings = settings_from(args)
    load_kernels(args.model, settings, check_run(args, layout).trackers)


if __name__ == "__main__":
    try:
        _rehearse(Path(sys.argv[1]), Layout(Path(sys.argv[2])))
    except SealegsError as error:
        raise SystemExit(str(error)) from None
