"""Writes what `decode` found as text, JSON, a table or a page."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sealegs.pages.charts import Axis
from sealegs.pages.html import Html, facts, paragraph, section, table, write_page
from sealegs.pages.spreadsheet import write_csv
from sealegs.pages.svg_files import write_charts
from sealegs.pages.text import aligned
from sealegs.sim.study.analysis import Study
from sealegs.sim.study.cohort import Association, Participant
from sealegs.sim.study.findings import (
    MSDV_MEANING,
    association_findings,
    class_table,
    evidence_table,
    findings,
    group_evidence_table,
    participant_table,
)
from sealegs.sim.study.panels import study_panels

log = logging.getLogger(__name__)


class Cohort(NamedTuple):
    people: Sequence[Participant]
    association: Association
    settings: dict[str, object]  # empty where curiosity was given, and nothing was decoded


def print_study(study: Study, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_plain(study.series() | {"summary": study.summary()})))
        log.info(f"{len(study.choices)} trials: {study.choices.describe_counts()}")
    else:
        header, rows = evidence_table(study.log_evidence)
        print(aligned(list(findings(study).items())), aligned([header, *rows]), sep="\n\n")
    for warning in study.warnings():
        log.warning(f"Warning: {warning}")


def save_study(path: Path, study: Study, source: str) -> None:
    if path.suffix.lower() == ".html":
        write_page(path, "Curiosity", source, section("iFEP", *_panels(study)))
    else:
        series = _plain(study.series())
        write_csv(path, list(series), zip(*series.values(), strict=True))


def save_charts(folder: Path, study: Study) -> None:
    write_charts(folder, _panels(study))


def print_cohort(cohort: Cohort, as_json: bool) -> None:
    people, association, settings = cohort
    if as_json:
        listed = {"participants": list(map(asdict, people)), "settings": settings}
        print(json.dumps(_plain(listed | asdict(association))))
        return
    tables = [participant_table(people), class_table(association)]
    if settings:
        print(aligned(list(settings.items())), end="\n\n")
        tables.insert(1, group_evidence_table(people))
    for header, rows in tables:
        print(aligned([header, *rows]), end="\n\n")
    print(aligned(list(association_findings(association).items())))


def save_cohort(path: Path, cohort: Cohort, source: str) -> None:
    people, association, settings = cohort
    if path.suffix.lower() == ".csv":
        rows = [settings | _cells(person) for person in people]
        header = list(_cells(people[0]) | settings)
        write_csv(path, header, ([row[name] for name in header] for row in rows))
        return
    test = table(*class_table(association)), facts(association_findings(association))
    parts = [
        section("Association", *test),
        section("Participants", table(*participant_table(people))),
    ]
    if settings:
        parts.append(section("Evidence, summed", table(*group_evidence_table(people))))
        parts.append(section("Settings", facts(settings), paragraph(MSDV_MEANING)))
    write_page(path, "Curiosity and SSQ", source, *parts)


def _panels(study: Study) -> list[Html]:
    return study_panels(study, study.series()["trial"], Axis("trial", (0, len(study.choices))))


def _cells(person: Participant) -> dict[str, object]:
    cells: dict[str, object] = {
        "participant": person.name,
        "ssq": round(person.ssq, 9),
        "ssq_class": person.ssq_class,
        "curiosity": person.curiosity,
    }
    if person.counts and person.log_evidence:
        cells |= person.counts
        cells |= {f"log_evidence_{name}": value for name, value in person.log_evidence.items()}
        cells |= {"caveats": ", ".join(person.caveats or ()), "epsilon": person.epsilon}
    return cells


def _plain(value: Any) -> Any:
    """Lists for arrays, and None for NaN."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return [None if number != number else number for number in value.tolist()]
    return None if value != value else value
