"""Replayed recordings as a table, with a row for each wearer of each."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError, NotARecording, SealegsError
from sealegs.edge.batch import Item
from sealegs.edge.config import RunConfig
from sealegs.edge.kernels.event_schema import Hello
from sealegs.edge.settings import Settings
from sealegs.firmware_io.recordings.session_file import recorded_settings
from sealegs.pages.spreadsheet import write_csv
from sealegs.sim.report.timeline import Gathered, Timeline
from sealegs.sim.study.analysis import study_choices
from sealegs.sim.study.options import StudyOptions

_DECIMALS = 4
_NO_EVENTS = "It gave no events."


class Row(NamedTuple):
    """Times of moments count from the wearer's own start."""

    file: str
    wearer: int | None = None
    participant: str | None = None
    device: str | None = None
    start_s: float | None = None
    start_unix_s: float | None = None
    duration_s: float | None = None
    tracked_share: float | None = None
    lost_s: float | None = None
    paused_s: float | None = None
    dropped: int | None = None
    corrupt: int | None = None
    peak_dose: float | None = None
    mean_dose: float | None = None
    peak_risk: float | None = None
    peak_risk_s: float | None = None
    mean_risk: float | None = None
    peak_p_sick: float | None = None
    first_alert_s: float | None = None
    first_warning_s: float | None = None
    on_alert_s: float | None = None
    on_warning_s: float | None = None
    trials: int | None = None
    curiosity: float | None = None
    curiosity_sd: float | None = None
    curiosity_caveats: str | None = None
    epsilon: float | None = None
    model: str | None = None
    problem: str | None = None


class Summary:
    """Keeps only the rows of the files that it has watched."""

    def __init__(self, config: RunConfig) -> None:
        self._config = config
        self._rows: list[Row] = []

    def watch(self, path: Path, is_named: bool, items: Iterator[Item]) -> Iterator[Item]:
        gathered, failure = Gathered("", self._config.settings, None), None
        for item in items:
            if isinstance(item, SealegsError):
                failure = item
            elif not isinstance(item, str):
                for event in [item] if isinstance(item, Hello) else item:
                    gathered.add(event._asdict())
            yield item
        if isinstance(failure, NotARecording) and not is_named:
            return
        about = Row(str(path), problem=str(failure) if failure else None)
        if not gathered.timelines:
            self._rows.append(about._replace(problem=about.problem or _NO_EVENTS))
            return
        settings = self._config.with_recorded(recorded_settings(path)).settings
        about = about._replace(model=gathered.hellos[0]["model"])
        for timeline in sorted(gathered.timelines, key=lambda timeline: timeline.wearer):
            row = _with_figures(about, timeline, gathered.t0_unix_s)
            self._rows.append(_with_curiosity(row, timeline, settings))

    def save(self, path: Path) -> None:
        if all(row.wearer is None and row.problem != _NO_EVENTS for row in self._rows):
            return  # a mistyped model must not cost the user their last table
        rows = (
            [round(cell, _DECIMALS) if isinstance(cell, float) else cell for cell in row]
            for row in self._rows
        )
        write_csv(path, Row._fields, rows)


def is_summary(path: Path) -> bool:
    start = ",".join(Row._fields[:7]).encode()
    with suppress(OSError), path.open("rb") as file:  # the replay will say what is wrong
        return start in file.read(2 * len(start))
    return False


def _with_figures(row: Row, timeline: Timeline, t0_unix_s: float | None) -> Row:
    estimates, start_s = timeline.estimates(), timeline.start_s
    states = timeline.states.seconds(timeline.end_s)
    peak_risk, peak_risk_t = timeline.peak("risk")
    return row._replace(
        wearer=timeline.wearer,
        participant=timeline.status.get("participant"),
        device=timeline.status.get("device"),
        start_s=start_s,
        start_unix_s=None if t0_unix_s is None else t0_unix_s + start_s,
        duration_s=timeline.length_s,
        tracked_share=timeline.tracked_share(),
        lost_s=states.get("lost", 0.0),
        paused_s=states.get("paused", 0.0),
        dropped=timeline.status.get("dropped"),
        corrupt=timeline.status.get("corrupt"),
        peak_dose=timeline.peak("dose")[0],
        mean_dose=_mean(estimates["dose"]),
        peak_risk=peak_risk,
        peak_risk_s=peak_risk_t - start_s,
        mean_risk=_mean(estimates["risk"]),
        peak_p_sick=timeline.peak("p_sick")[0],
        first_alert_s=timeline.first_at("caution", "warning") - start_s,
        first_warning_s=timeline.first_at("warning") - start_s,
        on_alert_s=timeline.seconds_at("caution", "warning"),
        on_warning_s=timeline.seconds_at("warning"),
    )


def _with_curiosity(row: Row, timeline: Timeline, settings: Settings) -> Row:
    choices = timeline.choices()
    row = row._replace(trials=len(choices))
    try:
        study = study_choices(choices, StudyOptions(settings.epsilon, settings.p0, settings.seed))
    except DataError as error:
        return row._replace(curiosity_caveats=str(error))
    mean, sd = study.smoothed
    return row._replace(
        curiosity=float(mean.mean()),
        curiosity_sd=float(np.median(sd)),
        curiosity_caveats=", ".join(study.caveats()),
        epsilon=study.epsilon,
    )


def _mean(values: Floats) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))
