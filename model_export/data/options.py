"""How a data set is to be read. Free of NumPy, so that `--help` is instant."""

from dataclasses import dataclass, field
from pathlib import Path

from sealegs.base.constants import MAX_SENSORS
from sealegs.base.conventions import ROLES
from sealegs.base.errors import UsageError
from sealegs.firmware_io.recordings.options import ReadOptions


@dataclass(frozen=True)
class DataOptions:
    labels: tuple[Path, ...] = ()  # empty: every label table in the folder
    threshold: float | None = None  # None: each scale's own
    skip_unlabelled: bool = False
    sensors: tuple[str, ...] = ()  # empty: those of head, torso and pelvis that everyone wore
    orientation_only: bool = False
    paper_selection: bool = False
    max_windows: int = 120  # of each person
    read: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        if not len(self.sensors) == len(set(self.sensors) & set(ROLES)) <= MAX_SENSORS:
            raise UsageError(f"--sensors takes up to {MAX_SENSORS} of {', '.join(ROLES)}.")
