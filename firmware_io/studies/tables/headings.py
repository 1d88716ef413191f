"""What a heading, a sheet's title or a file's name says: which scale, when, in what condition."""

import re
from collections.abc import Container
from itertools import combinations, pairwise
from typing import NamedTuple

from sealegs.firmware_io.delimited.cells import plain_name
from sealegs.firmware_io.studies.names import key_of, levels_in, numbered, split_humps, words_of
from sealegs.firmware_io.studies.tables.scales import FMS, MISC, SSQ, VERDICT, VRSQ, Scale

BEFORE, AFTER = "before", "after"
_PHASES = dict.fromkeys(("pre", "before", "baseline", "bl", "start"), BEFORE)
_PHASES |= dict.fromkeys(("post", "after", "end"), AFTER)
_SCALES = {"fms": FMS, "misc": MISC, "misery": MISC, "ssq": SSQ, "vrsq": VRSQ}
_GLUED = re.compile(r"vrsq|(?<!m)ssq|fms|(?<![a-z])(pre|post)(?=test|exposure|vr|misc)", re.I)
_SPELT_OUT = re.compile(r"fast motion sickness", re.I)
_RANGE = re.compile(
    r"(?<!\d)(?:([01]) ?(?:-|\u2013|_|to) ?|out of |/ ?|(?<=fms)0)(100|10|20)"
    r"(?!\d| ?(?:s|min)(?:[^a-z]|ute|ec|$))",  # which would make it a time
    re.I,
)
_TIME = re.compile(
    r"(\d+(?:[.,]\d+)?)[ _]?(min|sec|s)(?:ute|ond)?s?(?![a-z])"
    r"|(?<![a-z])(min)(?:ute)?[ _]?(\d+(?:[.,]\d+)?)",
    re.I,
)
_VERDICT = re.compile(r".*(sickwell|wellsick|sickorwell).*|(is|motion|cyber)?sick(ness)?|label")
_NO_CONDITION = frozenset(
    words_of(
        "total ts severity score scores rating ratings scale test exposure vr q sq item at in of "
        "the max peak final raw data sheet survey responses answers labels questionnaire results "
        "general discomfort fatigue headache eye eyes strain eyestrain difficulty focusing with "
        "increased salivation sweating nausea concentrating fullness head blurred vision dizzy "
        "dizziness open closed vertigo stomach awareness burping"
    )
)
_PAPERWORK = {"complete", "timestamp", "notes", "comment", "comments"}  # beside a survey's scores
_SUBSCALES = {"nausea", "oculomotor", "disorientation", "n", "o", "d"}
_PROSE_WORDS, _MAX_CHARACTERS = 8, 500

Levels = tuple[tuple[str, str], ...]  # pairs of a factor and its level


class Context(NamedTuple):
    phase: str | None = None
    levels: Levels = ()


class Heading(NamedTuple):
    context: Context
    scale: Scale | None
    number: int | None  # an item's, or a time without a unit
    t_s: float | None
    ends: tuple[int, int] | None  # of the scale, where it states them
    item: str  # the part that may name a symptom, as a plain name
    unknown: list[str]  # words that may change what the column means


def phase_of(text: str) -> str | None:
    return next((_PHASES[word] for word in _words(text) if word in _PHASES), None)


def is_phase(cell: str) -> bool:
    cell = re.sub(r"_arm_\d+$", "", cell)  # as REDCap names its events
    return bool(phase_of(cell)) and set(_words(cell)) <= _PHASES.keys() | _NO_CONDITION | {*_SCALES}


def context_of(text: str, conditions: Container[str]) -> tuple[Context, list[str]]:
    """Of `conditions`, which are those that paths show. Also gives the words that are left."""
    words, phase = _words(text), phase_of(text)
    spoken = " ".join(word for word in words if word not in _SCALES)
    named = {n: own for n, own in levels_in(spoken, conditions).items() if _is_condition(n, words)}
    visits = numbered(spoken, "visit")
    levels = [("visit", visits[0])] if len(visits) == 1 else []
    named = {name: own for name, own in named.items() if not numbered(own, "visit")}
    if len(named) == 1:
        levels.append(("condition", next(iter(named))))
        words = _without(words, *named)
        phase = phase_of(" ".join(words))  # a condition may be called Baseline
    if len(visits) == 1:
        pairs = (" ".join(pair) for pair in pairwise(words))
        words = _without(
            words, next((p.replace(" ", "") for p in pairs if numbered(p, "visit")), "")
        )
    return Context(phase, tuple(levels)), [word for word in words if word not in _PHASES]


def read_heading(code: str, text: str, conditions: Container[str]) -> Heading:
    """`code` is a survey tool's name for the column, and `text` its question."""
    item = plain_name(re.split(r" - |\[", text)[-1])
    text = text[:_MAX_CHARACTERS]
    whole = _SPELT_OUT.sub("fms", text if code == text else f"{code} {text}")
    ends = t_s = None
    if stated := _RANGE.search(whole):
        ends, whole = (int(stated[1] or 0), int(stated[2])), whole.replace(stated[0], " ", 1)
    is_prose = len(words_of(text)) >= _PROSE_WORDS or "?" in text
    if not is_prose and (time := _TIME.search(whole)):
        amount = float((time[1] or time[4]).replace(",", "."))
        t_s, whole = (
            amount * (60 if (time[2] or time[3]).lower() == "min" else 1),
            whole.replace(time[0], " "),
        )
    context, words = context_of(whole, conditions)
    scale = next((_SCALES[word] for word in words if word in _SCALES), None)
    if scale is None and _VERDICT.fullmatch("".join(words)):
        return Heading(context, VERDICT, None, t_s, None, item, [])
    if scale and scale.weights and _SUBSCALES & set(words) and not is_prose and "q" not in words:
        scale = scale if any(word.isdigit() for word in words) else None
    if _PAPERWORK & set(words) and not is_prose:
        scale = None
    numbers = [int(word) for word in words if word.isdigit()]
    unknown = [w for w in words if not (w in _SCALES or w in _NO_CONDITION or w.isdigit())]
    number = numbers[-1] if numbers and not (is_prose and not (scale and scale.weights)) else None
    return Heading(context, scale, number, t_s, ends, item, [] if is_prose else unknown)


def _words(text: str) -> list[str]:
    return list(key_of(split_humps(_GLUED.sub(r" \g<0> ", text))))


def _is_condition(name: str, words: list[str]) -> bool:
    """A word for a phase names a condition only beside another, as in pre_ssq_Baseline."""
    if name in _PHASES:
        return name == "baseline" and sum(word in _PHASES for word in words) > 1
    return name not in _NO_CONDITION and (len(name) > 2 or len(words) < _PROSE_WORDS)


def _without(words: list[str], phrase: str) -> list[str]:
    """Less the run of them that spells the phrase."""
    runs = combinations(range(len(words) + 1), 2)
    start, stop = next(((a, b) for a, b in runs if "".join(words[a:b]) == phrase), (0, 0))
    return words[:start] + words[stop:]
