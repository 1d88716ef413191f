"""Starts a live run from its configuration. `run`, `demo`, `bench` and `doctor` all come here."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import asdict
from pathlib import Path

from sealegs.base.errors import UsageError
from sealegs.base.writing import Output, check_outputs
from sealegs.edge.config import RunConfig
from sealegs.edge.live.loop import Consumer, LiveLoop, Sources
from sealegs.edge.live.publisher import Publisher
from sealegs.edge.live.recorder import Recorder
from sealegs.edge.live.state_file import StateFile
from sealegs.edge.model.file import Model, load_model, model_place
from sealegs.edge.pipeline import check_contents
from sealegs.edge.profiles import open_profiles
from sealegs.edge.sinks.targets import Targets
from sealegs.firmware_io.trackers.address import ANGLES_ADVICE


class LiveRun:
    """Refuses a bad configuration when made, and opens no port, socket or file until `run`."""

    def __init__(self, config: RunConfig, readable: bool = False) -> None:
        self._config = config
        self.settings = config.settings
        self.sources = Sources.parse(config.sources, config.allow)
        self.model = load_model(config.model_source)
        check_contents(self.model, self.sources.new_router().contents)
        _require_angle_order(self.sources, self.model)
        self._targets = Targets(config, live=True, readable=readable)
        self._recorder = (
            Recorder(self.sources, config, self._recorded_settings()) if config.record else None
        )
        self._profiles = open_profiles(config)
        outputs = [*self._targets.files, *([self._recorder.output] if self._recorder else [])]
        self._state_file = None
        if config.state:
            set_up = [bool(self.sources.trackers), self.settings.participant]
            self._state_file = StateFile(Path(config.state), set_up)
            outputs.append(Output(Path(config.state), is_updated=True))
        if config.profiles and Path(config.profiles).resolve() in [
            o.path.resolve() for o in outputs
        ]:
            raise UsageError(f"{config.profiles} is named for two outputs. Give each its own.")
        check_outputs(outputs, config.inputs, config.overwrite)

    def run(self, *others: Consumer, clock: Callable[[], float] | None = None) -> None:
        """`others` see each entry of input before the pipelines do."""
        config, profiles, state_file = self._config, self._profiles, self._state_file
        publisher = Publisher(
            self.sources, self.model, self.settings, self._targets, profiles, state_file
        )
        consumers = [*others, publisher, *([self._recorder] if self._recorder else [])]
        loop = LiveLoop(self.sources, consumers, config.time_scale, clock)
        with closing(profiles) if profiles else nullcontext():
            loop.run(config.duration_s, config.waits_for_trackers, state_file)

    def _recorded_settings(self) -> dict[str, object]:
        return (
            asdict(self.settings)
            | {"model": model_place(self._config.model_source)}
            | self.model.marks
        )


def _require_angle_order(sources: Sources, model: Model) -> None:
    """With pitch and roll swapped, a network would give wrong answers and no sign of it."""
    for tracker in sources.trackers:
        if not tracker.angles and model.has_skill:
            raise UsageError(f"This model needs to know the order of angles. {ANGLES_ADVICE}")
