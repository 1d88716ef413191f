"""Starts a live run from its configuration. `run`, `demo`, `bench` and `doctor` all come here."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import asdict
from pathlib import Path

from sealegs.edge.config import RunConfig
from sealegs.edge.live.loop import Consumer, LiveLoop, Sources
from sealegs.edge.live.publisher import Publisher
from sealegs.edge.live.recorder import Recorder
from sealegs.edge.model.file import SHIPPED_NAMES, load_model
from sealegs.edge.pipeline import check_contents
from sealegs.edge.profiles import open_profiles
from sealegs.edge.sinks.targets import Targets


class LiveRun:
    """Refuses a bad configuration when made, and opens no port, socket or file until `run`."""

    def __init__(self, config: RunConfig, readable: bool = False) -> None:
        self._config = config
        self.settings = config.settings
        self.sources = Sources.parse(config.sources, config.allow)
        self.model = load_model(config.model_source)
        check_contents(self.model, self.sources.new_router().contents)
        self._targets = Targets(config, live=True, readable=readable)

    def run(self, *others: Consumer, clock: Callable[[], float] | None = None) -> None:
        """`others` see each entry of input before the pipelines do."""
        config, consumers = self._config, list(others)
        if config.record:
            consumers.append(Recorder(self.sources, config, settings=self._recorded_settings()))
        profiles = open_profiles(config)
        consumers.append(
            Publisher(self.sources, self.model, self.settings, self._targets, profiles)
        )
        with closing(profiles) if profiles else nullcontext():
            LiveLoop(self.sources, consumers, config.time_scale, clock).run(config.duration_s)

    def _recorded_settings(self) -> dict[str, object]:
        source = self._config.model_source
        model = source if source in SHIPPED_NAMES else str(Path(source).resolve())
        return asdict(self.settings) | {"model": model, "model_crc32": self.model.crc32}
