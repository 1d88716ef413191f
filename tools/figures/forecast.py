"""Measure the forecast and its alerts on dense-fms, through the pipeline, on unseen riders."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from sealegs.base.arrays import Flags, Floats
from sealegs.base.constants import SICK_FMS
from sealegs.edge.kernels.event_schema import Alert, Estimate, Event
from sealegs.edge.kernels.sickness.forecast import HORIZON_S
from sealegs.edge.model.file import Model, load_model
from sealegs.edge.model.interpreter import Network
from sealegs.edge.pipeline import Pipeline
from sealegs.edge.settings import Settings
from sealegs.firmware_io.samples import Contents, Kind, Samples
from sealegs.model_export.data.folds import FOLDS, fold_of_each
from sealegs.model_export.evaluation.calibration import calibration_error
from sealegs.model_export.forecast.examples import reports_of, withhold
from sealegs.model_export.forecast.fit import fit_forecast
from tools.dense_fms import RIDE_END_S, load_rides

ASKED_S = np.arange(1.0, RIDE_END_S - HORIZON_S - 1)  # every second whose outcome is on the ride
THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
_RESAMPLES = 200


@dataclass(frozen=True)
class App:
    """What an app sends."""

    motion: bool
    mssq: bool
    report_every_s: float = math.inf
    on_the_minute: bool = False  # otherwise each ride's first report comes at a random time

    def sends(self, samples: Samples, ride: int) -> Samples:
        phase = 0.0 if self.on_the_minute else np.random.default_rng(ride).random()
        sent = withhold(samples, self.motion, self.report_every_s, phase)
        return sent if self.mssq else sent[sent["kind"] != Kind.MSSQ]


WITHOUT_REPORTS, WITH_REPORTS = App(True, True), App(True, True, 60.0)
APPS = {
    "Motion": App(True, False),
    "Motion, MSSQ": WITHOUT_REPORTS,
    "Motion, a report a minute": App(True, False, 60.0),
    "Motion, MSSQ, a report a minute": WITH_REPORTS,
    "The same, reports at 0, 60, 120 and 180 s": App(True, True, 60.0, on_the_minute=True),
    "Motion, MSSQ, a report every 3 min": App(True, True, 180.0),
    "Motion, MSSQ, a report every 15 s": App(True, True, 15.0),
    "A report a minute": App(False, False, 60.0),
    "MSSQ, a report a minute": App(False, True, 60.0),
    "A report every 3 min": App(False, False, 180.0),
}


class Study:
    """The rides, each with a model whose forecast was fitted without that rider's group."""

    def __init__(self) -> None:
        sessions = load_rides()
        self.rides = [session.samples for session in sessions]
        self.groups = np.array([session.participant for session in sessions])
        self.sick_soon = np.array([_latest(r, ASKED_S + HORIZON_S) for r in self.rides]) >= SICK_FMS
        self.well_now = np.array([_latest(r, ASKED_S) for r in self.rides]) < SICK_FMS
        by_second = fold_of_each(self.sick_soon.ravel(), self.groups.repeat(len(ASKED_S)), seed=0)
        self.folds = by_second[:: len(ASKED_S)]
        base = load_model("demo")  # any will do: with no poses its network never runs
        self._network = Network(base.flatbuffer, base.features)
        self._models: list[Model] = []
        for fold in range(FOLDS):
            print(f"Fitting fold {fold + 1} of {FOLDS}", file=sys.stderr)
            others = [s for s, own in zip(sessions, self.folds, strict=True) if own != fold]
            self._models.append(replace(base, forecast=fit_forecast(others, from_scratch=True)))

    def events(self, app: App, settings: Settings) -> Iterator[list[Event]]:
        contents = Contents(has_app_data=True)
        for ride, (samples, fold) in enumerate(zip(self.rides, self.folds, strict=True)):
            pipeline = Pipeline(self._models[fold], settings, contents, network=self._network)
            pipeline.stream_start = samples["t"][0]
            yield pipeline.push(app.sends(samples, ride)) + pipeline.finish()

    def estimates(self, app: App, field: str) -> Floats:
        """A field of the newest estimate at each time asked, a row a ride; NaN before the first."""
        rows = []
        for events in self.events(app, Settings()):
            known = [(e.t, getattr(e, field)) for e in events if isinstance(e, Estimate)]
            t, values = np.array([(-math.inf, None), *known], float).T
            rows.append(values[np.searchsorted(t, ASKED_S + 1e-6) - 1])
        return np.array(rows)

    def regression(self, *columns: Floats) -> Floats:
        table = np.stack([c.ravel() for c in np.broadcast_arrays(*columns)], axis=1)
        split = PredefinedSplit(np.repeat(self.folds, len(ASKED_S)))
        risk = cross_val_predict(
            LogisticRegression(),
            (table - table.mean(axis=0)) / table.std(axis=0),
            self.sick_soon.ravel(),
            cv=split,
            method="predict_proba",
        )
        return np.reshape(risk[:, 1], self.sick_soon.shape)

    def score_row(self, name: str, score: Floats, is_probability: bool = True) -> str:
        known = np.isfinite(score)
        sick, well = self.sick_soon[known], known & self.well_now
        _, group = np.unique(self.groups[known.nonzero()[0]], return_inverse=True)
        shares = np.full(group.max() + 1, 1 / (group.max() + 1))
        draws = np.random.default_rng(0).multinomial(len(shares), shares, _RESAMPLES)
        aucs = _weighted_aucs(sick, score[known], group, draws)
        low, high = np.percentile(aucs, [2.5, 97.5])
        error = f"{calibration_error(score[known], sick):.3f}" if is_probability else ""
        return (
            f"| {name} | {roc_auc_score(sick, score[known]):.3f} ({low:.2f}-{high:.2f}) "
            f"| {roc_auc_score(self.sick_soon[well], score[well]):.3f} | {error} |"
        )

    def alert_row(self, app: App, threshold: float) -> str:
        settings = Settings(caution=threshold, warning=0.99)
        leads, false_alerts, alerted = [], 0, []
        for samples, events in zip(self.rides, self.events(app, settings), strict=True):
            t, fms = reports_of(samples)
            spans = alert_spans([event for event in events if isinstance(event, Alert)])
            ride_leads, ride_false = judge_alerts(spans, t[fms >= SICK_FMS] - samples["t"][0])
            leads += ride_leads
            false_alerts += ride_false
            alerted.append([any(start <= at < end for start, end in spans) for at in ASKED_S])
        warned = [lead for lead in leads if lead > 0]
        hours = len(self.rides) * RIDE_END_S / 3600
        needless = np.array(alerted)[self.well_now & ~self.sick_soon].mean()
        return (
            f"| {threshold} | {len(warned) / len(leads):.0%} of {len(leads)} "
            f"| {np.median(warned):.0f} s | {false_alerts / hours:.1f} | {needless:.0%} |"
        )


def alert_spans(alerts: Sequence[Alert]) -> list[tuple[float, float]]:
    """When the level left clear, and when it came back."""
    raised = np.array([False] + [alert.level > 0 for alert in alerts])
    edges = [alert.t for alert, changed in zip(alerts, np.diff(raised), strict=True) if changed]
    return list(zip(edges[::2], [*edges[1::2], math.inf], strict=False))


def judge_alerts(spans: Sequence[tuple[float, float]], sick_t: Floats) -> tuple[list[float], int]:
    """The lead time of each episode (0: not warned of), and how many alerts were false.

    An episode starts with a sick report after HORIZON_S without one. An alert is false if there
    is no sick report while it lasts, or within HORIZON_S of its end.
    """
    onsets = sick_t[np.diff(sick_t, prepend=-math.inf) > HORIZON_S]
    leads = [max((at - a for a, b in spans if a < at <= b), default=0.0) for at in onsets]
    return leads, sum(not ((a <= sick_t) & (sick_t <= b + HORIZON_S)).any() for a, b in spans)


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


def _latest(samples: Samples, at_s: Floats, kind: Kind = Kind.REPORT, column: int = 0) -> Floats:
    """The newest value of a kind at each time from the first sample; 0 before there is one."""
    rows = samples[(samples["kind"] == kind) & np.isfinite(samples["values"][:, column])]
    values = np.concatenate([[0.0], rows["values"][:, column]])
    return np.asarray(values[np.searchsorted(rows["t"] - samples["t"][0], at_s, side="right")])


def _baseline_rows(study: Study) -> Iterator[str]:
    sent = [WITH_REPORTS.sends(samples, ride) for ride, samples in enumerate(study.rides)]
    last_report = np.array([_latest(samples, ASKED_S) for samples in sent])
    turn_rate = np.array([_latest(samples, ASKED_S, Kind.MOTION, 2) for samples in sent])
    mssq = np.array([_latest(samples, ASKED_S, Kind.MSSQ) for samples in sent])
    dose = study.estimates(WITHOUT_REPORTS, "dose")
    share = study.sick_soon.mean(axis=0).clip(0.01, 0.99)
    yield study.score_row("Current turn rate", turn_rate, False)
    yield study.score_row("Elapsed time", np.broadcast_to(ASKED_S, dose.shape), False)
    yield study.score_row("Last report, one a minute", last_report, False)
    for name, columns in {
        "Logistic regression: dose, MSSQ": (dose, mssq),
        "Logistic regression: dose, MSSQ, last report": (dose, mssq, last_report),
        "Hindsight: the share sick at each second, MSSQ": (np.log(share / (1 - share)), mssq),
    }.items():
        yield study.score_row(name, study.regression(*columns))


def _after_a_repeat(study: Study) -> str:
    """Whether a mild report that repeats the one a minute before goes stale within a minute."""
    fms = np.array([_latest(samples, ASKED_S) for samples in study.rides])
    earlier, now = fms[:, :-120], fms[:, 60:-60]
    rides, seconds = np.nonzero((now == earlier) & (now >= 3) & (now <= 6))
    shares = (f"{study.sick_soon[rides, seconds + 60 + age].mean():.0%}" for age in (0, 30, 60))
    return f"{len(set(rides))} rides, {', '.join(shares)}"


def main() -> None:
    study = Study()
    print(f"{len(study.rides)} rides, {len(set(study.groups))} groups, {FOLDS} folds by group.")
    print(f"{study.sick_soon.mean():.0%} of seconds are followed by sickness.")
    print(f"The same 0, 30 and 60 s after a repeated FMS of 3 to 6: {_after_a_repeat(study)}.\n")
    columns = "AUC (95%) | AUC, not sick yet | Calibration error |\n|---|---|---|---|"
    print(f"| The app sends | {columns}")
    for name, app in APPS.items():
        print(study.score_row(name, study.estimates(app, "risk")))
    print(f"\n| Baseline | {columns}", *_baseline_rows(study), sep="\n")
    for name, app in APPS.items():
        if app in (WITHOUT_REPORTS, WITH_REPORTS):
            print(f"\n{name}\n\n| Threshold | Episodes warned of | Median lead ", end="")
            print("| False alerts an hour | Well time under alert |\n|---|---|---|---|---|")
            print(*(study.alert_row(app, threshold) for threshold in THRESHOLDS), sep="\n")


if __name__ == "__main__":
    main()
