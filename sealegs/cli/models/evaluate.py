"""Compare models on a data set, on people they have not seen; or score one exported file."""

import argparse
import json
import logging
from dataclasses import replace
from pathlib import Path

from sealegs.base.errors import UsageError
from sealegs.base.writing import Output, check_folder
from sealegs.cli.models.options import add_data_arguments, data_options_from, load_tensorflow
from sealegs.cli.options import add_svg_argument, check_files, names
from sealegs.edge.model.file import SHIPPED_NAMES, load_model

log = logging.getLogger(__name__)

MODELS = ("time", "svm", "knn", "tree", "rnn", "paper", "stream")
SPLITS = ("participant", "window")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, either = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    either(
        "--only",
        type=_models,
        default=MODELS,
        metavar="NAMES",
        help=f"compare some of {','.join(MODELS)}; time is the control that sees only the clock",
    )
    either("--model", metavar="FILE", help="score this exported file, and fit nothing")
    add("--update-card", action="store_true", help="write the score into that file's card")
    add("--split", choices=SPLITS, help="only this split (default: both)")
    add("--cache", type=Path, metavar="FOLDER", help="keep finished fits here, and reuse them")
    add("--json", action="store_true", help="print JSON in place of tables")
    add("-o", "--output", type=Path, metavar="PAGE.html", help="also write a page with charts")
    add("--predictions", type=Path, metavar="OUT.csv", help="also write each held-out prediction")
    add_svg_argument(parser)
    add("--overwrite", action="store_true", help="replace existing files")
    add_data_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from sealegs.model_export.data.datasets import load_dataset
    from sealegs.pages.svg_files import chart_outputs

    if args.update_card and args.model in (None, *SHIPPED_NAMES):
        raise UsageError("--update-card rewrites a model file. Give its path with --model.")
    named = (args.output, ".html"), (args.predictions, ".csv")
    outputs = [Output(path, (suffix,)) for path, suffix in named if path]
    check_files(args, [*outputs, *chart_outputs(args.svg)])
    if args.cache:
        check_folder(args.cache)
    options, model = data_options_from(args), load_model(args.model) if args.model else None
    if model:
        sensors, positions = model.features.sensors, model.features.needs_position
        options = replace(options, sensors=sensors, orientation_only=not positions)
    dataset = load_dataset(args.data, options)
    load_tensorflow()  # after the data, since it is slow
    from sealegs.model_export.evaluation.comparison import Plan, compare, score_file, with_score
    from sealegs.model_export.evaluation.report import as_markdown, write_predictions, write_report

    if model:
        evaluation = score_file(model, dataset)
        if args.update_card:
            with_score(model, evaluation).save(Path(args.model))
            log.info(f"Wrote the score into the card of {args.model}.")
    else:
        splits = (args.split,) if args.split else SPLITS
        plan = Plan(args.only, splits, args.seed, args.epochs, args.cache)
        evaluation = compare(dataset, plan)
    summary = evaluation.summary()
    print(json.dumps(summary) if args.json else as_markdown(summary))
    if args.predictions:
        write_predictions(args.predictions, evaluation)
    if args.output or args.svg:
        write_report(args.output, args.svg, evaluation)


def _models(text: str) -> tuple[str, ...]:
    given = names(text)
    if not given or set(given) - set(MODELS):
        raise argparse.ArgumentTypeError(f"choose from {','.join(MODELS)}")
    return tuple(name for name in MODELS if name in given)
