"""Events as text for a terminal."""

from typing import Any

from sealegs.edge.kernels.event_schema import LEVEL_NAMES

_CLEAR_LINE = "\r\x1b[K"
_LOSSES = ("dropped", "corrupt", "refused", "unsent")
_COLOURS = ("", "\x1b[33m", "\x1b[31m")


class TerminalView:
    """One line an event, leaving out heartbeats that say nothing new.

    With `in_place`, estimates and warm-up progress share a bottom line that keeps changing.
    """

    def __init__(self, in_place: bool) -> None:
        self._in_place = in_place
        self._bottom_line = ""
        self._last_status: dict[int, str] = {}

    def render(self, event: dict[str, Any]) -> str:
        describe = getattr(self, f"_{event['type']}", None)
        text = "".join(c for c in (describe(event) if describe else "") if c.isprintable())
        wearer = f"#{event['wearer']} " if event["wearer"] else ""
        prefix = f"{event['t']:7.1f} s  {wearer}"
        if not self._in_place:
            return f"{prefix}{text}\n" if text else ""
        if event["type"] == "estimate":
            self._bottom_line, text = prefix + text, ""
        elif event["type"] == "status" and event["state"] == "warming_up":
            self._bottom_line = f"{prefix}warming up {_bar(event['warmup'], 20)}"
        elif event["type"] == "status" and event["state"] != "tracking":
            self._bottom_line = ""
        colour = _COLOURS[event["level"]] if event["type"] == "alert" else ""
        line = f"{colour}{prefix}{text}\x1b[0m\n" if text else ""
        return _CLEAR_LINE + line + self._bottom_line[:79]

    def end(self) -> str:
        return "\n" if self._bottom_line else ""

    def _hello(self, event: dict[str, Any]) -> str:
        if (t0_unix_s := event.get("t0_unix_s")) is not None:
            return f"times count from Unix time {t0_unix_s:.3f}"
        score = "never scored" if event["auc"] is None else f"held-out AUC {event['auc']:.2f}"
        if event["demo_only"]:
            score = "trained on simulated people, for the demo only"
        elif event["skill"] == "none":
            score += ", no better than chance, so it gives no p_sick"
        return f"model {event['model']} ({', '.join(event['sensors'])}): {score}"

    def _estimate(self, event: dict[str, Any]) -> str:
        known = [key for key in ("p_sick", "risk") if event[key] is not None]
        parts = [f"{key} {_bar(event[key], 14 // len(known))} {event[key]:.2f}" for key in known]
        if event["dose"] is not None:
            parts.append(f"dose {event['dose']:.0f}")
        return "  ".join([*parts, f"mitigation {event['mitigation']:.2f}"])

    def _trial(self, event: dict[str, Any]) -> str:
        choice = f"{('rest', 'accelerate')[event['action']]}, {('well', 'sick')[event['outcome']]}"
        if not event["informative"]:
            return f"trial: {choice}; no curiosity yet, {event['reason']}"
        return f"trial: {choice}; curiosity {event['curiosity']:+.1f} ± {event['curiosity_sd']:.1f}"

    def _alert(self, event: dict[str, Any]) -> str:
        evidence = ", ".join(event["evidence"]) or "no evidence left"
        return f"ALERT {LEVEL_NAMES[event['level']]} ({evidence})"

    def _ask(self, event: dict[str, Any]) -> str:
        return "ASK: a rating from the wearer would help now"

    def _marker(self, event: dict[str, Any]) -> str:
        return f"marker: {event['text']}"

    def _status(self, event: dict[str, Any]) -> str:
        state = event["state"].replace("_", " ")
        if event["missing"]:
            state += f" ({', '.join(event['missing'])})"
        parts = [event["device"], event.get("participant"), state, event["advice"]]
        parts += [f"{event[key]} {key}" for key in _LOSSES if event[key]]
        text = "; ".join(filter(None, parts))
        if self._last_status.get(event["wearer"]) == text:
            return ""
        self._last_status[event["wearer"]] = text
        return text


def _bar(share: float, cells: int) -> str:
    filled = round(share * cells)
    return "█" * filled + "·" * (cells - filled)
