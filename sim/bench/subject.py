"""The process under test: `sealegs run`, which also keeps its input in a list until it stops.

From that list the bench works out exactly which frame set off each event.
"""

import logging
import math
import pickle
import sys
import time
from pathlib import Path

from sealegs.base.errors import SealegsError
from sealegs.edge.config import RunConfig
from sealegs.edge.live.run import LiveRun


class _InputKeeper:
    due_s = math.inf

    def __init__(self, path: Path) -> None:
        self._path = path
        self._entries: list[object] = []

    def open(self, listeners: object, run_start_unix_s: float) -> None:
        pass

    def take(self, entry: object, peer: object) -> None:
        self._entries.append((time.monotonic(), entry))

    def tend(self) -> None:
        pass

    def close(self) -> None:
        self._path.write_bytes(pickle.dumps(self._entries))


def main(source_url: str, model: str, update_hz: str, input_path: str) -> None:
    config = RunConfig(model, {"update_hz": float(update_hz)}, [source_url])
    logging.basicConfig(format="%(message)s", level=logging.INFO)  # says which port it listens on
    LiveRun(config).run(_InputKeeper(Path(input_path)))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except SealegsError as error:
        sys.exit(str(error))
