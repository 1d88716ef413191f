"""BIDS-motion: a table without a header, whose sidecars name its channels and give its rate."""

import csv
import json
from functools import partial
from pathlib import Path
from typing import Any

from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.lines import read_chunks
from sealegs.firmware_io.recordings.formats.source import TABS, Source, require_small
from sealegs.firmware_io.recordings.options import ReadOptions

# Where x, y and z point: anterior or posterior, left or right, superior or inferior.
_AXES = {"RSP": "openxr", "RSA": "unity", "ARS": "unreal", "ALS": "ros", "ARI": "flock"}
_QUANTITIES = {"POS": "position", "ORNT": "rotation"}


def open_bids(path: Path) -> Source | None:
    """None unless the file has BIDS's ending and a table of channels."""
    if not path.name.endswith(("_motion.tsv", "_motion.tsv.gz")):
        return None
    if not (tables := _sidecars(path, "channels.tsv")):
        return None
    require_small(tables[-1], tables[-1].stat().st_size, "a table of channels")
    channels = list(
        csv.DictReader("".join(read_chunks(tables[-1])).splitlines(), delimiter="\t", restval="")
    )
    about = _merged(path, "motion.json")
    try:
        names = [_name(channel) for channel in channels]
        levels = _merged(path, "channels.json").get("reference_frame", {}).get("Levels", {})
        frames = [
            levels.get(c.get("reference_frame"), about)
            for c in channels
            if c["type"] in _QUANTITIES
        ]
        stated_axes = {frame.get("SpatialAxes") for frame in frames if isinstance(frame, dict)}
    except (KeyError, AttributeError, TypeError) as error:
        raise DataError(
            f"{tables[-1]} or its JSON lacks {error}. Check it with a BIDS validator."
        ) from error
    rates = [about.get(key) for key in ("SamplingFrequencyEffective", "SamplingFrequency")]
    rate_hz = next((rate for rate in rates if isinstance(rate, int | float) and rate > 0.001), None)
    stated = ReadOptions(
        axes=_AXES.get(stated_axes.pop() or "") if len(stated_axes) == 1 else None,
        rate_hz=None if "time (s)" in names else rate_hz,
    )
    first = next(read_chunks(path), "").partition("\n")[0].split("\t")
    has_header = first == [channel["name"] for channel in channels]
    if len(first) != len(names):
        raise DataError(
            f"{path} has {len(first)} columns, and {tables[-1].name} has {len(names)}. Correct one."
        )
    return Source("BIDS-motion", partial(read_chunks, path), names, TABS, int(has_header), stated)


def _name(channel: dict[str, str]) -> str:
    if channel["type"] == "LATENCY":
        return "time (s)"
    if channel["type"] not in _QUANTITIES:
        return f"{channel['name']} ({channel['type']} channel)"
    has_unit = channel["units"] not in ("", "n/a") and not channel["component"].startswith("quat")
    unit = f" ({channel['units']})" if has_unit else ""
    return f"{channel['tracked_point']} {_QUANTITIES[channel['type']]} {channel['component']}{unit}"


def _sidecars(path: Path, ending: str) -> list[Path]:
    """Those that apply to `path`, the nearest last. They may lie in the folders above it."""
    entities, found = set(path.name.split("_")), []
    for folder in path.absolute().parents[:4]:  # motion, session, subject and the data set
        own = (p for p in folder.glob(f"*{ending}") if entities.issuperset(p.name.split("_")[:-1]))
        found += sorted(own, key=lambda p: -len(p.name))
    return found[::-1]


def _merged(path: Path, ending: str) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for sidecar in _sidecars(path, ending):
        require_small(sidecar, sidecar.stat().st_size, "JSON")
        try:
            merged |= json.loads(sidecar.read_bytes())
        except (ValueError, TypeError, RecursionError) as error:
            raise DataError(f"{sidecar} is not a valid sidecar ({error}). Correct it.") from error
    return merged
