"""A pipeline for each wearer of a stream, all on one interpreter and one time axis."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

from sealegs.edge.kernels.event_schema import Event, Hello, Marker
from sealegs.edge.model.file import Model
from sealegs.edge.model.interpreter import Network
from sealegs.edge.pipeline import Pipeline, check_contents
from sealegs.edge.profiles import Profiles
from sealegs.edge.settings import Settings
from sealegs.firmware_io.router import Carried, Marked
from sealegs.firmware_io.samples import Contents, Samples, without_hand_over


class Names(Protocol):
    """What a source calls its wearers, by number, and the markers that they have sent."""

    @property
    def device_names(self) -> Mapping[int, str]: ...

    @property
    def participants(self) -> Mapping[int, str]: ...

    @property
    def carried(self) -> Mapping[int, Carried]: ...

    @property
    def markers(self) -> list[Marked]: ...


class Wearers:
    def __init__(
        self,
        model: Model,
        settings: Settings,
        contents: Contents,
        names: Names,
        profiles: Profiles | None = None,
    ) -> None:
        check_contents(model, contents)
        self.pipelines: dict[int, Pipeline] = {}
        self.stream_start = math.nan  # the source time that all events count from
        self.hello: Hello | None = None  # sent again with the wall-clock time of `stream_start`
        self._model, self._settings, self._contents = model, settings, contents
        self._names, self._profiles = names, profiles
        self._network = Network(model.flatbuffer, model.features)

    def push(self, wearer: int, samples: Samples) -> list[Event]:
        """No samples means that the wearer has left."""
        if not len(samples):
            return self._leave(wearer)
        pipeline, names = self.pipelines.get(wearer), self._names
        if pipeline is None or names.device_names or names.participants:
            pipeline = self._named(wearer, samples)
        if self._profiles:
            events = _push_and_save(pipeline, samples, self._profiles)
        else:
            events = pipeline.feed(samples)
        if names.markers:
            events += _take_markers(names.markers, wearer, pipeline, samples["t"][-1])
        if math.isnan(self.stream_start) and not math.isnan(pipeline.stream_start):
            events[:0] = self._start_stream(pipeline.stream_start)
        return events

    def warm_up(self) -> None:
        Pipeline(self._model, self._settings, network=self._network).warm_up()

    def _start_stream(self, start: float) -> list[Event]:
        self.stream_start = start
        for pipeline in self.pipelines.values():
            pipeline.stream_start = start
        if self.hello is None or self.hello.run_start_unix_s is None:
            return []
        self.hello = self.hello._replace(t0_unix_s=self.hello.run_start_unix_s + start)
        return [self.hello]

    def _named(self, wearer: int, samples: Samples) -> Pipeline:
        """Their pipeline, made if they are new, and told what the source calls them."""
        is_new = wearer not in self.pipelines
        pipeline = self._add(wearer) if is_new else self.pipelines[wearer]
        reader = pipeline.reader
        reader.device = self._names.device_names.get(wearer) or reader.device
        if reader.participant is None and (name := self._names.participants.get(wearer)):
            reader.participant = name
            if self._profiles:
                self._profiles.load(name, pipeline)
        if carried := is_new and self._names.carried.get(wearer):  # it is later than their profile
            pipeline.carry_on(carried.state, float(samples["t"][0] + carried.unix_offset_s))
        return pipeline

    def _add(self, wearer: int) -> Pipeline:
        mssq = None if wearer else self._settings.mssq  # that setting is the first wearer's alone
        settings = replace(self._settings, mssq=mssq, participant=None)
        self.pipelines[wearer] = pipeline = Pipeline(
            self._model, settings, self._contents, wearer=wearer, network=self._network
        )
        pipeline.stream_start = self.stream_start
        return pipeline

    def _leave(self, wearer: int) -> list[Event]:
        pipeline = self.pipelines.pop(wearer, None)
        if pipeline is None:
            return []
        if pipeline.wearer != wearer:  # the engine has started the next person on this headset
            self.pipelines[pipeline.wearer], pipeline.reader.participant = pipeline, None
        events = pipeline.finish()
        if self._profiles:
            self._profiles.save(pipeline, is_leaving=True)
        return events


def _take_markers(
    waiting: list[Marked], wearer: int, pipeline: Pipeline, until_t: float
) -> list[Event]:
    due = [marked for marked in waiting if marked.wearer == wearer and marked.t <= until_t]
    waiting[:] = [marked for marked in waiting if marked not in due]
    if due and math.isnan(pipeline.stream_start):
        pipeline.stream_start = due[0].t
    return [Marker("marker", wearer, t - pipeline.stream_start, text) for _, t, text in due]


def _push_and_save(pipeline: Pipeline, samples: Samples, profiles: Profiles) -> list[Event]:
    own = without_hand_over(samples)
    events = pipeline.push(own)
    if len(own) < len(samples):  # the engine is about to forget them
        profiles.save(pipeline, is_leaving=True)
        return events + pipeline.push(samples[-1:])
    if events:
        profiles.save_if_due(pipeline)
    return events
