"""Reads a person's trials from recordings, event logs or tables of actions and outcomes."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError, UsageError
from sealegs.edge.config import RunConfig
from sealegs.edge.events import is_event_log, read_events
from sealegs.firmware_io.delimited.cells import Cells, read_cells
from sealegs.firmware_io.studies.participants import Roster
from sealegs.firmware_io.studies.tables.sheets import PARTICIPANT
from sealegs.sim.study.choices import Choices, choices_of, join_runs, listed_choices
from sealegs.sim.study.decoders.decoding import ACTIONS, OUTCOMES, Bits

log = logging.getLogger(__name__)

_PEEK_BYTES = 4096


class Whose(NamedTuple):
    """Whom to take from a file that holds several people."""

    wearer: str | None = None  # a number or a name, as given to --wearer
    participant: str | None = None  # in a group, where the file's own names outrank that
    shared: Collection[Path] = ()  # files that other participants have too


def read_runs(paths: Sequence[Path], config: RunConfig, whose: Whose, at_medians: bool) -> Choices:
    """One person's runs in order, under `config`'s thresholds or split at their own medians."""
    choices = join_runs([_read_run(path, config, whose) for path in paths])
    if not at_medians or not len(choices):
        return choices
    if not choices.is_measured:
        raise UsageError("A table of choices has no speeds. Leave out --median-thresholds.")
    speed_mps, msdv = float(np.median(choices.speed_mps)), None
    thresholds = f"speed {speed_mps:.3g} m/s"
    if config.settings.outcome in ("auto", "msdv") and np.isfinite(choices.msdv).any():
        msdv = float(np.nanmedian(choices.msdv))
        thresholds += f", MSDV {msdv:.3g} m/s^1.5"
    log.info(f"Thresholds from the medians: {thresholds}.")
    return choices.split_at(speed_mps, msdv)


def pick_wearer(path: Path, wearers: Collection[Any], wanted: str | None) -> Any:
    names = {str(wearer): wearer for wearer in wearers}
    if wanted is None and len(names) <= 1:
        return next(iter(wearers), None)
    if wanted not in names:
        listed = ", ".join(list(names)[:12]) + (", ..." if len(names) > 12 else "")
        problem = "holds several people" if wanted is None else f"has no wearer {wanted!r}"
        raise DataError(f"{path} {problem}. Choose with --wearer, from: {listed or 'none'}.")
    return names[wanted]


def chosen_thresholds(config: RunConfig) -> tuple[float | None, float | None]:
    """Of speed and MSDV. A log's trials keep their own split unless one is asked for."""
    return config.chosen.get("speed_threshold_mps"), config.chosen.get("msdv_threshold")


@contextmanager
def trusting_log(path: Path) -> Iterator[None]:
    """Lets a block take a log's fields as they should be, and names the log if they are not."""
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        raise DataError(f"{path} has a damaged event. Copy the log again.") from error


def _own(path: Path, names: Mapping[Any, str | None], whose: Whose) -> list[Any]:
    """Of a file's wearers, each with their name if they have one, those who are this person."""
    roster = Roster(filter(None, names.values()))
    people = {wearer: roster.person(name or "") for wearer, name in names.items()}
    is_number = whose.wearer in {*map(str, names)} and not whose.participant
    if person := not is_number and roster.person(whose.participant or whose.wearer or ""):
        return [wearer for wearer in names if people[wearer] == person]
    are_several = len(set(people.values()) - {None}) > 1
    if whose.participant and (are_several or path in whose.shared):
        raise DataError(
            f"{path} serves several people, and names none of them {whose.participant}. "
            "Give it a `participant` column with that name, or give each person their own file."
        )
    if whose.wearer is None and None not in people.values() and not are_several:
        return list(names)
    return [pick_wearer(path, names, whose.wearer)]


def _read_run(path: Path, config: RunConfig, whose: Whose) -> Choices:
    if is_event_log(path):
        with trusting_log(path):
            logged = _wearers_choices(path, read_events(path), whose)
        return logged.split_at(*chosen_thresholds(config))
    with path.open("rb") as file:
        opening = file.read(_PEEK_BYTES).lower()
    if b"action" in opening and b"outcome" in opening and b"\0" not in opening:
        cells = read_cells(path)
        if cells.column("action") is not None and cells.column("outcome") is not None:
            return _table_choices(path, cells, whose)
    return _wearers_choices(path, _replayed_trials(path, config), whose)


def _replayed_trials(path: Path, config: RunConfig) -> Iterator[dict[str, Any]]:
    # Only a recording needs the pipeline, which takes as long to import as a table to decode.
    from sealegs.base.errors import NotARecording
    from sealegs.edge.replay import Replay

    try:
        replay = Replay(path, config)
    except NotARecording as error:
        raise DataError(
            f"{path} has no motion columns, and lacks a column named action or one named outcome. "
            "Name both in its header."
        ) from error
    log.info(f"{path}: {replay.recording.description}")
    yield from (event._asdict() for event in replay.events() if event.type in ("trial", "status"))


def _wearers_choices(path: Path, events: Iterator[dict[str, Any]], whose: Whose) -> Choices:
    trials, names = defaultdict(list), {}
    for event in events:
        if event["type"] == "trial":
            trials[event["wearer"]].append(event)
        elif event.get("participant"):
            names[event["wearer"]] = event["participant"]
    wearers = _own(path, {wearer: names.get(wearer) for wearer in trials}, whose) or [None]
    return join_runs([choices_of(trials[wearer]) for wearer in wearers])


def _table_choices(path: Path, cells: Cells, whose: Whose) -> Choices:
    actions = _bits(path, cells, "action", ACTIONS)
    outcomes = _bits(path, cells, "outcome", OUTCOMES)
    rows = np.arange(len(actions))
    people = cells.column(PARTICIPANT) or [""] * len(rows)
    if any(people) or path in whose.shared:
        rows = rows[np.isin(people, _own(path, {name: name for name in people}, whose))]
    if trials := cells.column("trial"):
        numbers: Floats = np.array([cells.number(cell) for cell in trials])[rows]
        # Numbers that restart mark runs, and those stay in the file's order, as with any gap.
        if len(np.unique(numbers[np.isfinite(numbers)])) == len(rows):
            rows = rows[np.argsort(numbers)]
    return listed_choices(actions[rows], outcomes[rows])


def _bits(path: Path, cells: Cells, name: str, words: tuple[str, str]) -> Bits:
    texts = cells.column(name) or []
    meanings = {
        text: words.index(text.casefold()) if text.casefold() in words else cells.number(text)
        for text in set(texts)
    }
    for text, line in zip(texts, cells.line_numbers, strict=True):
        if meanings[text] not in (0, 1):
            raise DataError(
                f"{path}, line {line}: the {name} is {repr(text[:40]) if text else 'blank'}. "
                f"Use 0 or {words[0]}, and 1 or {words[1]}."
            )
    return np.array([meanings[text] for text in texts], np.int64)
