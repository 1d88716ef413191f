"""Saved measurements: reading them, holding them to a budget, and showing them."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sealegs.base.errors import DataError, UsageError
from sealegs.pages.text import aligned, as_text

Result = dict[str, Any]
Row = list[object]

FORMAT_VERSION = 1
END_TO_END = "last byte to event"
LEVELS = ("p50", "p95", "p99", "max")
FIGURES = {
    **{f"{level}_ms": f"{END_TO_END}, {level} (ms)" for level in LEVELS},
    "missed_deadlines": "estimates later than one frame",
    "cpu_percent": "CPU (% of one core)",
    "peak_memory_mb": "peak memory (MB)",
    "event_bytes_per_s": "event bytes a second",
    "start_cached_s": "start to hello, cached (s)",
    "start_cold_s": "start to hello, cold (s)",
    "first_call_ms": "first call (ms)",
}


def read_result(path: Path) -> Result:
    try:
        result: Result = json.loads(path.read_bytes())
        if result["format"] > FORMAT_VERSION:
            raise DataError(f"{path} was saved by a newer Sealegs. Upgrade Sealegs to read it.")
        comparison_rows(result, result)  # touches every figure
        as_table(result)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise DataError(f"{path} is not a saved run. Make one with bench -o FILE.json.") from error
    return result


def figures(result: Result) -> dict[str, float | None]:
    latency_us = result["timings_us"][END_TO_END]
    in_ms = {f"{level}_ms": latency_us[level] / 1000 for level in LEVELS}
    return {name: (result | in_ms)[name] for name in FIGURES}


def parse_budget(items: Sequence[str]) -> dict[str, float]:
    budget = {}
    for item in items:
        name, _, limit = item.partition("=")
        try:
            budget[name] = float(limit.replace(",", "."))
        except ValueError:
            budget[name] = math.nan
        if name not in FIGURES or not budget[name] >= 0:
            raise UsageError(
                f"Cannot use the budget {item!r}. Write NAME=LIMIT, "
                f"with one of {', '.join(FIGURES)}."
            )
    return budget


def overruns(result: Result, budget: dict[str, float]) -> list[str]:
    measured = figures(result)
    return [
        f"{name} is {'not measured' if value is None else as_text(value)}, budget {limit:g}"
        for name, limit in budget.items()
        if (value := measured[name]) is None or value > limit
    ]


def setting(result: Result) -> dict[str, object]:
    names = ("model", "input", "update_hz", "interpreter")
    return {name: result[name] for name in names} | dict(result["device"])


def timing_rows(result: Result) -> list[Row]:
    header: Row = ["stage (µs)", *LEVELS, "count"]
    timings = result["timings_us"].items()
    return [header, *([name, *(t[key] for key in (*LEVELS, "count"))] for name, t in timings)]


def figure_rows(result: Result) -> list[Row]:
    named = list(figures(result).items())[len(LEVELS) :]  # the latencies are among the timings
    return [[FIGURES[name], value] for name, value in named]


def comparison_rows(before: Result, after: Result) -> list[Row]:
    old, new = (
        {FIGURES[name]: value for name, value in figures(result).items()}
        | {f"{name}, p50 (µs)": t["p50"] for name, t in list(result["timings_us"].items())[:-1]}
        for result in (before, after)
    )
    rows: list[Row] = [["", "before", "after", "change"]]
    for name, value in new.items():
        was = old.get(name)
        change = f"{value / was - 1:+.0%}" if was and value is not None else None
        rows.append([name, was, value, change])
    then, now = setting(before), setting(after)
    return rows + [[key, then.get(key), now[key], ""] for key in now if then.get(key) != now[key]]


def as_table(result: Result) -> str:
    facts = [f"{name}: {as_text(v)}" for name, v in setting(result).items() if v is not None]
    tables = (aligned(rows, numeric=True) for rows in (timing_rows(result), figure_rows(result)))
    return "\n\n".join(["\n".join(facts), *tables])
