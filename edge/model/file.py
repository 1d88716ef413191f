"""A model file: a stock TFLite flatbuffer with a zip of its settings and card appended."""

import io
import json
import logging
import struct
import zipfile
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from sealegs.base.errors import ModelError
from sealegs.base.files import as_path
from sealegs.base.writing import writing
from sealegs.edge.model.features import Features

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
SHIPPED = Path(__file__).with_name("shipped")
SHIPPED_FORECAST = SHIPPED / "forecast.json"
SHIPPED_NAMES = ("default", "demo")
MAX_FILE_BYTES = 64 << 20
_MAX_METADATA_BYTES = 1 << 20
_METADATA_NAME = "sealegs.json"


@dataclass(frozen=True)
class Card:
    """Where a network came from and how well it did on people it had not seen."""

    name: str
    architecture: str  # "stream", "paper" or "imported"
    data: str = ""
    credit: str = ""
    demo_only: bool = False  # trained on simulated people
    auc: float | None = None  # None: never scored
    auc_interval: tuple[float, float] | None = None  # 95%, over participants
    details: dict[str, Any] = field(default_factory=dict)  # split, scores, float against int8

    def __post_init__(self) -> None:
        texts, scores = (self.name, self.architecture, self.data, self.credit), [self.auc or 0.0]
        if self.auc_interval is not None:
            low, high = self.auc_interval
            scores += [low, high]
        is_sound = all(isinstance(text, str) for text in texts) and isinstance(self.details, dict)
        if not (is_sound and all(0 <= score <= 1 for score in scores)):
            raise ValueError("not a model card")

    @property
    def skill(self) -> str:
        """One of "shown" (the whole interval beats chance), "none" and "unscored"."""
        if self.auc_interval is None:
            return "unscored"
        return "shown" if self.auc_interval[0] > 0.5 else "none"


@dataclass(frozen=True)
class Model:
    """`p_sick` is sigmoid(slope * logit(network output) + intercept)."""

    flatbuffer: bytes = field(repr=False)
    features: Features
    card: Card
    forecast: dict[str, Any]
    slope: float = 1.0
    intercept: float = 0.0

    def __post_init__(self) -> None:
        if not abs(self.slope) + abs(self.intercept) < 1e6:  # false for NaN too
            raise ValueError("not a calibration")

    @property
    def has_skill(self) -> bool:
        """Whether `p_sick` means anything. A model that was never scored is taken on trust."""
        return self.card.skill != "none" and self.slope != 0

    @property
    def crc32(self) -> int:
        return zlib.crc32(self.flatbuffer)

    @property
    def marks(self) -> dict[str, int]:
        """For a recording to know it by: the network, and its settings and card."""
        return {"model_crc32": self.crc32, "metadata_crc32": zlib.crc32(self._metadata().encode())}

    def save(self, path: str | Path) -> None:
        content = io.BytesIO(self.flatbuffer)
        with zipfile.ZipFile(content, "a") as archive:
            # A bare ZipInfo has a fixed date, so equal models are equal files.
            name = zipfile.ZipInfo(_METADATA_NAME)
            archive.writestr(name, self._metadata(allow_nan=False), zipfile.ZIP_DEFLATED)
        with writing(as_path(path), public=True) as file:
            file.write(content.getvalue())

    def _metadata(self, allow_nan: bool = True) -> str:
        metadata = asdict(self) | {"format": FORMAT_VERSION, "crc32": self.crc32}
        del metadata["flatbuffer"]
        return json.dumps(metadata, indent=1, allow_nan=allow_nan)


def shipped_forecast() -> dict[str, Any]:
    """The forecast fitted on the public ride, with its card."""
    forecast: dict[str, Any] = json.loads(SHIPPED_FORECAST.read_bytes())
    return forecast


def model_place(source: str) -> str:
    """A name for `load_model` that holds in any folder."""
    return source if source in SHIPPED_NAMES else str(Path(source).resolve())


def load_model(source: str | Path = "default") -> Model:
    """Read a model file, or a shipped one by name: "default" or "demo"."""
    is_shipped = isinstance(source, str) and source in SHIPPED_NAMES
    path = SHIPPED / f"{source}.tflite" if is_shipped else as_path(source)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ModelError(f"Cannot read model {path}: {error.strerror}. Check the path.") from error
    if len(content) > MAX_FILE_BYTES:
        raise ModelError(f"{path} is over the {MAX_FILE_BYTES >> 20} MB limit for a model.")
    try:
        return _parse(content, path)
    except (
        zipfile.BadZipFile,
        zlib.error,
        struct.error,
        EOFError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
        AttributeError,
    ) as error:
        raise ModelError(
            f"{path} is damaged, or lacks Sealegs's input settings. Copy it again, or make one "
            "with `sealegs train`, or with `sealegs export` and its --input options."
        ) from error


def _parse(content: bytes, path: Path) -> Model:
    with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open(_METADATA_NAME) as member:
        metadata = json.loads(member.read(_MAX_METADATA_BYTES))
        flatbuffer = content[: archive.getinfo(_METADATA_NAME).header_offset]
    if metadata["format"] > FORMAT_VERSION:
        raise ModelError(f"{path} was made by a newer Sealegs. Upgrade Sealegs to use it.")
    # Damaged weights would load and give wrong answers without this check.
    if zlib.crc32(flatbuffer) != metadata["crc32"]:
        raise ValueError("checksum mismatch")
    return Model(
        flatbuffer,
        Features(**_with_tuples(metadata["features"])),
        Card(**_with_tuples(metadata["card"])),
        metadata["forecast"] if metadata["format"] > 1 else _upgraded(metadata["forecast"], path),
        float(metadata["slope"]),
        float(metadata["intercept"]),
    )


def _upgraded(old: dict[str, Any], path: Path) -> dict[str, Any]:
    """Format 1 held another kind of forecast, whose weights cannot be converted but are kept."""
    if "started_from" in old.get("card", {}):
        log.warning(
            f"{path} holds a refitted forecast of an earlier kind, so the shipped one is used. "
            "Run `sealegs train` again to refit it."
        )
    return shipped_forecast() | {"format_1": old}


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
