"""A measurement as a page, with its latency distribution."""

from pathlib import Path

import numpy as np

from sealegs.pages.charts import Axis, bars, chart, line
from sealegs.pages.html import Html, columns, facts, section, table, tiles, write_page
from sealegs.pages.text import as_text
from sealegs.sim.bench.results import (
    Result,
    Row,
    comparison_rows,
    figure_rows,
    figures,
    setting,
    timing_rows,
)


def latency_charts(result: Result, before: Result | None) -> Html:
    latencies_us = np.maximum(result["latencies_us"], 1)
    edges = np.geomspace(0.9 * latencies_us.min(), 1.1 * latencies_us.max(), 30)
    runs = {"before": before, "this run": result} if before else {"": result}
    curves = [
        line(np.sort(run["latencies_us"]), np.linspace(0, 1, len(run["latencies_us"])), label)
        for label, run in runs.items()
    ]
    across = Axis("last byte to event (µs)", scale="log")
    counts = bars(edges, np.histogram(latencies_us, edges)[0])
    return columns(
        chart("Distribution", counts, x=across, y=Axis("estimates"), half=True),
        chart("Share within each latency", *curves, x=across, y=Axis(limits=(0, 1)), half=True),
    )


def write_result_page(path: Path, result: Result, before: Result | None) -> None:
    measured, latencies_us = figures(result), result["latencies_us"]
    headlines = [
        ("p50", f"{as_text(measured['p50_ms'])} ms", "last byte to event"),
        ("p99", f"{as_text(measured['p99_ms'])} ms", f"of {len(latencies_us)} estimates"),
        ("Missed", result["missed_deadlines"], f"deadline {as_text(result['deadline_ms'])} ms"),
        ("CPU", f"{as_text(result['cpu_percent'])}%", "of one core"),
        ("Memory", f"{as_text(result['peak_memory_mb'])} MB", "peak"),
    ]
    tables: dict[str, list[Row]] = {
        "Stages": timing_rows(result),
        "Cost": [["", ""], *figure_rows(result)],
    }
    if before:
        tables["Comparison"] = comparison_rows(before, result)
    write_page(
        path,
        "Latency on this device",
        f"{result['model']}, fed {result['input']}",
        tiles(headlines),
        section("Latency", latency_charts(result, before)),
        *(section(name, table(list(map(str, rows[0])), rows[1:])) for name, rows in tables.items()),
        section("Device", facts(setting(result))),
    )
