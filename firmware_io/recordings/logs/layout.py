"""Everything that a table's names say: the tracks, the signals and the clock."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from sealegs.base.conventions import ROLES
from sealegs.firmware_io.recordings.logs import vocabulary as known
from sealegs.firmware_io.recordings.logs.clocks.time_column import Timing, find_timing
from sealegs.firmware_io.recordings.logs.columns import (
    Group,
    Track,
    best_track,
    cast,
    find_groups,
    find_signals,
    find_tracks,
    near_misses,
    owner_of,
    role_of,
)
from sealegs.firmware_io.recordings.logs.header import Header
from sealegs.firmware_io.recordings.logs.headerless import RECEIVERS, NotARecording, cycle_length
from sealegs.firmware_io.recordings.logs.people import find_participant_column
from sealegs.firmware_io.recordings.logs.row_parser import BLANKS, Converter
from sealegs.firmware_io.recordings.logs.vocabulary import words_of
from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.firmware_io.recordings.plain_table import COLUMNS, EVENTS
from sealegs.firmware_io.samples import Kind

_PAPER_HZ = 60.0
_MAX_DEVICES = 64


@dataclass(frozen=True)
class Devices:
    """The sensors that take turns in a table's rows, and the column that says whose turn it is."""

    column: int | None = None
    names: tuple[tuple[str, ...], ...] = ((),)

    def converter(self) -> Converter:
        numbers = {name: float(number) for number, name in enumerate(self.names)}
        return lru_cache(1024)(lambda cell: numbers.get(_device_name(cell), -1.0))


class Layout:
    def __init__(self, header: Header, options: ReadOptions) -> None:
        self.header = header
        names = [name if self._holds_numbers(i) else "" for i, name in enumerate(header.names)]
        self.signals = find_signals(names)
        self.near_misses = near_misses(names)
        self.motion = [self.signals[n][0] for n in COLUMNS[Kind.MOTION] if n in self.signals]
        self.events: dict[Kind, int] = {
            kind: names.index(name) for kind, name in EVENTS.items() if name in names
        }
        groups = find_groups(names)
        self.devices, self.tracks = self._find_tracks(groups, options)
        if not (self.tracks or self.signals):
            raise NotARecording(
                "it has no pose of a head, body, hand or rig, and no speed or report. "
                "If it is a recording, name its columns, such as --columns t,x,y,z,qx,qy,qz,qw."
            )
        sensor_count = len(self.devices.names) * sum(g.form == "euler" for g in groups)
        is_paper = sensor_count == RECEIVERS and self.maker == "flock"
        self.timing: Timing = find_timing(
            header,
            options,
            set(self.pose_columns),
            len(self.devices.names),
            _PAPER_HZ * is_paper,
            bool(self.motion),
        )
        self.participant_column = find_participant_column(header)

    @cached_property
    def pose_columns(self) -> list[int]:
        groups = [group for track in self.tracks for group in track.groups]
        return sorted({column for group in groups for column in group.parts.values()})

    @cached_property
    def is_plain(self) -> bool:
        plain = {name for names in COLUMNS.values() for name in names}
        names = [name.lower() for name in self.header.names]
        return "t" in names and all(names[column] in plain for column in self.pose_columns)

    @cached_property
    def maker(self) -> str | None:
        """The axes that the column names point to."""
        return "openxr" if self.is_plain else maker_in(self.header.names)

    def _holds_numbers(self, column: int) -> bool:
        cells = [cell for cell in self.header.cells(column)[:50] if cell.lower() not in BLANKS]
        return 2 * sum(map(math.isnan, map(self.header.shape.dialect.number, cells))) <= len(cells)

    def _find_tracks(
        self, groups: list[Group], options: ReadOptions
    ) -> tuple[Devices, list[Track]]:
        nameless = [group for group in groups if not group.owner and group.is_whole]
        has_others = any(role_of(group.owner) or "".join(group.owner).isdigit() for group in groups)
        if not nameless or has_others:
            return Devices(), find_tracks(groups, options.roles)
        devices = self._named_devices() or self._cycling_devices(best_track("head", nameless))
        owners = [owner_of(name) for name in devices.names]
        roles = cast([owner for owner in dict.fromkeys(owners) if owner is not None], options.roles)
        device_of_role: dict[str, int] = {}
        for owner in sorted(roles, key=len):
            device_of_role.setdefault(roles[owner], owners.index(owner))
        is_shared = devices != Devices()
        return devices, [
            best_track(role, nameless, device_of_role[role] if is_shared else None)
            for role in (*ROLES, "rig")
            if role in device_of_role
        ]

    def _named_devices(self) -> Devices | None:
        """A column whose few values come round again and again, or always name one wearer."""
        found = []
        for column, name in enumerate(self.header.names):
            if known.DEVICES.isdisjoint(words_of(name)):
                continue
            cells = self.header.cells(column)
            counts = Counter(map(_device_name, cells))
            named = sum(bool(role_of(owner_of(device) or ())) for device in counts)
            changes = np.mean(np.array(cells[1:]) != np.array(cells[:-1])) if cells[1:] else 0
            takes_turns = changes > 0.3 and len(counts) <= min(_MAX_DEVICES, len(cells) / 2)
            if takes_turns or (named and len(counts) == 1):
                common = [name for name, count in counts.items() if 50 * count > len(cells) / 10]
                if all("".join(device).isdigit() for device in common):
                    common.sort(key=lambda device: int("".join(device)))
                found.append((len(common) > 1, named, Devices(column, tuple(common))))
        return max(found, key=lambda entry: entry[:2])[2] if found else None

    def _cycling_devices(self, track: Track) -> Devices:
        """Magnetic trackers write a row for each receiver, often with nothing to say which."""
        if maker_in(self.header.names) != "flock":
            return Devices()
        columns = [column for group in track.groups for column in group.parts.values()]
        number = self.header.shape.dialect.number
        count = cycle_length(
            np.array([[number(r[i]) for i in columns] for r in self.header.sample])
        )
        return Devices(None, tuple((str(i + 1),) for i in range(count))) if count > 1 else Devices()


def maker_in(texts: list[str]) -> str | None:
    words = " ".join(word for text in texts for word in words_of(text))
    return next((axes for axes, pattern in known.MAKERS.items() if re.search(pattern, words)), None)


@lru_cache(1024)
def _device_name(cell: str) -> tuple[str, ...]:
    """Its words. As a number, 01 and 1.0 are both 1."""
    whole = re.fullmatch(r"\s*0*(\d{1,9})(?:[.,]0*)?\s*", cell)
    return (whole[1],) if whole else tuple(words_of(cell))
