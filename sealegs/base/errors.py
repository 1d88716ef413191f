"""Failures that the user can put right. Each message is one line: the cause, then the next step."""


class SealegsError(Exception):
    """Base of every error that the command line prints without a traceback."""


class TrackerError(SealegsError):
    """A port or tracker is missing, silent or set up differently."""


class DataError(SealegsError):
    """A recording, table or event log cannot be read as it is."""


class NotARecording(DataError):  # noqa: N818
    """A file that holds no motion, such as a table of labels."""


class OpenQuestions(DataError):  # noqa: N818
    """A recording that needs options. `words` are those, each with its likeliest value."""

    def __init__(self, message: str, words: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.words = words


class NewerFormatError(DataError):
    """Data that is sound, but was saved by a later release."""


class ModelError(SealegsError):
    """A model is damaged, unsupported or does not fit its input."""


class UsageError(SealegsError):
    """An option, setting or address is not valid."""


def require_type(given: object, wanted: type, name: str) -> None:
    """For an optional argument of the Python API."""
    if not (given is None or isinstance(given, wanted)):
        raise UsageError(f"{name} is {given!r:.60}. Give a sealegs.{wanted.__name__}.")
