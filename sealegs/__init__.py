"""The public Python API. Everything outside this package may change between releases."""

import importlib
from typing import TYPE_CHECKING, Any

from edge import __version__
from firmware_io.errors import SealegsError

if TYPE_CHECKING:
    from edge.events import Alert, Estimate, Status, Trial, pack_event, read_events
    from edge.model_file import load_model
    from edge.pipeline import Pipeline
    from edge.settings import Settings
    from firmware_io.recordings import open_recording
    from firmware_io.samples import Kind
    from firmware_io.tables.options import ReadOptions
    from firmware_io.trackers.address import parse_tracker
    from firmware_io.trackers.decoder import Decoder

__all__ = [
    "Alert",
    "Decoder",
    "Estimate",
    "Kind",
    "Pipeline",
    "ReadOptions",
    "SealegsError",
    "Settings",
    "Status",
    "Trial",
    "__version__",
    "load_model",
    "open_recording",
    "pack_event",
    "parse_tracker",
    "read_events",
]
# Lightest first: `python -m sealegs --help` and reading events must not load numba.
_MODULES = (
    "edge.events",
    "edge.settings",
    "edge.model_file",
    "firmware_io.tables.options",
    "firmware_io.trackers.address",
    "firmware_io.trackers.decoder",
    "firmware_io.recordings",
    "edge.pipeline",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in map(importlib.import_module, _MODULES):
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'sealegs' has no attribute {name!r}")
