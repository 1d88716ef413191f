"""Ratings that are typed into the terminal of a live run."""

import logging
import os
import select
from contextlib import suppress

from sealegs.base.constants import MAX_FMS

log = logging.getLogger(__name__)

_HINT = f"To give the wearer's rating, type 0 (well) to {MAX_FMS:g} (very sick) and press Enter."


class Keyboard:
    def __init__(self) -> None:
        # With the output piped, the keys may be meant for the program that reads it.
        self._is_there = os.isatty(0) and os.isatty(1)

    def invite(self) -> None:
        if self._is_there:
            log.info(_HINT)

    def rating(self) -> bytes | None:
        """The next one that has been typed, as text. It never waits."""
        if not (typed := self._line().strip().replace(",", ".")):
            return None
        with suppress(ValueError):
            if 0 <= (fms := float(typed)) <= MAX_FMS:
                log.info(f"Rating {fms:g} taken.")
                return repr(fms).encode()
        log.warning(f"That is not a rating. {_HINT}")
        return None

    def _line(self) -> str:
        with suppress(OSError):  # the terminal has gone
            # Reading from the background would stop the whole run.
            if self._is_there and select.select([0], [], [], 0)[0] and _is_in_foreground():
                return os.read(0, 4096).decode(errors="replace")
        return ""


def _is_in_foreground() -> bool:
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # it is not this process's controlling terminal, so job control does not apply
        return True
