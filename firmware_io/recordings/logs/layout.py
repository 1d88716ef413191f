"""Which of a table's columns hold the poses, the signals, the clock and the people."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from sealegs.base.errors import DataError, NotARecording
from sealegs.firmware_io.recordings.logs import vocabulary as known
from sealegs.firmware_io.recordings.logs.clocks.time_column import Timing, find_timing
from sealegs.firmware_io.recordings.logs.columns import (
    Group,
    Owner,
    find_groups,
    find_signals,
    near_misses,
    owner_of,
    role_of,
)
from sealegs.firmware_io.recordings.logs.devices import (
    Devices,
    device_name,
    find_device_column,
    list_devices,
)
from sealegs.firmware_io.recordings.logs.findings import Findings
from sealegs.firmware_io.recordings.logs.people import find_participant_column
from sealegs.firmware_io.recordings.logs.text.header import Header
from sealegs.firmware_io.recordings.logs.text.headerless import RECEIVERS, cycle_length
from sealegs.firmware_io.recordings.logs.text.row_parser import BLANKS
from sealegs.firmware_io.recordings.logs.tracks import (
    Track,
    ask_for_other_half,
    best_track,
    cast,
    opened_blocks,
    pointed_columns,
    pointed_track,
    usable,
)
from sealegs.firmware_io.recordings.logs.vocabulary import words_of
from sealegs.firmware_io.recordings.options import POSE_ROLES, SIGNALS
from sealegs.firmware_io.recordings.plain_table import COLUMNS, EVENTS
from sealegs.firmware_io.samples import Kind, pose_kind

_PAPER_HZ = 60.0
_PLAIN_POSES = {name for role in POSE_ROLES for name in COLUMNS[pose_kind(role)]}


class Layout:
    """`chunks` gives the text of the rows."""

    def __init__(
        self, header: Header, findings: Findings, chunks: Callable[[], Iterator[str]]
    ) -> None:
        self.header, self._findings, self._uses = header, findings, findings.options.uses
        names = [name if self._holds_numbers(i) else "" for i, name in enumerate(header.names)]
        lowered = [name.lower() for name in names]
        self._refuse_unreadable_parts(names)
        self.signals = find_signals(names)
        for signal in self._uses.keys() & SIGNALS:
            self.signals.pop(signal, None)
            if (column := self._pointed(signal)) is not None:
                self.signals[signal] = column, 1.0
        self.near_misses = [] if self._uses.keys() & SIGNALS else near_misses(names)
        self.motion = [self.signals[n][0] for n in COLUMNS[Kind.MOTION] if n in self.signals]
        self.events = {kind: lowered.index(n) for kind, n in EVENTS.items() if n in lowered}
        others = ["" if name in _PLAIN_POSES else names[i] for i, name in enumerate(lowered)]
        self.is_plain = (
            "t" in lowered
            and not any(
                g.is_whole and (role_of(g.owner) or _PLAIN_POSES.isdisjoint(lowered))
                for g in find_groups(others)
            )
            and not self._uses.keys() & POSE_ROLES
        )
        words = " ".join(word for name in header.names for word in words_of(name))
        self.maker = next((m for m, mark in known.MAKERS.items() if re.search(mark, words)), None)
        self.devices, self._sensor_count = Devices(), 0
        groups = list(opened_blocks(find_groups(names), header))
        if self.is_plain and "device" not in self._uses:
            tracks = [_plain_track(role, lowered) for role in POSE_ROLES]
        else:
            tracks = self._find_tracks(groups, chunks)
        self.tracks = [track for track in tracks if track.groups]
        if not (self.tracks or self.signals):
            raise NotARecording(
                "no column is named as the pose of a head, body or rig, or as a speed or report. "
                "If it is a recording, point at its columns, such as --use head=x,y,z,qx,qy,qz,qw."
            )
        self.pose_columns = sorted({column for track in self.tracks for column in track.columns})
        worn = {group.owner for track in self.tracks for group in track.groups}
        unworn = [
            g
            for g in groups
            if g.is_whole and g.owner not in worn and self.maker != "opentrack"
            if set(self.pose_columns).isdisjoint(g.parts.values())
        ]
        self.other_poses = list({group.owner: group.name for group in unworn}.values())
        if self.tracks and self.tracks[0].role == "head" and not self.is_plain:
            spare = [group for group in unworn if not role_of(group.owner)]
            ask_for_other_half(self.tracks[0], spare, header, findings)
        is_paper = self.maker == "flock" and self._sensor_count == RECEIVERS
        self.timing: Timing = find_timing(
            header,
            findings,
            self._pointed("time")
            if "time" in self._uses
            else lowered.index("t")
            if self.is_plain
            else None,
            set(self.pose_columns),
            len(self.devices.names),
            _PAPER_HZ if is_paper else 0.0,
            bool(self.motion),
            self.is_plain,
        )
        is_pointed = "participant" in self._uses
        self.participant_column = (
            self._pointed("participant") if is_pointed else find_participant_column(header)
        )

    @property
    def used_columns(self) -> list[int]:
        named = (self.devices.column, self.participant_column)
        signals = [column for column, _ in self.signals.values()]
        used = {*self.pose_columns, *self.timing.columns, *signals, *self.events.values(), *named}
        return sorted(column for column in used if column is not None)

    def describe(self) -> str:
        described = []
        for track in self.tracks:
            names = [group.name.removesuffix(" 0") for group in track.groups]
            if track.device is not None:
                names = [
                    "rows of "
                    + (
                        "one eye"
                        if self.devices.are_eyes
                        else " ".join(self.devices.names[track.device])
                    )
                ]
            missing = [
                f"no {what}" for what in ("position", "rotation") if not getattr(track, what)
            ]
            described.append(f"{track.role} ({', '.join([*dict.fromkeys(names), *missing])})")
        named = [] if self.participant_column is None else ["participant"]
        return ", ".join([*described, *self.signals, *named])

    def _pointed(self, name: str) -> int | None:
        wanted = self._uses[name]
        return None if wanted == "-" else pointed_columns(wanted, self.header.names)[0]

    def _refuse_unreadable_parts(self, numeric_names: list[str]) -> None:
        """Leaving such a column out would quietly drop the rest of its position too."""
        for group in [] if all(numeric_names) else find_groups(self.header.names):
            bad = [column for column in group.parts.values() if not numeric_names[column]]
            is_wanted = role_of(group.owner) in ("head", "rig") or not group.owner
            if is_wanted and group.is_whole and 0 < len(bad) < len(group.parts):
                cell = max(self.header.cells(bad[0])[:50], key=len)
                raise DataError(
                    f"its column {self.header.names[bad[0]]} holds {cell[:30]!r}, which is no "
                    "number. Write it like -1.5."
                )

    def _holds_numbers(self, column: int) -> bool:
        cells = [cell for cell in self.header.cells(column)[:50] if cell.lower() not in BLANKS]
        return 2 * sum(map(math.isnan, map(self.header.shape.dialect.number, cells))) <= len(cells)

    def _find_tracks(self, groups: list[Group], chunks: Callable[[], Iterator[str]]) -> list[Track]:
        header, findings = self.header, self._findings
        nameless = [group for group in groups if not group.owner and group.is_whole]
        has_others = any(role_of(group.owner) or "".join(group.owner).isdigit() for group in groups)
        self._sensor_count = sum(group.form == "euler" for group in groups)
        if nameless and ("device" in self._uses or not has_others):
            column = (
                self._pointed("device") if "device" in self._uses else find_device_column(header)
            )
            if column is not None:
                self.devices = list_devices(header, column, chunks())
            elif self.maker == "flock":  # a row for each receiver, with nothing to say which
                count = cycle_length(header.numbers(i for g in nameless for i in g.parts.values()))
                self.devices = (
                    Devices(None, tuple((str(i + 1),) for i in range(count)))
                    if count > 1
                    else Devices()
                )
            if self.devices != Devices():
                self._sensor_count *= len(self.devices.names)
                return self._device_tracks(
                    best_track("head", nameless, header, findings, in_world=True)
                )
        owners = [group.owner for group in groups if group.is_whole or role_of(group.owner)]
        owners = owners or [group.owner for group in groups if "yaw" in group.parts]
        roles = cast(list(dict.fromkeys(owners)), findings)
        if (
            not findings.options.roles
        ):  # a nameless position beside the head's rotation is the head's too
            roles.setdefault((), "head")
        tracks = []
        for role in POSE_ROLES:
            own = [group for group in groups if roles.get(group.owner) == role]
            own = [g for g in own if self._is_left_to_find(role, g)]
            track = best_track(
                role, own, header, findings, role == "rig" or "rig" not in roles.values()
            )
            is_named = bool(findings.options.roles) or all(
                role_of(g.owner) or not g.owner for g in track.groups
            )
            tracks.append(pointed_track(replace(track, is_named=is_named), header, findings))
        pointed = {
            i for t in tracks if any(u.startswith(t.role) for u in self._uses) for i in t.columns
        }
        return [
            t
            for t in tracks
            if any(u.startswith(t.role) for u in self._uses) or pointed.isdisjoint(t.columns)
        ]

    def _is_left_to_find(self, role: str, group: Group) -> bool:
        form = "position" if group.form == "position" else "rotation"
        return role not in self._uses and f"{role}.{form}" not in self._uses

    def _device_tracks(self, shared: Track) -> list[Track]:
        names = self.devices.names
        eyes: list[Owner | None] = [("head",), None]
        owners = eyes if self.devices.are_eyes else [owner_of(name) for name in names]
        roles = cast(
            [owner for owner in dict.fromkeys(owners) if owner is not None], self._findings
        )
        tracks = {}
        for owner in sorted(roles, key=len, reverse=True):
            is_named = bool(role_of(owner) or self._findings.options.roles)
            tracks[roles[owner]] = replace(
                shared, role=roles[owner], device=owners.index(owner), is_named=is_named
            )
        for role in self._uses.keys() & POSE_ROLES:
            wanted = device_name(self._uses[role])
            if wanted in names:
                tracks = {r: t for r, t in tracks.items() if t.device != names.index(wanted)}
                tracks[role] = replace(shared, role=role, device=names.index(wanted))
            elif role in tracks:
                tracks[role] = pointed_track(tracks[role], self.header, self._findings)
        return [tracks[role] for role in POSE_ROLES if role in tracks]


def _plain_track(role: str, names: list[str]) -> Track:
    groups: list[Group | None] = []
    for quantity, prefix, parts in (("position", "", "xyz"), ("quaternion", "q", "xyzw")):
        own = {p: names.index(n) for p in parts if (n := f"{role}_{prefix}{p}") in names}
        groups.append(Group((role,), quantity, names[min(own.values())], own) if own else None)
    return usable(Track(role, groups[0], groups[1]))
