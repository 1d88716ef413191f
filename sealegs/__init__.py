"""The public Python API. Names that are not listed here may change between releases."""

import importlib
from typing import TYPE_CHECKING, Any

from sealegs.base.errors import DataError, ModelError, SealegsError, TrackerError, UsageError

if TYPE_CHECKING:
    from sealegs.edge.events import pack_event, read_events
    from sealegs.edge.kernels.event_schema import (
        Alert,
        Ask,
        Estimate,
        Event,
        Hello,
        Marker,
        Status,
        Trial,
    )
    from sealegs.edge.model.features import Features
    from sealegs.edge.model.file import Card, Model, load_model
    from sealegs.edge.pipeline import Pipeline
    from sealegs.edge.settings import Settings
    from sealegs.firmware_io.recordings.options import ReadOptions
    from sealegs.firmware_io.recordings.recording import Recording, open_recording
    from sealegs.firmware_io.samples import Contents, Kind, Samples
    from sealegs.firmware_io.trackers.address import TrackerAddress, parse_tracker
    from sealegs.firmware_io.trackers.decoder import Decoder

__version__ = "0.2.0"

__all__ = [
    "Alert",
    "Ask",
    "Card",
    "Contents",
    "DataError",
    "Decoder",
    "Estimate",
    "Event",
    "Features",
    "Hello",
    "Kind",
    "Marker",
    "Model",
    "ModelError",
    "Pipeline",
    "ReadOptions",
    "Recording",
    "Samples",
    "SealegsError",
    "Settings",
    "Status",
    "TrackerAddress",
    "TrackerError",
    "Trial",
    "UsageError",
    "__version__",
    "load_model",
    "open_recording",
    "pack_event",
    "parse_tracker",
    "read_events",
]

# Searched on first use, lightest first: `sealegs --help` and reading events must not load NumPy.
_MODULES = (
    "edge.kernels.event_schema",
    "edge.events",
    "edge.settings",
    "edge.model.file",
    "firmware_io.recordings.options",
    "firmware_io.samples",
    "firmware_io.trackers.address",
    "firmware_io.trackers.decoder",
    "firmware_io.recordings.recording",
    "edge.pipeline",
)


def __getattr__(name: str) -> Any:
    for module in _MODULES if name in __all__ else ():
        names = vars(importlib.import_module(f"sealegs.{module}"))
        if name in names:
            return globals().setdefault(name, names[name])
    raise AttributeError(f"module 'sealegs' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
