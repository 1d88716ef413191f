"""Gathers what a report shows, wearer by wearer, from an event log or by replaying a recording."""

import math
from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.edge.config import RunConfig
from sealegs.edge.events import is_event_log, read_events
from sealegs.edge.kernels.event_schema import LEVEL_NAMES
from sealegs.edge.model.file import Model
from sealegs.edge.replay import Replay
from sealegs.edge.settings import Settings
from sealegs.sim.report.motion import MotionSummariser, MotionSummary
from sealegs.sim.study.choices import Choices, choices_of
from sealegs.sim.study.trial_files import trusting_log

_ESTIMATE_FIELDS = ("t", "p_sick", "risk", "dose", "mitigation")
_RESTART_S = 5.0  # time that goes back further than this belongs to a later run


class Changes:
    """A name that holds until the next one, such as the alert level."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._names: list[str] = []

    def note(self, t: float, name: str) -> None:
        if self._names[-1:] != [name]:
            self._times.append(t)
            self._names.append(name)

    def stretches(self, end_s: float) -> dict[str, Floats]:
        """For each name, (2, n): when it began and ended."""
        bounds, names = np.array([self._times, [*self._times, end_s][1:]]), np.array(self._names)
        return {name: bounds[:, names == name] for name in dict.fromkeys(self._names)}


@dataclass
class Timeline:
    wearer: int
    start_s: float
    end_s: float
    levels: Changes = field(default_factory=Changes)
    states: Changes = field(default_factory=Changes)
    alerts: list[tuple[float, str, float, str]] = field(default_factory=list)
    asks: list[float] = field(default_factory=list)
    status: dict[str, Any] = field(default_factory=dict)  # the last one
    motion: MotionSummary | None = None  # an event log has none
    _estimates: "array[float]" = field(default_factory=lambda: array("d"))
    _trials: list[dict[str, Any]] = field(default_factory=list)

    def add(self, event: dict[str, Any]) -> None:
        kind, t = event["type"], event["t"]
        self.end_s = max(self.end_s, t)
        if kind == "estimate":
            self._estimates.extend([_number(event[name]) for name in _ESTIMATE_FIELDS])
        elif kind == "trial":
            self._trials.append(event)
        elif kind == "alert":
            level, evidence = LEVEL_NAMES[event["level"]], ", ".join(event["evidence"])
            self.levels.note(t, level)
            self.alerts.append((t, level, _number(event["probability"]), evidence))
        elif kind == "ask":
            self.asks.append(t)
        elif kind == "status":
            self.levels.note(t, LEVEL_NAMES[event["level"]])
            self.states.note(t, str(event["state"]))
            self.status = event

    def estimates(self) -> dict[str, Floats]:
        columns = np.array(self._estimates).reshape(-1, len(_ESTIMATE_FIELDS)).T
        return dict(zip(_ESTIMATE_FIELDS, columns, strict=True))

    def choices(self) -> Choices:
        return choices_of(self._trials)


@dataclass
class Gathered:
    description: str
    settings: Settings
    model: Model | None  # an event log has only what its hello says
    hellos: list[dict[str, Any]] = field(default_factory=list)
    timelines: list[Timeline] = field(default_factory=list)
    _current: dict[int, Timeline] = field(default_factory=dict)

    def add(self, event: dict[str, Any]) -> None:
        wearer, t = event["wearer"], event["t"]
        if event["type"] == "hello":
            if event not in self.hellos:
                self.hellos.append(event)
            return
        if not math.isfinite(t):
            raise ValueError("an event has no time")
        timeline = self._current.get(wearer)
        if timeline is None or t < timeline.end_s - _RESTART_S:
            timeline = self._current[wearer] = Timeline(wearer, t, t)
            self.timelines.append(timeline)
        timeline.add(event)


def gather(path: Path, config: RunConfig) -> Gathered:
    if not (path.is_file() and is_event_log(path)):
        return _replay(path, config)
    gathered = Gathered("an event log", config.settings, None)
    with trusting_log(path):
        for event in read_events(path):
            gathered.add(event)
    return gathered


def _replay(path: Path, config: RunConfig) -> Gathered:
    replay = Replay(path, config)
    gathered = Gathered(replay.recording.description, replay.settings, replay.model)
    gathered.add(replay.hello._asdict())
    summarisers: dict[int, MotionSummariser] = defaultdict(MotionSummariser)
    for wearer, samples, events in replay.steps():
        summarisers[wearer].add(samples)
        for event in events:
            gathered.add(event._asdict())
    for timeline in gathered.timelines:
        timeline.motion = summarisers[timeline.wearer].summary(replay.wearers.stream_start)
    return gathered


def _number(value: float | None) -> float:
    return math.nan if value is None else float(value)
