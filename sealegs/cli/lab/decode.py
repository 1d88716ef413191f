"""Decode curiosity offline with iFEP. Several files are runs of one person, in order."""

import argparse
from collections.abc import Callable, Collection
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sealegs.base.errors import UsageError
from sealegs.base.writing import Output
from sealegs.cli.options import (
    add_pipeline_arguments,
    add_read_arguments,
    add_svg_argument,
    check_files,
    run_config,
)
from sealegs.edge.config import RunConfig
from sealegs.pages.svg_files import chart_outputs
from sealegs.sim.study.options import DECODERS, PUBLISHED_PARTICLES, StudyOptions

if TYPE_CHECKING:
    from sealegs.sim.study.analysis import Study
    from sealegs.sim.study.choices import Choices

_Reader = Callable[..., "Choices"]
_MOST = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.conflict_handler = "resolve"  # --epsilon has another default here
    add = parser.add_argument_group("decoding").add_argument
    add(
        "files",
        nargs="*",
        type=Path,
        metavar="FILE",
        help="a recording, an event log, or a table with action and outcome columns",
    )
    add("--simulate", type=_whole(1), metavar="TRIALS", help="decode a simulated ReCU agent")
    add(
        "--participants",
        type=Path,
        metavar="TABLE",
        help="test curiosity against SSQ: a study's folder, or its table of SSQ scores",
    )
    add("--json", action="store_true", help="print one object with a list per quantity")
    add("-o", "--output", type=Path, metavar="OUT", help="also write a table.csv or a page.html")
    add("--overwrite", action="store_true", help="replace existing files")
    add("--wearer", help="whom to decode, in a file that holds several people")
    add("--median-thresholds", action="store_true", help="split speed and MSDV at their medians")
    add("--decoder", choices=DECODERS, default="light", help="the model to fit (default light)")
    add("--compare", action="store_true", help="run every decoder, and rank their evidence")
    add(
        "--particles",
        type=_whole(100),
        default=PUBLISHED_PARTICLES,
        metavar="N",
        help=f"of every decoder but the light one (default {PUBLISHED_PARTICLES})",
    )
    add("--burn-in", type=_whole(0), metavar="TRIALS", help="leave these out of the lag analysis")
    add("--max-lag", type=_whole(0), metavar="TRIALS", help="how far the lag analysis looks")
    add(
        "--eda", type=Path, action="append", metavar="CSV", help="an E4's EDA.csv; one for each run"
    )
    add(
        "--eda-start",
        type=float,
        action="append",
        metavar="S",
        help="when each run began: seconds into its EDA file, or a Unix time",
    )
    add_pipeline_arguments(parser)
    add(
        "--epsilon",
        type=float,
        metavar="N",
        help="curiosity's noise (default: the device's; by evidence for one table or simulation)",
    )
    add("--fit-epsilon", action="store_true", help="give each person the one with most evidence")
    add_svg_argument(parser)
    add_read_arguments(parser)


def run(args: argparse.Namespace) -> None:
    _check(args)
    config = run_config(args)

    from sealegs.sim.study.trial_files import read_runs

    read = partial(read_runs, config=config, at_medians=args.median_thresholds)
    (_run_cohort if args.participants else _run_person)(args, config, read)


def _options(args: argparse.Namespace, config: RunConfig, fits_epsilon: bool) -> StudyOptions:
    given = vars(args) | asdict(config.settings)
    if fits_epsilon:
        given["epsilon"] = None
    return StudyOptions(**{f.name: given[f.name] for f in fields(StudyOptions)})


def _run_person(args: argparse.Namespace, config: RunConfig, read: _Reader) -> None:
    import numpy as np

    from sealegs.sim.study.analysis import study_choices
    from sealegs.sim.study.choices import listed_choices
    from sealegs.sim.study.eda import phasic_by_trial
    from sealegs.sim.study.results import print_study, save_charts, save_study
    from sealegs.sim.study.simulator import simulate
    from sealegs.sim.study.trial_files import Whose

    settings = config.settings
    truth = simulate(args.simulate, settings.seed, settings.p0) if args.simulate else None
    choices = (
        listed_choices(truth.actions, truth.outcomes)
        if truth
        else read(args.files, whose=Whose(args.wearer))
    )
    if choices.is_measured:  # decoded as the device did, and as `report` does
        from sealegs.firmware_io.recordings.session_file import recorded_settings

        config = config.with_recorded(recorded_settings(args.files[0]))
    is_open = not choices.is_measured and "epsilon" not in config.chosen
    options, phasic = _options(args, config, args.fit_epsilon or is_open), None
    if args.eda:
        runs = enumerate(zip(args.eda, args.eda_start or [None] * len(args.eda), strict=True))
        phasic = np.concatenate(
            [phasic_by_trial(path, choices.t[choices.run == i], start) for i, (path, start) in runs]
        )
    study = study_choices(choices, options, truth, phasic)
    if args.output:
        source = ", ".join(path.name for path in args.files) or "A simulated ReCU agent"
        save_study(args.output, study, source)
    if args.svg:
        save_charts(args.svg, study)
    print_study(study, args.json)


def _run_cohort(args: argparse.Namespace, config: RunConfig, read: _Reader) -> None:
    from sealegs.sim.study.analysis import study_choices
    from sealegs.sim.study.cohort import associate, read_participants
    from sealegs.sim.study.results import Cohort, print_cohort, save_cohort
    from sealegs.sim.study.trial_files import Whose

    options = _options(args, config, args.fit_epsilon)

    def study_runs(paths: list[Path], name: str, shared: Collection[Path]) -> "Study":
        if args.output:  # the table names these inputs, so they could not be checked before
            check_files(args, [Output(args.output)], paths)
        return study_choices(read(paths, whose=Whose(args.wearer, name, shared)), options)

    people = read_participants(args.participants, config.read, study_runs)
    settings = _group_settings(args, config, options) if people[0].counts else {}
    if args.compare and not settings:
        raise UsageError("--compare needs choices to decode. Give the table a column named file.")
    cohort = Cohort(people, associate(people, options.seed), settings)
    if args.output:
        save_cohort(args.output, cohort, args.participants.name)
    print_cohort(cohort, args.json)


def _group_settings(
    args: argparse.Namespace, config: RunConfig, options: StudyOptions
) -> dict[str, object]:
    shown: dict[str, object] = {
        "decoder": options.decoder,
        "epsilon": options.epsilon or "each person's, by evidence",
        "p0": options.p0,
        "seed": options.seed,
    }
    if options.compare or options.decoder != "light":
        shown["particles"] = options.particles
    for name in ("outcome", "speed_threshold_mps", "msdv_threshold"):
        default = f"as recorded, or else {getattr(config.settings, name)}"
        is_median = args.median_thresholds and name != "outcome"
        shown[name] = "each person's median" if is_median else config.chosen.get(name, default)
    return shown


def _check(args: argparse.Namespace) -> None:
    if sum(map(bool, (args.files, args.simulate, args.participants))) != 1:
        raise UsageError("Give either files, --simulate TRIALS or --participants TABLE.")
    if args.participants and args.decoder not in ("light", "full"):
        raise UsageError(f"--decoder {args.decoder} has no curiosity to test. Use light or full.")
    if args.eda and len(args.eda) != len(args.files):
        raise UsageError("Give one --eda for each FILE, in the same order.")
    if args.eda_start and len(args.eda_start) != len(args.eda or ()):
        raise UsageError("Give one --eda-start for each --eda, in the same order.")
    if args.participants and args.svg:
        raise UsageError("A group's page has no charts. Leave out --svg, or decode one person.")
    if args.fit_epsilon and args.epsilon is not None:
        raise UsageError("Give either --epsilon or --fit-epsilon.")
    if args.output and args.output.suffix.lower() not in (".csv", ".html"):
        raise UsageError(f"Cannot write {args.output}. End its name in .csv or .html.")
    outputs = [*([Output(args.output)] if args.output else []), *chart_outputs(args.svg)]
    check_files(args, outputs)


def _whole(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not least <= int(text) <= _MOST:
            raise argparse.ArgumentTypeError(f"use a whole number from {least} to {_MOST}")
        return int(text)

    return whole_number
