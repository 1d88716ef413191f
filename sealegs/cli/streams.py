"""Standard output and error, made safe: no control codes, and no message can stop the work."""

import io
import logging
import os
import re
import shlex
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from queue import Full, Queue
from typing import TextIO

from sealegs.base.errors import OpenQuestions

# Controls but tab and newline, marks that reorder text, and the bytes of a name that is not UTF-8.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WAITING_MESSAGES = 1000
_LAST_WORDS_S = 1.0


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("?", text)


@contextmanager
def safe_streams(words: Sequence[str], is_live: bool) -> Iterator[None]:
    """A live run's messages are written by a thread, in case the terminal has been paused."""
    # A closed stream's number would go to the next file, and the messages into that.
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(fd, True)
    os.close(fd)
    with (
        _Messages(is_live) as messages,
        redirect_stderr(messages),
        redirect_stdout(_Results(sys.stdout or os.fdopen(1, "w"))),
    ):
        handler = logging.StreamHandler(messages)
        handler.setFormatter(_Formatter(words))
        logger = logging.getLogger("sealegs")
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
        yield


class _Results:
    """`buffer` and the descriptor still take any bytes."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(printable(text))

    def flush(self) -> None:
        self._stream.flush()

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)


class _Messages(io.TextIOBase):
    """Drops what standard error cannot take."""

    def __init__(self, in_background: bool) -> None:
        self._fd = os.dup(2)  # `quiet_stderr` points the original elsewhere now and then
        self._waiting: Queue[str] = Queue(_WAITING_MESSAGES)
        self._thread = threading.Thread(target=self._drain, daemon=True)
        if in_background:
            self._thread.start()

    def write(self, text: str) -> int:
        if not self._thread.is_alive():
            self._write_now(text)
        elif text:
            with suppress(Full):
                self._waiting.put_nowait(text)
        return len(text)

    def close(self) -> None:
        if self._thread.is_alive() and not self.closed:
            with suppress(Full):
                self._waiting.put("", timeout=_LAST_WORDS_S)
            self._thread.join(_LAST_WORDS_S)
        super().close()

    def _drain(self) -> None:
        for text in iter(self._waiting.get, ""):
            self._write_now(text)

    def _write_now(self, text: str) -> None:
        with suppress(OSError):
            os.write(self._fd, printable(text).encode())


class _Formatter(logging.Formatter):
    def __init__(self, words: Sequence[str]) -> None:
        super().__init__()
        self._words = words

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        if isinstance(record.msg, OpenQuestions):
            command = shlex.join(["sealegs", *self._words, *record.msg.words])
            message += f"\nCheck each value in this command, which has the likeliest:\n  {command}"
        return f"sealegs: {message}" if record.levelno >= logging.ERROR else message
