"""What was settled about a log and on what grounds, and what is still open, to be asked at once."""

from dataclasses import replace
from typing import Any, NamedTuple

from sealegs.base.errors import OpenQuestions
from sealegs.firmware_io.recordings.options import CHOICES, ReadOptions, flag


class Fact(NamedTuple):
    topic: str
    value: str
    grounds: str = ""

    def __str__(self) -> str:
        return f"{self.value} ({self.grounds})" if self.grounds else self.value


class Findings:
    """`stated` is what the file's own format declares. What the user gave outranks it."""

    def __init__(self, given: ReadOptions, stated: ReadOptions) -> None:
        self.options = given.over(stated)
        self.facts: list[Fact] = []
        self.answers = given  # with what was recognised, so that other files read the same
        self._given = given
        self._open: dict[str, tuple[str, tuple[str, ...]]] = {}

    def grounds_for(self, option: str) -> str:
        """Of an option that is set."""
        return "given" if getattr(self._given, option) else "stated by the file"

    def note(self, topic: str, value: str, grounds: str = "", **answers: Any) -> None:
        self.facts.append(Fact(topic, value, grounds))
        self.answers = replace(self.answers, **answers)

    def ask(self, option: str, cause: str, likeliest: str = "", advice: str = "") -> str:
        """Returns `likeliest`, with which the reading goes on so that other questions show."""
        likeliest = likeliest or CHOICES[option][0]
        advice = advice or f"Add {flag(option)} with one of {', '.join(CHOICES[option])}"
        words = (
            (f"{flag(option)}={likeliest}",) if likeliest[0] == "-" else (flag(option), likeliest)
        )
        key = likeliest.partition("=")[0] if option == "use" else option
        self._open.setdefault(key, (f"{cause}. {advice}.", words))
        return likeliest

    def is_open(self, *options: str) -> bool:
        return not self._open.keys().isdisjoint(options)

    def raise_if_open(self) -> None:
        questions = list(self._open.values())
        words = tuple(word for _, own in questions for word in own)
        if len(questions) == 1:
            raise OpenQuestions(questions[0][0], words)
        if questions:
            listed = (
                f"({n}) {text[0].upper()}{text[1:]}" for n, (text, _) in enumerate(questions, 1)
            )
            raise OpenQuestions(f"{len(questions)} things are open. {' '.join(listed)}", words)
