"""Runs the pipeline on a recording. `replay`, `report` and `decode` all come here."""

import logging
import weakref
from collections import ChainMap
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from sealegs.edge.config import RunConfig
from sealegs.edge.kernels.event_schema import Event
from sealegs.edge.model.file import Model, load_model, model_place
from sealegs.edge.pipeline import hello
from sealegs.edge.profiles import Profiles
from sealegs.edge.wearers import Wearers
from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.recordings.session_file import recorded_settings
from sealegs.firmware_io.router import Carried, Marked
from sealegs.firmware_io.samples import SAMPLE, Kind, Samples

log = logging.getLogger(__name__)


class Replay:
    """Uses the model and settings that the recording was made with, unless `config` has others.

    A model that the recording cannot feed is refused at once.
    """

    def __init__(self, path: Path, config: RunConfig, profiles: Profiles | None = None) -> None:
        self.recording = recording = open_recording(path, config.read)
        recorded = recording.settings
        config = config.with_recorded(recorded)
        self.settings, self.model = config.settings, load_model(config.model_source)
        if _has_changed(self.model, config.model_source, recorded):
            log.warning(
                f"{path}: model {config.model} has changed since the live run, "
                "so events may differ."
            )
        if not self.model.features.needs_position:
            recording.require_handedness()
        self.hello = hello(self.model, self.settings, recording.run_start_unix_s)
        names = weakref.proxy(self)  # a cycle would keep each file's rows until a collection
        self.wearers = Wearers(self.model, self.settings, recording.contents, names, profiles)
        self.wearers.hello = self.hello

    @property
    def device_names(self) -> Mapping[int, str]:
        return self.recording.device_names

    @property
    def participants(self) -> Mapping[int, str]:
        """A name that was asked for now outranks the recording's for its first wearer."""
        named, name = self.recording.participants, self.settings.participant
        is_new = name and name != self.recording.settings.get("participant")
        return ChainMap({0: name}, named) if is_new else named  # type: ignore[arg-type, dict-item]

    @property
    def carried(self) -> Mapping[int, Carried]:
        return self.recording.carried

    @property
    def markers(self) -> list[Marked]:
        return self.recording.markers

    def steps(self) -> Iterator[tuple[int, Samples, list[Event]]]:
        """Each block of the recording: its wearer, its samples, and the events that they gave."""
        mssq = self.settings.mssq
        overrides_mssq = mssq not in (None, self.recording.settings.get("mssq"))
        for wearer, samples in self.recording.blocks():
            if overrides_mssq and wearer == 0:  # asked for now, so it outranks the recording's
                samples["values"][samples["kind"] == Kind.MSSQ, 0] = mssq
            yield wearer, samples, self.wearers.push(wearer, samples)
        nothing = np.empty(0, SAMPLE)
        for wearer in list(self.wearers.pipelines):
            yield wearer, nothing, self.wearers.push(wearer, nothing)

    def events(self) -> Iterator[Event]:
        return (event for _, _, events in self.steps() for event in events)


def recorded_model(path: Path) -> Path | None:
    """The model file that a recording names, if it is one that opens."""
    model = recorded_settings(path).get("model")
    return None if model is None else Path(str(model))


def _has_changed(model: Model, source: str, recorded: Mapping[str, object]) -> bool:
    """An older recording knows only the network's checksum."""
    is_same_file = model_place(source) == recorded.get("model")
    return is_same_file and any(
        recorded.get(key, mark) != mark for key, mark in model.marks.items()
    )
