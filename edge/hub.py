"""A pipeline for each wearer of a stream, all on one interpreter and one time axis."""

import math
from collections.abc import Callable
from dataclasses import replace

from edge.events import Event
from edge.model_file import Model
from edge.network import Network
from edge.pipeline import Pipeline, check_contents
from edge.settings import Settings
from firmware_io.samples import Contents, Samples


class Hub:
    def __init__(
        self,
        model: Model,
        settings: Settings,
        contents: Contents,
        device_name: Callable[[int], str | None],
    ) -> None:
        check_contents(model.features, contents)
        self.pipelines: dict[int, Pipeline] = {}
        self._model, self._settings, self._contents = model, settings, contents
        self._device_name = device_name
        self._network = Network(model.flatbuffer, model.features)
        self._stream_start = math.nan

    def push(self, wearer: int, samples: Samples) -> list[Event]:
        """No samples means that the wearer has left."""
        pipeline = self.pipelines.get(wearer)
        if not len(samples):
            return self.pipelines.pop(wearer).finish() if pipeline else []
        pipeline = pipeline or self._welcome(wearer)
        pipeline.device = self._device_name(wearer)
        events = pipeline.push(samples)
        if math.isnan(self._stream_start):
            self._share_start(pipeline.stream_start)
        return events

    def warm_up(self) -> None:
        """Load or compile every kernel now, rather than when the first samples are waiting."""
        Pipeline(self._model, self._settings, network=self._network).warm_up()

    def finish(self) -> list[Event]:
        return [event for pipeline in self.pipelines.values() for event in pipeline.finish()]

    def _welcome(self, wearer: int) -> Pipeline:
        # One person's susceptibility must not pass to the next.
        settings = replace(self._settings, mssq=None) if wearer else self._settings
        self.pipelines[wearer] = pipeline = Pipeline(
            self._model, settings, self._contents, wearer=wearer, network=self._network
        )
        pipeline.stream_start = self._stream_start
        return pipeline

    def _share_start(self, stream_start: float) -> None:
        self._stream_start = stream_start
        for pipeline in self.pipelines.values():
            pipeline.stream_start = stream_start
