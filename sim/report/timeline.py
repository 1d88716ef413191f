"""Gathers what a report shows, wearer by wearer, from an event log or by replaying a recording."""

import math
from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.constants import TICK_S
from sealegs.edge.config import RunConfig
from sealegs.edge.events import is_event_log, read_events
from sealegs.edge.kernels.event_schema import LEVEL_NAMES, Hello
from sealegs.edge.model.file import Model
from sealegs.edge.replay import Replay
from sealegs.edge.settings import Settings
from sealegs.sim.report.motion import MotionSummariser, MotionSummary
from sealegs.sim.study.choices import Choices, choices_of
from sealegs.sim.study.trial_files import chosen_thresholds, trusting_log

_ESTIMATE_FIELDS = ("t", "p_sick", "risk", "dose", "mitigation")
_MODEL_FIELDS = Hello._fields[: Hello._fields.index("fields")]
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

    def seconds(self, end_s: float) -> dict[str, float]:
        stretches = self.stretches(end_s).items()
        return {name: float((ends - starts).sum()) for name, (starts, ends) in stretches}


@dataclass
class Timeline:
    wearer: int
    start_s: float
    end_s: float
    levels: Changes = field(default_factory=Changes)
    states: Changes = field(default_factory=Changes)
    alerts: list[tuple[float, str, float, str]] = field(default_factory=list)
    asks: list[float] = field(default_factory=list)
    markers: list[tuple[float, str]] = field(default_factory=list)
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
        elif kind == "marker":
            self.markers.append((t, str(event["text"])))
        elif kind == "status":
            self.levels.note(t, LEVEL_NAMES[event["level"]])
            self.states.note(t, str(event["state"]))
            self.status = event

    def estimates(self) -> dict[str, Floats]:
        columns = np.array(self._estimates).reshape(-1, len(_ESTIMATE_FIELDS)).T
        return dict(zip(_ESTIMATE_FIELDS, columns, strict=True))

    def choices(self) -> Choices:
        return choices_of(self._trials)

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    def tracked_share(self) -> float:
        """Of the time outside pauses. Poses do arrive during warm-up."""
        seconds = self.states.seconds(self.end_s)
        expected_s = sum(seconds.values()) - seconds.get("paused", 0)
        tracked_s = seconds.get("tracking", 0) + seconds.get("warming_up", 0)
        return tracked_s / expected_s if expected_s > 0 else math.nan

    def peak(self, name: str) -> tuple[float, float]:
        """An estimate's highest value and its time, or NaN for both."""
        estimates = self.estimates()
        if np.isnan(estimates[name]).all():
            return math.nan, math.nan
        index = np.nanargmax(estimates[name])
        return float(estimates[name][index]), float(estimates["t"][index])

    def first_at(self, *levels: str) -> float:
        """When one of these alert levels was first reached, or NaN."""
        stretches = self.levels.stretches(self.end_s)
        starts = (float(stretches[level][0, 0]) for level in levels if level in stretches)
        return min(starts, default=math.nan)

    def seconds_at(self, *levels: str) -> float:
        """NaN where no risk was known, since a time of zero would read as an all-clear."""
        seconds = self.levels.seconds(self.end_s)
        total_s = sum(seconds.get(level, 0.0) for level in levels)
        return total_s if total_s or np.isfinite(self.estimates()["risk"]).any() else math.nan


@dataclass
class Gathered:
    description: str
    settings: Settings
    model: Model | None  # an event log has only what its hello says
    hellos: list[dict[str, Any]] = field(default_factory=list)
    timelines: list[Timeline] = field(default_factory=list)
    t0_unix_s: float | None = None  # of the last run
    thresholds: tuple[float | None, float | None] = (None, None)  # to split a log's trials afresh
    _current: dict[int, Timeline] = field(default_factory=dict)

    def add(self, event: dict[str, Any]) -> None:
        wearer, t = event["wearer"], event["t"]
        if event["type"] == "hello":
            self.t0_unix_s = event.get("t0_unix_s")
            of_model = {key: value for key, value in event.items() if key in _MODEL_FIELDS}
            if of_model not in self.hellos:
                self.hellos.append(of_model)
            return
        if not math.isfinite(t):
            raise ValueError("an event has no time")
        timeline = self._current.get(wearer)
        if timeline is None or t < timeline.end_s - _RESTART_S:
            # The first status comes a tick after the first sample.
            start_s = max(t - TICK_S, 0.0) if event["type"] == "status" else t
            timeline = self._current[wearer] = Timeline(wearer, start_s, t)
            self.timelines.append(timeline)
        timeline.add(event)


def gather(path: Path, config: RunConfig) -> Gathered:
    if not (path.is_file() and is_event_log(path)):
        return _replay(path, config)
    gathered = Gathered("an event log", config.settings, None, thresholds=chosen_thresholds(config))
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
