"""The process under test: `sealegs run`, which also keeps its input in a list until it stops.

From that list the bench works out exactly which frame set off each event.
"""

import math
import pickle
import sys
import time
from pathlib import Path

from edge.cli import WithoutScipy
from firmware_io.errors import SealegsError


class _Notebook:
    due_s = math.inf

    def __init__(self, path: Path) -> None:
        self._path = path
        self._entries: list[object] = []

    def open(self, listeners: object) -> None:
        pass

    def take(self, entry: object, peer: object) -> None:
        self._entries.append((time.monotonic(), entry))

    def tend(self) -> None:
        pass

    def close(self) -> None:
        self._path.write_bytes(pickle.dumps(self._entries))


def main(source_url: str, model: str, update_hz: str, notebook: str) -> None:
    from edge.consumers import Publisher
    from edge.live import LiveLoop, Sources
    from edge.model_file import load_model
    from edge.settings import Settings
    from edge.sinks.output import Output

    sources, settings = Sources.parse([source_url]), Settings(update_hz=float(update_hz))
    publisher = Publisher(sources, load_model(model), settings, Output(["-"], live=True))
    LiveLoop(sources, [_Notebook(Path(notebook)), publisher]).run()


if __name__ == "__main__":
    try:
        with WithoutScipy():  # as the command does, which is why `main` imports so late
            main(*sys.argv[1:])
    except SealegsError as error:
        sys.exit(str(error))
