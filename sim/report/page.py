"""The page that shows a recording or an event log at a glance."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.constants import MAX_FMS, SICK_FMS, TRIAL_S
from sealegs.base.errors import DataError
from sealegs.pages.charts import Axis, Mark, chart, clock, dots, line, spans
from sealegs.pages.html import Html, columns, facts, notice, paragraph, section, table, tag, tiles
from sealegs.sim.report.card import card_section, model_caveats
from sealegs.sim.report.timeline import Gathered, Timeline
from sealegs.sim.study.analysis import study_choices
from sealegs.sim.study.choices import Choices
from sealegs.sim.study.findings import MSDV_MEANING
from sealegs.sim.study.options import StudyOptions
from sealegs.sim.study.panels import PROBABILITY, choice_chart, study_panels

MAX_WEARERS_IN_FULL = 8
_MAX_ALERT_ROWS = 6
_MAX_WEARER_ROWS = _MAX_MARKER_ROWS = 500
_LEVEL_COLOURS = {"caution": "amber", "warning": "red"}
_STATE_COLOURS = {"tracking": "green", "lost": "red", "warming_up": "amber", "paused": "blue"}
_PEAKS = (
    f"Risk is the forecast probability that the wearer would rate their sickness {SICK_FMS:g} or "
    f"more out of {MAX_FMS:g} (FMS) in 30 s. p_sick is the network's probability, from poses "
    "alone, that they are sick now. Dose is recent virtual motion, weighted by how much it "
    "provokes. It drains in about a minute, and is on a scale of Sealegs's own."
)

Headline = tuple[str, object, str]


def report_parts(gathered: Gathered, timelines: Sequence[Timeline]) -> list[Html]:
    parts = []
    if any(np.isfinite(timeline.estimates()["p_sick"]).any() for timeline in timelines):
        parts += [caveat for hello in gathered.hellos for caveat in model_caveats(hello)]
    if not timelines:
        parts.append(notice("There are no events about any wearer."))
    if len(timelines) > 1:
        parts.append(_overview(timelines))
    source = paragraph(f"Read as: {gathered.description}.")
    for timeline in timelines[:MAX_WEARERS_IN_FULL]:
        if len(gathered.timelines) > 1:
            parts.append(tag("h1", f"Wearer {_name(timeline)}"))
        axis = Axis(limits=(timeline.start_s // TRIAL_S * TRIAL_S, timeline.end_s), scale="clock")
        choices = timeline.choices().split_at(*gathered.thresholds)
        parts += [
            tiles(_headlines(timeline)),
            paragraph(_PEAKS),
            section("Sickness", *_sickness(timeline, axis)),
            *([section("Markers", *_markers(timeline))] if timeline.markers else []),
            section("Motion", *_motion(timeline, choices, axis)),
            section("Curiosity (iFEP)", *_curiosity(gathered, choices, axis)),
            section("Data quality", *_quality(timeline, axis), source),
        ]
    return parts + [card_section(hello, gathered.model) for hello in gathered.hellos]


def _name(timeline: Timeline) -> str:
    names = ", ".join(filter(None, map(timeline.status.get, ("participant", "device"))))
    return f"{timeline.wearer} ({names})" if names else str(timeline.wearer)


def _overview(timelines: Sequence[Timeline]) -> Html:
    header = ["Wearer", "From", *(label for label, _, _ in _headlines(timelines[0]))]
    rows = [
        [_name(timeline), clock(timeline.start_s), *(value for _, value, _ in _headlines(timeline))]
        for timeline in timelines[:_MAX_WEARER_ROWS]
    ]
    parts = [table(header, rows), paragraph(_PEAKS)]
    if len(timelines) > MAX_WEARERS_IN_FULL:
        shown = f"The first {MAX_WEARERS_IN_FULL} of {len(timelines)} follow in full."
        parts.append(paragraph(f"{shown} Use --wearer for another."))
    return section("Wearers", *parts)


def _headlines(timeline: Timeline) -> list[Headline]:
    def peak(name: str) -> Headline:
        value, t = timeline.peak(name)
        if math.isnan(value):
            return f"Peak {name}", None, "not known"
        return f"Peak {name}", f"{value:.{0 if value >= 10 else 2}f}", f"at {clock(t)}"

    alerted_s, first_t = timeline.seconds_at(*_LEVEL_COLOURS), timeline.first_at(*_LEVEL_COLOURS)
    share = timeline.tracked_share()
    return [
        ("Length", clock(timeline.length_s), "" if math.isnan(share) else f"{share:.0%} tracked"),
        peak("risk"),
        peak("p_sick"),
        peak("dose"),
        (
            "On alert",
            None if math.isnan(alerted_s) else clock(alerted_s),
            "none raised" if math.isnan(first_t) else f"first at {clock(first_t)}",
        ),
    ]


def _sickness(timeline: Timeline, axis: Axis) -> list[Html]:
    estimates, levels = timeline.estimates(), timeline.levels.stretches(timeline.end_s)
    if not len(estimates["t"]):
        return [notice("There are no estimates. They take poses, virtual motion or self-reports.")]
    series = partial(_known_lines, estimates["t"])
    marks = [
        spans(levels[n][0], levels[n][1], n, c) for n, c in _LEVEL_COLOURS.items() if n in levels
    ]
    marks += series(estimates["p_sick"], "p_sick", "blue") + series(
        estimates["risk"], "risk", "red"
    )
    if estimates["mitigation"].any():
        marks += series(estimates["mitigation"], "mitigation", "grey", dashed=True)
    if timeline.asks:
        marks.append(dots(timeline.asks, np.ones(len(timeline.asks)), "rating asked for", "green"))
    if (motion := timeline.motion) and len(motion.report_t):
        fms = motion.report_fms / MAX_FMS
        marks.append(dots(motion.report_t, fms, f"self-report / {MAX_FMS:g}", "purple"))
    parts = [chart("Probability and alerts", *marks, x=axis, y=PROBABILITY, height=200)]
    if dose := series(estimates["dose"], "", "orange"):
        parts.append(chart("Motion dose", *dose, x=axis, height=110))
    if advice := timeline.status.get("advice"):
        parts.append(paragraph(f"Missing evidence: {advice}."))
    if timeline.alerts:
        rows = [[clock(t), *rest] for t, *rest in timeline.alerts[:_MAX_ALERT_ROWS]]
        parts.append(table(["Alert at", "Level", "Probability", "Evidence"], rows))
    if len(timeline.alerts) > _MAX_ALERT_ROWS:
        parts.append(paragraph(f"The chart shows all {len(timeline.alerts)} changes of level."))
    return parts


def _markers(timeline: Timeline) -> list[Html]:
    rows = [[f"{t:.3f}", text] for t, text in timeline.markers[:_MAX_MARKER_ROWS]]
    parts = [table(["Time (s)", "Marker"], rows)]
    if len(rows) < len(timeline.markers):
        parts.append(paragraph(f"These are the first {len(rows)} of {len(timeline.markers)}."))
    return parts


def _motion(timeline: Timeline, choices: Choices, axis: Axis) -> list[Html]:
    t = choices.t - TRIAL_S / 2
    series = {
        "Speed in each trial (m/s)": (t, choices.speed_mps, "orange"),
        "MSDV (m/s^1.5)": (t, choices.msdv, "orange"),
    }
    if motion := timeline.motion:
        series["Head speed (m/s)"] = (motion.t, motion.speed_mps, "blue")
        series["Head turn rate (deg/s)"] = (motion.t, motion.turn_dps, "blue")
    charts = [
        chart(title, *_known_lines(x, y, "", colour), x=axis, half=True, height=120)
        for title, (x, y, colour) in series.items()
        if (y > 0).any()
    ]
    if not charts:
        return [paragraph("There is no motion to show.")]
    parts = [columns(*charts), paragraph(f"Each point stands for {TRIAL_S:g} s. No pose is kept.")]
    return [*parts, paragraph(MSDV_MEANING)] if (choices.msdv > 0).any() else parts


def _curiosity(gathered: Gathered, choices: Choices, axis: Axis) -> list[Html]:
    settings = gathered.settings
    try:
        study = study_choices(choices, StudyOptions(settings.epsilon, settings.p0, settings.seed))
    except DataError as error:
        strip = [choice_chart(choices, choices.t, axis)] if len(choices) else []
        return [notice(str(error)), *strip]
    parts = study_panels(study, choices.t, axis)
    if gathered.model is None:
        parts.append(paragraph("Decoded afresh from the log's actions and outcomes."))
    return parts


def _quality(timeline: Timeline, axis: Axis) -> list[Html]:
    states, status = timeline.states.stretches(timeline.end_s), timeline.status
    names = {state: state.replace("_", " ") for state in states}
    marks = [
        spans(starts, ends, names[state], _STATE_COLOURS.get(state, "grey"))
        for state, (starts, ends) in states.items()
    ]
    seconds = timeline.states.seconds(timeline.end_s)
    times = {names[state].capitalize(): clock(s) for state, s in seconds.items()}
    counts = {
        "Dropped frames": status.get("dropped"),
        "Corrupt frames": status.get("corrupt"),
        "Sensors missing at the end": ", ".join(status.get("missing", ())) or None,
        "Latency at the end (ms)": status.get("latency_ms"),
    }
    if (motion := timeline.motion) and len(motion.t):
        counts |= {"Head rate (Hz)": motion.rate_hz, "Longest gap (s)": motion.longest_gap_s}
    known = {name: value for name, value in counts.items() if value is not None}
    strip = chart("State", *marks, x=axis, y=Axis(ticks={}), height=54)
    return [strip, columns(facts(times), facts(known))]


def _known_lines(t: Floats, y: Floats, label: str, colour: str, dashed: bool = False) -> list[Mark]:
    """A line that breaks where values are missing, or none if they all are."""
    if np.isnan(y).all():
        return []
    step_s = np.diff(t)
    gaps = np.flatnonzero(step_s > 1.5 * np.median(step_s if len(step_s) else t)) + 1
    return [line(np.insert(t, gaps, t[gaps]), np.insert(y, gaps, np.nan), label, colour, dashed)]
