"""Counts the input that belongs to no wearer and was lost, and tells the user each cause once."""

import logging
from collections import Counter
from enum import Enum

log = logging.getLogger(__name__)

_MAX_REMARKS = 20


class Cause(Enum):
    """Each value completes "Input is being lost: ..."."""

    OVERFLOW = "the system's UDP queue overflowed"
    TOO_FAST = "a sender was over the rate limit"
    NOT_ALLOWED = "a sender was not allowed"
    NO_ROOM = "there was no room for another app"
    UNREADABLE = "a message could not be read"


class Losses:
    """A replay is `is_quiet`: its user was told at the time."""

    def __init__(self, is_quiet: bool = False) -> None:
        self.counts = Counter(dict.fromkeys(Cause, 0))  # a handshake's thread may add to it
        self._is_quiet = is_quiet
        self._remarks: set[str] = set()

    def add(self, cause: Cause, advice: str = "", count: int = 1) -> None:
        if count and advice and not (self.counts[cause] or self._is_quiet):
            log.warning(f"Input is being lost: {cause.value}. {advice}")
        self.counts[cause] += count

    def mention(self, remark: str, host: str) -> None:
        """Something that an app's developer should know."""
        if remark not in self._remarks and len(self._remarks) < _MAX_REMARKS:
            self._remarks.add(remark)
            if not self._is_quiet:
                log.warning(f"The app at {host}: {remark}.")

    def summarise(self) -> None:
        for cause, count in (+self.counts).items():
            log.warning(f"{count} lost in this run: {cause.value}.")
