"""A pipeline for each wearer of a stream, all on one interpreter and one time axis."""

import math
from collections.abc import Callable
from dataclasses import replace

from sealegs.edge.kernels.event_schema import Event
from sealegs.edge.model.file import Model
from sealegs.edge.model.interpreter import Network
from sealegs.edge.pipeline import Pipeline, check_contents
from sealegs.edge.settings import Settings
from sealegs.firmware_io.samples import Contents, Samples


class Wearers:
    def __init__(
        self,
        model: Model,
        settings: Settings,
        contents: Contents,
        device_name: Callable[[int], str | None],
    ) -> None:
        check_contents(model.features, contents)
        self.pipelines: dict[int, Pipeline] = {}
        self.stream_start = math.nan  # the source time that all events count from
        self._model, self._settings, self._contents = model, settings, contents
        self._device_name = device_name
        self._network = Network(model.flatbuffer, model.features)

    def push(self, wearer: int, samples: Samples) -> list[Event]:
        """No samples means that the wearer has left."""
        if not len(samples):
            return self._leave(wearer)
        pipeline = self.pipelines.get(wearer) or self._add(wearer)
        pipeline.reader.device = self._device_name(wearer) or pipeline.reader.device
        events = pipeline.push_unchecked(samples)
        if math.isnan(self.stream_start):
            self.stream_start = pipeline.stream_start
            for other in self.pipelines.values():
                other.stream_start = self.stream_start
        return events

    def warm_up(self) -> None:
        """Load or compile every kernel now, rather than when the first samples are waiting."""
        Pipeline(self._model, self._settings, network=self._network).warm_up()

    def _add(self, wearer: int) -> Pipeline:
        # The MSSQ in the settings is the first wearer's alone.
        settings = replace(self._settings, mssq=None) if wearer else self._settings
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
            self.pipelines[pipeline.wearer] = pipeline
        return pipeline.finish()
