"""Measure the forecast, its alerts and its questions through the pipeline, on unseen people."""

import csv
import gzip
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, product

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from sealegs.base.arrays import Flags, Floats
from sealegs.base.constants import MAX_FMS, SICK_FMS
from sealegs.edge.kernels.event_schema import Alert, Ask, Estimate, Event
from sealegs.edge.kernels.sickness.exposure import HORIZON_S
from sealegs.edge.model.file import load_model
from sealegs.edge.model.interpreter import Network
from sealegs.edge.pipeline import Pipeline
from sealegs.edge.settings import Settings
from sealegs.firmware_io.samples import Contents, Kind, Samples, make_samples, merge
from sealegs.model_export.data.folds import FOLDS, fold_of_each
from sealegs.model_export.evaluation.calibration import calibration_error
from sealegs.model_export.forecast.fit import fit_constants, steps_of
from sealegs.model_export.forecast.visits import reports_of
from sealegs.pages.text import Rows, markdown
from tools.dense_fms import RIDE_END_S, load_rides, visits_of
from tools.public_data import SHARED

ASKED_S = np.arange(1.0, RIDE_END_S - HORIZON_S - 1)  # every second whose outcome is on the ride
THRESHOLDS = (0.3, 0.35, 0.4, 0.45, 0.6, 0.7)
_RESAMPLES = 200
_ANSWER_S = 3.0


@dataclass(frozen=True)
class App:
    """What an app sends."""

    report_every_s: float = math.inf  # each ride's first report comes at a random time
    motion: bool = True
    mssq: bool = True
    answers: bool = False  # it also gives a report for each `ask`

    def sends(self, samples: Samples, seed: int) -> Samples:
        kinds = samples["kind"]
        reports = np.flatnonzero(kinds == Kind.REPORT)
        kept = (kinds == Kind.MOTION) & self.motion | (kinds == Kind.MSSQ) & self.mssq
        since_s = samples["t"][reports] - samples["t"][0]
        slots = np.floor(since_s / self.report_every_s - np.random.default_rng(seed).random())
        kept[reports[np.diff(slots, prepend=-1) > 0]] = True
        if self.motion:
            return samples.compress(kept)
        t = samples["t"][0] + np.arange(0, RIDE_END_S, 0.5)  # only that the headset is worn
        head = np.column_stack([np.sin(t) / 100, np.zeros((len(t), 5)), np.ones(len(t))])
        return merge(make_samples(t, Kind.HEAD, head), samples[kept])


SILENT, EACH_MINUTE = App(), App(60.0)
NEW = {
    "Motion": App(mssq=False),
    "Motion, MSSQ": SILENT,
    "Motion, MSSQ, a report every 3 min": App(180.0),
    "Motion, MSSQ, a report a minute": EACH_MINUTE,
    "Motion, MSSQ, a report every 15 s": App(15.0),
    "A tracker, MSSQ": App(motion=False),
    "A tracker, MSSQ, a report a minute": App(60.0, motion=False),
}
RETURNING = {"Motion, MSSQ": SILENT, "Motion, MSSQ, a report a minute": EACH_MINUTE}


class Study:
    """The rides, each with a model whose forecast was fitted without that rider's group."""

    def __init__(self) -> None:
        self.rides = rides = load_rides()
        self.groups = np.array([ride.group for ride in rides])
        ratings = [[_latest(r.samples, ASKED_S + lead) for r in rides] for lead in (0, HORIZON_S)]
        self.well_now, self.sick_soon = (
            np.less(ratings[0], SICK_FMS),
            np.greater_equal(ratings[1], SICK_FMS),
        )
        riders = [ride.rider for ride in rides]
        self.is_returning = np.array([rider in riders[:i] for i, rider in enumerate(riders)])
        by_second = fold_of_each(self.sick_soon.ravel(), self.groups.repeat(len(ASKED_S)), seed=0)
        folds, visits, base = by_second[:: len(ASKED_S)], visits_of(rides), load_model()
        self._network = Network(base.flatbuffer, base.features)
        models = []
        for fold in range(FOLDS):
            others = [visit for visit, own in zip(visits, folds, strict=True) if own != fold]
            models.append(replace(base, forecast={"fitted": fit_constants(steps_of(others), None)}))
        self._models = [models[fold] for fold in folds]

    def events(self, app: App, before: App | None, caution: float = 0.4) -> list[list[Event]]:
        """Of each ride. `before` is what was sent on a rider's earlier rides, if they are kept."""
        profiles, events = dict[object, bytes](), []
        for index, ride in enumerate(self.rides):
            pipeline = self._pipeline(index, profiles.get(ride.rider), caution)
            events.append(self._ride(pipeline, index, app))
            if before:
                if before != app:
                    pipeline = self._pipeline(index, profiles.get(ride.rider), caution)
                    self._ride(pipeline, index, before)
                profiles[ride.rider] = pipeline.save_profile(0.0)
        return events

    def scores(self, score: Floats, rows: Flags) -> list[str]:
        """AUC with its interval, AUC while not yet sick, and calibration error."""
        known = np.isfinite(score) & rows[:, None]
        sick, well = self.sick_soon[known], known & self.well_now
        _, group = np.unique(self.groups[known.nonzero()[0]], return_inverse=True)
        shares = np.full(group.max() + 1, 1 / (group.max() + 1))
        draws = np.random.default_rng(0).multinomial(len(shares), shares, _RESAMPLES)
        low, high = np.percentile(_weighted_aucs(sick, score[known], group, draws), [2.5, 97.5])
        return [
            f"{roc_auc_score(sick, score[known]):.3f} ({low:.2f}-{high:.2f})",
            f"{roc_auc_score(self.sick_soon[well], score[well]):.3f}",
            f"{calibration_error(score[known], sick):.3f}" if score[known].max() <= 1 else "",
        ]

    def alert_scores(self, events: list[list[Event]], rows: Flags) -> list[str]:
        """Episodes warned of, their median lead, and well time under alert."""
        leads, alerted = [], []
        for ride, own in compress(zip(self.rides, events, strict=True), rows):
            t, fms = reports_of(ride.samples)
            spans = alert_spans([event for event in own if isinstance(event, Alert)])
            leads += lead_times(spans, t[fms >= SICK_FMS] - ride.samples["t"][0])
            alerted.append([any(start <= at < end for start, end in spans) for at in ASKED_S])
        warned = [lead for lead in leads if lead > 0]
        needless = np.array(alerted)[(self.well_now & ~self.sick_soon)[rows]].mean()
        return [f"{len(warned) / len(leads):.0%}", f"{np.median(warned):.0f} s", f"{needless:.1%}"]

    def _pipeline(self, index: int, profile: bytes | None, caution: float) -> Pipeline:
        settings, contents = Settings(caution=caution, warning=0.99), Contents(has_app_data=True)
        pipeline = Pipeline(self._models[index], settings, contents, network=self._network)
        if profile:
            pipeline.restore_profile(profile, math.inf)
        return pipeline

    def _ride(self, pipeline: Pipeline, index: int, app: App) -> list[Event]:
        truth = self.rides[index].samples
        sent, start_s = app.sends(truth, index), truth["t"][0]
        if not app.answers:
            return pipeline.push(sent) + pipeline.finish()
        events, answer_s = list[Event](), math.inf
        for block in np.split(sent, np.flatnonzero(np.diff(sent["t"] // 1)) + 1):
            events += (new := pipeline.push(block))
            answer_s = min([answer_s, *(e.t + _ANSWER_S for e in new if isinstance(e, Ask))])
            if (now_s := block["t"][-1] - start_s) >= answer_s:
                fms, answer_s = _latest(truth, np.array([now_s]))[0], math.inf
                events += pipeline.push_signal(start_s + now_s, Kind.REPORT, fms)
        return events


def risks_of(events: list[list[Event]], at_s: Floats = ASKED_S) -> Floats:
    """The newest risk at each time, a row a ride; NaN before the first."""
    rows = []
    for own in events:
        known = [(event.t, event.risk) for event in own if isinstance(event, Estimate)]
        t, values = np.array([(-math.inf, None), *known], float).T
        rows.append(values[np.searchsorted(t, at_s + 1e-6) - 1])
    return np.array(rows)


def alert_spans(alerts: Sequence[Alert]) -> list[tuple[float, float]]:
    """When the level left clear, and when it came back."""
    raised = np.array([False] + [alert.level > 0 for alert in alerts])
    edges = [alert.t for alert, changed in zip(alerts, np.diff(raised), strict=True) if changed]
    return list(zip(edges[::2], [*edges[1::2], math.inf], strict=False))


def lead_times(spans: Sequence[tuple[float, float]], sick_t: Floats) -> list[float]:
    """How long an alert had stood when each episode began; 0 if none did.

    An episode begins with a sick report after HORIZON_S without one.
    """
    onsets = sick_t[np.diff(sick_t, prepend=-math.inf) > HORIZON_S]
    return [max((at - a for a, b in spans if a < at <= b), default=0.0) for at in onsets]


def _weighted_aucs(
    sick: Flags, score: Floats, group: NDArray[np.intp], draws: NDArray[np.int64]
) -> list[float]:
    """The AUC with each group counted as often as each row of `draws` says. Sorts only once."""
    _, rank = np.unique(score, return_inverse=True)
    aucs = []
    for draw in draws:
        ill, well = (np.bincount(rank, draw[group] * side) for side in (sick, ~sick))
        aucs.append(float(ill @ (well.cumsum() - well / 2) / (ill.sum() * well.sum())))
    return aucs


def _latest(samples: Samples, at_s: Floats) -> Floats:
    """The newest report at each time from the first sample; 0 before there is one."""
    rows = samples[samples["kind"] == Kind.REPORT]
    values = np.concatenate([[0.0], rows["values"][:, 0]])
    return np.asarray(values[np.searchsorted(rows["t"] - samples["t"][0], at_s, side="right")])


def _ranking_rows(study: Study) -> Rows:
    everyone = np.ones(len(study.rides), bool)
    rows = [["Rider", "The app sends", "AUC (95%)", "AUC, not sick yet", "Calibration error"]]
    for name, app in NEW.items():
        rows.append(["New", name, *study.scores(risks_of(study.events(app, None)), everyone)])
    for name, app in RETURNING.items():
        risk = risks_of(study.events(app, EACH_MINUTE))
        rows.append(["Returning", name, *study.scores(risk, study.is_returning)])
    sent = [EACH_MINUTE.sends(ride.samples, i) for i, ride in enumerate(study.rides)]
    for name, score in {
        "Elapsed time": np.broadcast_to(ASKED_S, study.sick_soon.shape),
        "The last report, one a minute": np.array([_latest(s, ASKED_S) for s in sent]),
    }.items():
        rows.append(["Baseline", name, *study.scores(score, everyone)])
    return rows


def _alert_rows(study: Study) -> Rows:
    rows = [
        ["Rider", "Reports", "Threshold", "Episodes warned of", "Median lead", "Well time on alert"]
    ]
    for (who, before), (reports, app), threshold in product(
        (("Returning", EACH_MINUTE), ("New", None)),
        (("None", SILENT), ("One a minute", EACH_MINUTE)),
        THRESHOLDS,
    ):
        chosen = study.is_returning | (before is None)
        scores = study.alert_scores(study.events(app, before, threshold), chosen)
        rows.append([who, reports, str(threshold), *scores])
    return rows


def _asking_rows(study: Study) -> Rows:
    """Profiles are kept under both schedules, which ask as many questions in all."""
    asking = App(answers=True)
    events = study.events(asking, asking)
    asks = np.array([sum(isinstance(event, Ask) for event in own) for own in events])
    first, later = asks[~study.is_returning].mean(), asks[study.is_returning].mean()
    fixed = App(RIDE_END_S / asks.mean())
    rows = [["Schedule", "Questions on a first ride", "On a later one", "AUC", "Brier score"]]
    for name, counts, risk in (
        ("When `ask` says", (first, later), risks_of(events)),
        (
            f"Every {fixed.report_every_s:.0f} s",
            [asks.mean()] * 2,
            risks_of(study.events(fixed, fixed)),
        ),
    ):
        known = np.isfinite(risk)
        sick, said = study.sick_soon[known], risk[known]
        scores = f"{roc_auc_score(sick, said):.3f}", f"{np.mean((said - sick) ** 2):.3f}"
        rows.append([name, *(f"{count:.2f}" for count in counts), *scores])
    return rows


def _other_games() -> list[Samples]:
    """uffcs: a race and a flight game, with speed and spoken discomfort (0 to 3) each second."""
    runs = defaultdict(list)
    with gzip.open(SHARED / "data" / "uffcs" / "seconds.csv.gz", "rt", newline="") as file:
        for row in csv.DictReader(file):
            runs[row["run"]].append(
                [float(row[key] or "nan") for key in ("t", "speed", "discomfort")]
            )
    return [
        merge(
            make_samples(t, Kind.MOTION, np.column_stack([speed, np.full((len(t), 2), np.nan)])),
            make_samples(t, Kind.REPORT, discomfort[:, None] * MAX_FMS / 3),
        )
        for t, speed, discomfort in (np.array(rows).T for rows in runs.values())
    ]


def _other_game_rows() -> Rows:
    runs = [run for run in _other_games() if np.ptp(run["t"]) > 2 * HORIZON_S]
    times = [np.arange(1.0, np.ptp(run["t"]) - HORIZON_S) for run in runs]
    sick = (
        np.concatenate([_latest(r, t + HORIZON_S) for r, t in zip(runs, times, strict=True)])
        >= SICK_FMS
    )
    rows = [[f"{len(runs)} runs", "Mean risk", "Share sick 30 s later", "AUC", "Calibration error"]]
    for name, app in (("Speed", SILENT), ("Speed, a report a minute", EACH_MINUTE)):
        events = (Pipeline().push(app.sends(run, seed)) for seed, run in enumerate(runs))
        risk = np.concatenate([risks_of([own], t)[0] for own, t in zip(events, times, strict=True)])
        said, seen = risk[np.isfinite(risk)], sick[np.isfinite(risk)]
        scores = said.mean(), seen.mean(), roc_auc_score(seen, said), calibration_error(said, seen)
        rows.append([name, *(f"{score:.3f}" for score in scores)])
    clock = roc_auc_score(sick, np.concatenate(times))
    return [*rows, ["Elapsed time", "", "", f"{clock:.3f}", ""]]


def main() -> None:
    study = Study()
    print(
        f"{len(study.rides)} rides, {study.is_returning.sum()} of them by returning riders; "
        f"{len(set(study.groups))} groups in {FOLDS} folds. "
        f"{study.sick_soon.mean():.0%} of seconds are followed by sickness."
    )
    for rows in (_ranking_rows(study), _alert_rows(study), _asking_rows(study), _other_game_rows()):
        print("", markdown(rows), sep="\n")


if __name__ == "__main__":
    main()
