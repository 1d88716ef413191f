"""The model card, as the last section of a report."""

from typing import Any

from sealegs.edge.model.file import Model
from sealegs.pages.html import Html, columns, facts, notice, section
from sealegs.pages.text import UNKNOWN

_SKILL = {
    "shown": "better than chance on people it had not seen",
    "none": "not shown to beat chance on people it had not seen",
    "unscored": "never scored on people it had not seen",
}


def model_caveats(hello: dict[str, Any]) -> list[Html]:
    if hello["demo_only"]:
        return [notice("This model was trained on simulated people and is for the demo only.")]
    if hello["skill"] == "shown":
        return []
    return [notice(f"Read p_sick with care: its model is {_SKILL[hello['skill']]}.")]


def card_section(hello: dict[str, Any], model: Model | None) -> Html:
    """An event log carries no model, only what its hello says of one."""
    score = UNKNOWN if hello["auc"] is None else f"{hello['auc']:.2f}"
    if interval := hello["auc_interval"]:
        score += " (95%: {:.2f} to {:.2f})".format(*interval)
    network: dict[str, object] = {
        "Network": f"{hello['model']} ({hello['architecture']})",
        "Sensors": ", ".join(hello["sensors"]),
        "Held-out AUC": score,
        "Skill": _SKILL[hello["skill"]] + (" (simulated)" if hello["demo_only"] else ""),
    }
    if model is None:
        return section("Model card", facts(network))
    card, forecast = model.card, model.forecast.get("card", {})
    network |= {"Trained on": card.data, "Split": card.details.get("split"), "Credit": card.credit}
    risk = {
        "Risk predicts": forecast.get("predicts"),
        "Fitted on": forecast.get("data"),
        "Split": forecast.get("split"),
        "Credit": forecast.get("credit"),
    }
    return section("Model card", columns(*(facts(_known(part)) for part in (network, risk))))


def _known(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}
