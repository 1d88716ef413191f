"""Writes what `decode` found as text, JSON, a table of trials or a page."""

import codecs
import csv
import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from sealegs.base.writing import writing
from sealegs.pages.charts import Axis
from sealegs.pages.html import facts, section, table, write_page
from sealegs.pages.text import aligned
from sealegs.sim.study.analysis import Study
from sealegs.sim.study.cohort import Association, Participant
from sealegs.sim.study.findings import (
    association_findings,
    class_table,
    evidence_table,
    findings,
    participant_table,
)
from sealegs.sim.study.panels import study_panels

log = logging.getLogger(__name__)


def print_study(study: Study, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_plain(study.series() | {"summary": study.summary()})))
        log.info(f"{len(study.choices)} trials: {study.choices.describe_counts()}")
    else:
        header, rows = evidence_table(study)
        print(aligned(list(findings(study).items())), aligned([header, *rows]), sep="\n\n")
    for warning in study.warnings():
        log.warning(f"Warning: {warning}")


def save_study(path: Path, study: Study, source: str) -> None:
    series = study.series()
    if path.suffix.lower() == ".html":
        axis = Axis("trial", (0, len(study.choices)))
        write_page(
            path, "Curiosity", source, section("iFEP", *study_panels(study, series["trial"], axis))
        )
        return
    with writing(path) as file:
        rows = [series, *zip(*_plain(series).values(), strict=True)]
        csv.writer(codecs.getwriter("utf-8")(file)).writerows(rows)


def print_cohort(people: Sequence[Participant], association: Association, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_plain({"participants": list(map(asdict, people))} | asdict(association))))
        return
    for header, rows in (participant_table(people), class_table(association)):
        print(aligned([header, *rows]), end="\n\n")
    print(aligned(list(association_findings(association).items())))


def save_cohort(
    path: Path, people: Sequence[Participant], association: Association, source: str
) -> None:
    test = table(*class_table(association)), facts(association_findings(association))
    listing = section("Participants", table(*participant_table(people)))
    write_page(path, "Curiosity and SSQ", source, section("Association", *test), listing)


def _plain(value: Any) -> Any:
    """Lists for arrays, and None for NaN."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return [None if number != number else number for number in value.tolist()]
    return None if value != value else value
