"""Fit a model to a folder of recordings and labels, score it on unseen people, and export it."""

import argparse
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from sealegs.base.writing import Output
from sealegs.cli.models.options import add_data_arguments, data_options_from, load_tensorflow
from sealegs.cli.options import check_files

if TYPE_CHECKING:
    from sealegs.edge.model.file import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="OUT.tflite")
    add(
        "--network",
        choices=("stream", "paper"),
        default="stream",
        help="the small streaming C-RNN (default), or the published one",
    )
    add("--description", help="of the data, for the card (default: the folder's name)")
    add("--credit", help="whose data it is, for the card")
    add("--json", action="store_true", help="print the card as JSON")
    add("--overwrite", action="store_true", help="replace the output if it exists")
    add_data_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from sealegs.model_export.data.datasets import load_dataset

    check_files(args, [Output(args.output, (".tflite",))])
    dataset = load_dataset(args.data, data_options_from(args))
    dataset = replace(
        dataset, data=args.description or dataset.data, credit=args.credit or dataset.credit
    )
    load_tensorflow()  # after the data, since it is slow
    from sealegs.model_export.training.train import train

    model = train(dataset, args.network, args.output.stem, args.seed, args.epochs)
    model.save(args.output)
    if args.json:
        calibration = {"slope": model.slope, "intercept": model.intercept}
        print(json.dumps(asdict(model.card) | calibration | {"forecast": model.forecast["card"]}))
    else:
        print(_outcome(model, args.output))


def _outcome(model: "Model", path: Path) -> str:
    card = model.card
    assert card.auc_interval  # every trained model is scored
    low, high = card.auc_interval
    lines = [
        f"Wrote {path}: {card.architecture}, {card.details['agreement']['type']}, "
        f"for {', '.join(model.features.sensors)}.",
        f"AUC on unseen people: {card.auc:.2f} (95% interval {low:.2f} to {high:.2f}), "
        f"from {card.data}.",
        f"The forecast is fitted on: {model.forecast['card']['data']}",
    ]
    if card.skill != "shown":
        lines.insert(2, "That is no proof of skill, so the model gives a score but no p_sick.")
    if card.demo_only:
        lines.insert(2, "The sickness was simulated, so the card marks the model as a demo.")
    return "\n".join(lines)
