"""Li and Wang's validation (their Figures 3 to 5) on simulated agents, and the filters' cost.

Prints its tables, and draws them with the figures in build/ifep-figures.html.
`make ifep-figures` runs it with one BLAS thread.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from benchmarks.numpy_filters import EQUAL_ACCURACY_PARTICLES, NumpyFullFilter, NumpyLightFilter
from sealegs.base.arrays import Floats
from sealegs.edge.settings import Settings
from sealegs.pages.charts import COLOURS, Axis, chart, dots, line
from sealegs.pages.html import Html, columns, section, table, write_page
from sealegs.pages.text import aligned
from sealegs.sim.study.analysis import study_choices
from sealegs.sim.study.choices import listed_choices
from sealegs.sim.study.decoders.full import decode_full
from sealegs.sim.study.decoders.light import EPSILONS, decode_light
from sealegs.sim.study.eda import correlation
from sealegs.sim.study.findings import Table
from sealegs.sim.study.options import PUBLISHED_PARTICLES, StudyOptions
from sealegs.sim.study.panels import study_panels
from sealegs.sim.study.simulator import Simulation, simulate
from tests.support.exact_decoder import decode_exactly
from tools.public_data import ROOT

SEEDS = range(20)
SHORT_SEEDS = range(100)
P0 = 0.8  # the paper's
TARGET_EPSILON = 0.5
_TIMED_TRIALS, _ROUNDS = 200, 5


def main() -> None:
    agents = [simulate(1000, seed, P0) for seed in SEEDS]
    short_agents = [simulate(90, seed, P0) for seed in SHORT_SEEDS]
    tables = {
        f"Against the truth: 1,000 trials, {len(agents)} seeds": _truth_table(agents),
        f"Against the truth: 90 trials, {len(short_agents)} seeds": _truth_table(short_agents),
        "RMS distance from the exact decoder: 1,000 trials": _exactness_table(),
        "CPU time a trial": _speed_table(agents[0]),
    }
    for title, (header, rows) in tables.items():
        print(title, aligned([header, *rows]), "", sep="\n")
    first = agents[0]
    choices = listed_choices(first.actions, first.outcomes)
    study = study_choices(choices, StudyOptions(TARGET_EPSILON, P0, 0), first)
    write_page(
        path := ROOT / "build" / "ifep-figures.html",
        "iFEP validation",
        "Simulated ReCU agents",
        section("Figures 3 and 4", *study_panels(study, np.arange(1000.0), Axis("trial"))),
        section("Figure 5", *_noise_charts(agents)),
        *(section(title, table(*contents)) for title, contents in tables.items()),
    )
    print(path)


def _rms(error: Floats) -> float:
    return float(np.sqrt(np.mean(error**2)))


def _scores(agents: Sequence[Simulation], epsilon: float) -> Floats:
    """A row a seed: r and RMSE filtered, then r and RMSE smoothed."""
    rows = []
    for seed, agent in enumerate(agents):
        decoding = decode_light(agent.actions, agent.outcomes, epsilon, P0, seed)
        truth, estimates = agent.curiosity, (decoding.mean, decoding.smoothed()[0])
        rows.append(
            [(correlation(estimate, truth), _rms(estimate - truth)) for estimate in estimates]
        )
    return np.array(rows).reshape(-1, 4)


def _truth_table(agents: Sequence[Simulation]) -> Table:
    header = ["epsilon", "filtered r", "filtered RMSE", "smoothed r", "smoothed RMSE"]
    rows: list[list[object]] = []
    for epsilon in EPSILONS:
        cells = [f"{score.mean():.3f} sd {score.std():.2f}" for score in _scores(agents, epsilon).T]
        rows.append([epsilon, *cells])
    always_zero = _rms(agents[0].curiosity)
    return header, [*rows, ["answering 0", None, always_zero, None, always_zero]]


def _run(numpy_filter: NumpyLightFilter | NumpyFullFilter, agent: Simulation, count: int) -> Floats:
    trials = zip(agent.actions[:count].tolist(), agent.outcomes[:count].tolist(), strict=True)
    return np.array([numpy_filter.observe(*trial)[0] for trial in trials])


def _exactness_table() -> Table:
    device = Settings()
    rows: list[list[object]] = []
    for epsilon, p0 in ((device.epsilon, device.p0), (TARGET_EPSILON, P0)):
        errors: dict[str, list[float]] = {}
        for seed in SEEDS:
            agent = simulate(1000, seed, p0)
            exact = decode_exactly(agent.actions, agent.outcomes, epsilon, p0).mean
            means = {"device": decode_light(agent.actions, agent.outcomes, epsilon, p0, seed).mean}
            for count in (1000, EQUAL_ACCURACY_PARTICLES):
                plain = NumpyLightFilter(epsilon, p0, seed, count)
                means[f"plain, {count:,} particles"] = _run(plain, agent, 1000)
            for name, mean in means.items():
                errors.setdefault(name, []).append(_rms(mean - exact))
        rows += [[name, epsilon, p0, np.mean(each), max(each)] for name, each in errors.items()]
    return ["filter", "epsilon", "p0", "mean", "worst seed"], rows


def _speed_table(agent: Simulation) -> Table:
    data = agent.actions[:_TIMED_TRIALS], agent.outcomes[:_TIMED_TRIALS], 1.0, P0, 0
    jobs: dict[str, Callable[[], object]] = {
        "NumPy, full": lambda: _run(NumpyFullFilter(1.0, P0, 0), agent, _TIMED_TRIALS),
        "Sealegs, full": partial(decode_full, *data, PUBLISHED_PARTICLES),
        "NumPy, light": lambda: _run(NumpyLightFilter(1.0, P0, 0), agent, _TIMED_TRIALS),
        "Sealegs, light (device)": partial(decode_light, *data),
    }
    rounds = np.array([[_cpu_s(job) for job in jobs.values()] for _ in range(1 + _ROUNDS)])[1:]
    trial_us = np.median(rounds, axis=0) / _TIMED_TRIALS * 1e6
    gains = np.median(rounds[:, :1] / rounds, axis=0)
    rows = [list(row) for row in zip(jobs, trial_us, gains, strict=True)]
    return ["filter", "microseconds", "times less than NumPy, full"], rows


def _cpu_s(job: Callable[[], object]) -> float:
    started = time.process_time()
    job()
    return time.process_time() - started


def _noise_charts(agents: Sequence[Simulation]) -> list[Html]:
    first, trial = agents[0], np.arange(1000)
    smoothed = {
        epsilon: decode_light(first.actions, first.outcomes, epsilon, P0, 0).smoothed()[0]
        for epsilon in EPSILONS
    }
    colours = dict(zip(EPSILONS, (*COLOURS, "amber"), strict=True))
    curves = [line(trial, mean, f"epsilon {e:g}", colours[e]) for e, mean in smoothed.items()]
    truth = line(trial, first.curiosity, "truth", "grey", dashed=True)
    scores = np.concatenate([_scores(agents, epsilon) for epsilon in EPSILONS])
    epsilons = np.repeat(EPSILONS, len(agents))
    half = partial(chart, half=True, height=220)
    return [
        chart("Smoothed curiosity", *curves, truth, x=Axis("trial"), height=240),
        columns(
            half("RMSE of each seed", dots(epsilons, scores[:, 3]), x=Axis("epsilon")),
            half("Correlation of each seed", dots(epsilons, scores[:, 2]), x=Axis("epsilon")),
            half(
                f"Estimate at epsilon {TARGET_EPSILON}",
                dots(first.curiosity, smoothed[TARGET_EPSILON]),
                x=Axis("true curiosity"),
            ),
        ),
    ]


if __name__ == "__main__":
    main()
