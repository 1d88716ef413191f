"""An evaluation as tables for a terminal, as a page with charts, and window by window."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_curve

from sealegs.base.arrays import Floats
from sealegs.model_export.evaluation.calibration import reliability
from sealegs.model_export.evaluation.comparison import Evaluation, Result, Window
from sealegs.model_export.evaluation.scores import METRICS
from sealegs.pages import html
from sealegs.pages.charts import COLOURS, Axis, Mark, chart, dots, line
from sealegs.pages.html import Html
from sealegs.pages.spreadsheet import write_csv
from sealegs.pages.svg_files import write_charts
from sealegs.pages.text import UNKNOWN, markdown

_HEADINGS = ("Precision", "Recall", "F1", "ROC AUC", "Accuracy")
_SPLITS = {
    "participant": "By participant: people the models have not seen",
    "window": "By window: the same people on both sides, which flatters",
}
_SIMULATED = "The sickness in this data is simulated. These scores say nothing about real people."
_CHANCE = line((0, 1), (0, 1), colour="grey", dashed=True)
_CHART_HEIGHT = 300


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def as_markdown(summary: dict[str, Any]) -> str:
    """The tables, in a form that can be pasted."""
    parts = [_subtitle(summary), *([_SIMULATED] if summary["simulated"] else [])]
    for split, results in summary["splits"].items():
        parts += [f"{t.title}\n\n{markdown([t.header, *t.rows])}" for t in _tables(split, results)]
    return "\n\n".join(parts)


def write_predictions(path: Path, evaluation: Evaluation) -> None:
    """A row for each window under each split and model."""

    def rows() -> Iterator[tuple[object, ...]]:
        for split, results in evaluation.results.items():
            for name, result in results.items():
                held_out = result.predictions
                arrays = held_out.fold + 1, held_out.sick, held_out.probability, result.calibrated
                columns = zip(evaluation.windows, *(a.tolist() for a in arrays), strict=True)
                for number, (window, *values) in enumerate(columns, 1):
                    yield split, name, number, *window, *values

    header = ["split", "model", "window", *Window._fields, "fold", "sick", "probability", "p_sick"]
    write_csv(path, header, rows())


def write_report(page: Path | None, svg_folder: Path | None, evaluation: Evaluation) -> None:
    summary = evaluation.summary()
    parts = [html.notice(_SIMULATED)] if summary["simulated"] else []
    for split, results in evaluation.results.items():
        scores, *others = _tables(split, summary["splits"][split])
        body = [html.table(scores.header, scores.rows), html.columns(*_charts(split, results))]
        for table in others:
            body += [html.paragraph(table.title), html.table(table.header, table.rows)]
        parts.append(html.section(scores.title, *body))
    if summary["credit"]:
        parts.append(html.paragraph(f"Data: {summary['credit']}"))
    if page:
        html.write_page(page, "Model evaluation", _subtitle(summary), *parts)
    if svg_folder:
        write_charts(svg_folder, parts)


def with_interval(score: dict[str, Any]) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(score["value"], *score["interval"])


def _subtitle(summary: dict[str, Any]) -> str:
    return (
        "{data}: {people} people, {people_ever_sick} of them sick; {windows} windows. "
        "In brackets: 95% intervals over participants."
    ).format(**summary)


def _tables(split: str, results: dict[str, Any]) -> Iterator[Table]:
    rows = [
        [
            name,
            *(with_interval(s[m]) if m in METRICS[3:] else f"{s[m]['value']:.2f}" for m in METRICS),
            f"{s['calibration_error']:.2f}",
        ]
        for name, s in results["models"].items()
    ]
    yield Table(_SPLITS[split], ["Model", *_HEADINGS, "Calibration error"], rows)
    rows = [
        [
            f"{name} - {difference['against']}",
            with_interval(difference["auc_difference"]),
            *map(_p_value, difference["p_values"].values()),
        ]
        for name, difference in results["differences"].items()
    ]
    if rows:
        title = f"By {split}: differences, and p of the paired t-test over the folds"
        yield Table(title, ["Models", "AUC difference", *(f"p: {h}" for h in _HEADINGS)], rows)


def _p_value(p: float | None) -> str:
    return UNKNOWN if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def _charts(split: str, results: dict[str, Result]) -> Iterator[Html]:
    roc, raw, calibrated = [_CHANCE], [_CHANCE], [_CHANCE]
    losses, accuracies = list[Mark](), list[Mark]()
    for number, (name, result) in enumerate(reversed(results.items())):
        # The models of most interest come last. A seventh repeats a colour, in dashes.
        colour, dashed = COLOURS[number % len(COLOURS)], number >= len(COLOURS)
        roc.append(line(*_mean_roc(result), name, colour, dashed))
        for marks, said in ((raw, result.predictions.probability), (calibrated, result.calibrated)):
            points = reliability(said, result.predictions.sick)[:2]
            marks += [line(*points, name, colour, dashed), dots(*points, colour=colour)]
        for curve in result.curves[:1]:
            epochs = np.arange(1, len(curve) + 1)
            for marks, column in ((losses, 0), (accuracies, 1)):
                marks.append(line(epochs, curve[:, column], "", colour, dashed=True))
                marks.append(line(epochs, curve[:, column + 2], name, colour))
    yield _chart(f"ROC by {split}, mean of the folds", roc, "false alarm rate", "recall")
    yield _chart(
        f"Calibration of the raw output by {split}", raw, "probability given", "share sick"
    )
    yield _chart(f"Calibration of p_sick by {split}", calibrated, "probability given", "share sick")
    for name, marks in (("loss", losses), ("accuracy", accuracies)):
        if marks:
            title = f"Learning in the first fold by {split}: {name} (dashed: fitted windows)"
            yield chart(title, *marks, x=Axis("epoch"), half=True, height=_CHART_HEIGHT)


def _chart(title: str, marks: list[Mark], x: str, y: str) -> Html:
    across, up = Axis(x, (0, 1)), Axis(y, (0, 1))
    return chart(title, *marks, x=across, y=up, half=True, height=_CHART_HEIGHT)


def _mean_roc(result: Result) -> tuple[Floats, Floats]:
    held_out, false_alarms, recalls = result.predictions, np.linspace(0, 1, 101), []
    for fold in np.unique(held_out.fold):
        sick, probability = (
            a[held_out.fold == fold] for a in (held_out.sick, held_out.probability)
        )
        if 0 < sick.mean() < 1:
            recalls.append(np.interp(false_alarms, *roc_curve(sick, probability)[:2]))
    return false_alarms, np.mean(recalls, axis=0)
