"""Reads a log from any logger as a stream of samples. docs/tables.md gives the rules."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from sealegs.base.arrays import Flags, Floats
from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.cells import plain_name
from sealegs.firmware_io.delimited.dialect import SEPARATORS, Dialect
from sealegs.firmware_io.delimited.lines import sniff_file
from sealegs.firmware_io.recordings.formats.source import Source
from sealegs.firmware_io.recordings.logs.app_columns import Part, app_parts
from sealegs.firmware_io.recordings.logs.clocks.repair import (
    DEVICE,
    RESTART,
    TIME,
    is_coarse,
    looks_packed,
    spread,
    steadied,
)
from sealegs.firmware_io.recordings.logs.clocks.time_column import typical_step
from sealegs.firmware_io.recordings.logs.findings import Findings
from sealegs.firmware_io.recordings.logs.layout import Layout
from sealegs.firmware_io.recordings.logs.poses.body_checks import Motion, check_roles, check_rows
from sealegs.firmware_io.recordings.logs.poses.conventions import Conventions
from sealegs.firmware_io.recordings.logs.poses.motion_clues import relative_to, strided
from sealegs.firmware_io.recordings.logs.poses.space import Travel, includes_rig
from sealegs.firmware_io.recordings.logs.sparse_motion import is_sparse, with_motion_held
from sealegs.firmware_io.recordings.logs.text.header import Header, known_header, read_header
from sealegs.firmware_io.recordings.logs.timed_rows import RowSource, row_chunks
from sealegs.firmware_io.recordings.logs.tracks import Track
from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.firmware_io.recordings.plain_table import LARGEST
from sealegs.firmware_io.samples import SAMPLE, Contents, Kind, Samples, make_samples, pose_kind

log = logging.getLogger(__name__)

_SLACK_S = 0.25
_PLAIN_SLACK_S = 2.0  # a converted session keeps the order in which tracker and app were heard
_NORM_ERROR = 0.2  # old versions of Unity print one decimal
_ENOUGH_ROWS = 300
_ROOM_TRACKERS = ("flock", "opentrack", "tum", "aria")  # whatever these log was really walked


class Table:
    """The start of the file settles how to read it; `blocks` then streams all of it."""

    def __init__(self, path: Path, source: Source, options: ReadOptions) -> None:
        self._path, self.findings = path, Findings(options, source.stated)
        self._in_world = np.zeros(7, bool)  # the parts of a pose that include the rig's
        self._travels: bool | None = None  # None where the head is not watched for travel
        with naming(path, source.kind):
            header = _header_of(path, source, options.columns)
            self._chunks = partial(row_chunks, source, len(header.lines))
            self._layout = layout = Layout(header, self.findings, self._chunks)
            self._rows = RowSource(source, layout)
            first = self._settle_clock()
            if layout.tracks:
                self._settle_poses(first)
            self._settle_motion(first)
            self.findings.raise_if_open()
        used = layout.used_columns
        self.used = [header.names[column] for column in used]
        self.ignored = [name for i, name in enumerate(header.names) if name and i not in used]
        self.form, self.holds = _form_of(source, header), layout.describe()
        self.description = "; ".join(
            [f"{self.form} of {self.holds}", *map(str, self.findings.facts)]
        )
        sensors = [track for track in layout.tracks if track.role != "rig"]
        self.contents = Contents(
            sensors=tuple(track.role for track in sensors),
            has_position=not sensors or sensors[0].position is not None,
            has_app_data=bool(layout.signals or self._travels) or len(sensors) < len(layout.tracks),
        )

    def blocks(self) -> Iterator[Samples]:
        """Samples in the order of the rows."""
        with naming(self._path):
            yield from (
                filter(len, with_motion_held(self._logged())) if self._is_held else self._logged()
            )

    def require_handedness(self) -> None:
        """For whatever uses the signs of a head's turns, which `assumed` axes may have mirrored."""
        if self.contents.sensors and not self.findings.answers.axes:
            self.findings.ask("axes", "nothing shows which way its rotations turn", "unity")
            with naming(self._path):
                self.findings.raise_if_open()

    @property
    def participants(self) -> dict[int, str]:
        """By wearer, as far as the rows have been read."""
        return self._rows.people.by_wearer

    def only_value(self, pattern: str) -> str | None:
        """What the column with such a `plain_name` holds, if that is the same in every row."""
        header = self._layout.header
        names, shape = map(plain_name, header.names), header.shape
        column = next((i for i, name in enumerate(names) if re.fullmatch(pattern, name)), None)
        if column is None:
            return None
        lines = (line for chunk in self._chunks() for line in chunk.splitlines())
        rows = map(shape.dialect.split, lines)
        rows = map(shape.open_out, rows) if any(shape.tuples) else rows
        found = {row[column].strip() for row in rows if len(row) > column}
        found -= {"", header.names[column]}
        return found.pop() if len(found) == 1 else None

    def _logged(self) -> Iterator[Samples]:
        self._rows.people.restart()
        last_t, last_rig = self._start_s, np.array([0.0, 0, 0, 0, 0, 0, 1])
        travel = None if self._travels is None else Travel(self._travels)
        for rows in self._timed(self._rows.blocks()):
            is_timed = np.isfinite(rows[:, TIME])
            is_damaged = ~is_timed
            parts = [self._pose_part(track, rows, is_damaged) for track in self._layout.tracks]
            in_world = self._in_world
            if travel and (made := self._travel_part(travel, rows[:, TIME], parts[0])):
                parts, in_world = [*parts, made], np.arange(7) < 3
            if in_world.any():
                rig = _carried(parts[-1][2], parts[-1][1], last_rig)
                last_rig = rig[-1]
                for _, _, poses in parts[:-1]:
                    poses[:, in_world] = relative_to(rig, poses)[:, in_world]
            parts += app_parts(
                self._layout, self.findings, rows[:, TIME], self._rows.columns(rows), is_damaged
            )
            self.findings.raise_if_open()
            if len(self._layout.devices.names) == 1:  # a row with nothing but a time
                is_used = np.any([is_damaged, *(present for _, present, _ in parts)], axis=0)
                parts.append((Kind.TICK, ~is_used, rows[:, :0]))
            parts.append((Kind.CORRUPT, is_damaged, np.ones((len(rows), 1))))
            t = _carried(rows[:, TIME], is_timed, last_t)
            samples = _interleave(t - self._origin_s, parts)
            yield self._with_hand_overs(rows, parts, samples, last_t - self._origin_s)
            last_t = t[-1]

    def _travel_part(self, travel: Travel, t: Floats, head: Part) -> Part | None:
        _, has_head, poses = head
        had_begun, own = travel.has_begun, slice(None) if has_head.all() else has_head
        if not travel.watch(t[own], poses[own, :3]):
            return None
        if not had_begun:
            log.info(
                f"{self._path}: from {t[own][0] - self._origin_s:.0f} s on, "
                "the head's travel is taken as virtual motion."
            )
        rig = np.zeros_like(poses)
        rig[own] = travel.rig_under(t[own], poses[own, :3])
        return Kind.RIG, has_head, rig

    def _with_hand_overs(
        self, rows: Floats, parts: list[Part], samples: Samples, last_t: float
    ) -> Samples:
        """End each person's samples where someone else is named, or the clock restarts."""
        column, nobody = self._layout.participant_column, np.zeros(len(rows), bool)
        if (
            column is None
            and Kind.NEW_WEARER not in self._layout.events
            and not rows[:, RESTART].any()
        ):
            return samples
        ends = next((present for kind, present, _ in parts if kind == Kind.NEW_WEARER), nobody)
        numbers = np.full(len(rows), np.nan) if column is None else self._rows.columns(rows)(column)
        numbers = np.where(np.isfinite(rows[:, TIME]), numbers, np.nan)  # as in a row of totals
        if not (starts := self._rows.people.starts(numbers, ends, rows[:, RESTART] > 0)).any():
            return samples
        counts = np.sum([present for _, present, _ in parts], axis=0)
        places = (np.cumsum(counts) - counts)[starts]
        return np.insert(
            samples, places, make_samples(np.append(last_t, samples["t"])[places], Kind.NEW_WEARER)
        )

    def _settle_clock(self) -> Floats:
        """Returns the first rows, with their times mended."""
        layout, rows = self._layout, self._rows.first_rows
        t = rows[np.isfinite(rows[:, TIME]), TIME]
        if not len(t):
            raise DataError("none of its first rows can be read. Check them against the header.")
        if not layout.timing.is_believed and looks_packed(t):
            cause = "its times skip from 59 to the next hundred, so they may be packed as hhmmss"
            likeliest = "hhmmss" if layout.timing.scales[0] == 1 else "hhmmssfff"
            self.findings.ask("time_unit", cause, likeliest)
        self._step_s = typical_step(t)
        own = self._rows_of(layout.tracks[0], rows)[:, TIME] if layout.tracks else t[:0]
        self._slack_s = _PLAIN_SLACK_S if layout.is_plain and len(own) < len(t) else _SLACK_S
        self._is_coarse = is_coarse(own, typical_step(own))
        if self._is_coarse:
            self.findings.note("time", "times spread evenly", "they repeat or come in bursts")
        first = np.concatenate(list(self._timed(iter([rows.copy()]))))
        self._start_s = next(iter(first[np.isfinite(first[:, TIME]), TIME]), t[0])
        # A calendar clock starts from zero, which leaves the digits for the fractions.
        self._origin_s = self._start_s if layout.timing.converters or self._start_s > 1e8 else 0.0
        return first

    def _settle_motion(self, rows: Floats) -> None:
        layout, columns = self._layout, self._rows.columns(rows)
        is_only_rig = [track.role for track in layout.tracks] == ["rig"] and not layout.signals
        if is_only_rig and is_sparse(self._rows_of(layout.tracks[0], rows)[:, TIME]):
            raise DataError(
                "its rig is logged too seldom to show its motion. Log it at least once a second."
            )
        parts = app_parts(layout, self.findings, rows[:, TIME], columns, np.zeros(len(rows), bool))
        motions = [rows[is_given, TIME] for kind, is_given, _ in parts if kind == Kind.MOTION]
        self._is_held = any(map(is_sparse, motions))
        if self._is_held:
            self.findings.note("motion", "motion held from each row to the next")
        if layout.other_poses:
            self.findings.note(
                "not used", "other poses not used: " + ", ".join(layout.other_poses[:6])
            )
        if layout.near_misses:
            self.findings.note(
                "not used", "not used (unknown name or unit): " + ", ".join(layout.near_misses[:6])
            )

    def _settle_poses(self, first: Floats) -> None:
        layout, findings, track = self._layout, self.findings, self._layout.tracks[0]
        own = self._rows_of(track, first)
        if len(own) < _ENOUGH_ROWS:  # it may only appear later
            later = filter(
                len, (self._rows_of(track, rows) for rows in self._timed(self._rows.blocks()))
            )
            own = np.concatenate([own[:0], *islice(later, 16)])
        picked = own[strided(own[:, TIME])]
        self._reading = Conventions(
            layout, findings, picked[:, TIME], self._rows.columns(picked)
        ).settle()
        motions = [
            self._motion(track, own),
            *(self._motion(other, first) for other in layout.tracks[1:] if not other.is_named),
        ]
        if not (layout.is_plain or findings.is_open("axes", "units", "angle_unit", "use")):
            check_rows(track, motions[0], has_time=not findings.is_open("time_unit", "rate_hz"))
        check_roles(layout, findings, motions, self._reading.axes == "flock")
        given = findings.options.head_space or ("tracking" if layout.is_plain else None)
        if len(layout.tracks) > 1 and layout.tracks[-1].role == "rig":
            pairs = zip(
                (track.position, track.rotation),
                (layout.tracks[-1].position, layout.tracks[-1].rotation),
                strict=True,
            )
            spaces = [
                given or (group.space if group and rig else "tracking") for group, rig in pairs
            ]
            self._in_world = np.repeat(includes_rig(self._with_rig(), spaces), (3, 4))
            if self._in_world.any():
                findings.note(
                    "space",
                    "the rig's motion taken out of the poses",
                    "given" if given else "the head moves with it",
                )
        elif track.role == "head" and track.position:
            is_walked = self._reading.axes in _ROOM_TRACKERS or layout.maker in _ROOM_TRACKERS
            if given == "world" or not (given or is_walked):
                self._travels = Travel(given == "world").watch(motions[0][0], motions[0][1][:, :3])
            if self._travels:
                findings.note(
                    "space",
                    "the head's travel taken as virtual motion",
                    "given" if given else "it goes beyond any room",
                )

    def _with_rig(self) -> Iterator[tuple[Floats, Floats]]:
        for rows in self._timed(self._rows.blocks()):
            is_damaged = ~np.isfinite(rows[:, TIME])
            _, has_pose, poses = self._pose_part(self._layout.tracks[0], rows, is_damaged)
            _, has_rig, rig = self._pose_part(self._layout.tracks[-1], rows, is_damaged)
            picked = np.flatnonzero(has_pose)[strided(rows[has_pose, TIME])]
            yield _carried(rig, has_rig, np.full(7, np.nan))[picked], poses[picked]

    def _motion(self, track: Track, rows: Floats) -> Motion:
        _, is_sound, poses = self._pose_part(track, rows, np.zeros(len(rows), bool))
        return rows[is_sound, TIME], poses[is_sound]

    def _timed(self, blocks: Iterator[Floats]) -> Iterator[Floats]:
        blocks = steadied(blocks, self._step_s, self._slack_s, self._layout.timing.wraps)
        return filter(len, spread(blocks, self._step_s) if self._is_coarse else blocks)

    def _rows_of(self, track: Track, rows: Floats) -> Floats:
        """The rows in which a track has a time and every one of its values."""
        values = np.abs([rows[:, TIME], *map(self._rows.columns(rows), track.columns)])
        # Loggers write zeros until a device is first tracked.
        is_whole = (values < LARGEST).all(axis=0) & (values[1:].any(axis=0) | (track.role == "rig"))
        return np.asarray(rows[is_whole & _is_turn_of(track, rows)])

    def _pose_part(self, track: Track, rows: Floats, is_damaged: Flags) -> Part:
        """Also marks the rows in which the pose is there, but not sound."""
        columns = self._rows.columns(rows)
        with np.errstate(all="ignore"):
            poses = self._reading.poses(track, columns, len(rows))
            norm = np.sqrt(np.square(poses[:, 3:]).sum(axis=1))
            poses[:, 3:] /= norm[:, None]
            is_sound = (abs(norm - 1) < _NORM_ERROR) & (abs(poses[:, :3]).sum(axis=1) < LARGEST)
        is_turn = _is_turn_of(track, rows)
        if not is_sound.all():
            is_off = (norm == 0) & ("hand" in track.role)  # how a controller at rest is logged
            is_blank = np.isnan(list(map(columns, track.columns))).all(axis=0)
            is_damaged |= is_turn & ~(is_sound | is_off | is_blank)
            poses[~is_sound] = np.nan
        return pose_kind(track.role), is_turn & is_sound & np.isfinite(rows[:, TIME]), poses


@contextmanager
def naming(path: Path, kind: str = "table") -> Iterator[None]:
    """Puts the file, and any format but plain text, in front of a refusal's cause."""
    try:
        yield
    except DataError as error:
        if not str(error).startswith(str(path)):
            error.args = (f"{path}{'' if kind == 'table' else f' ({kind})'}: {error}",)
        raise


def _header_of(path: Path, source: Source, given: str | None) -> Header:
    lines = "".join(islice(source.chunks(), 2)).split("\n")
    dialect = source.dialect or sniff_file(path, lines)
    if source.names is None:
        return read_header(lines, dialect, given)
    names = Dialect(",").split(given) if given else source.names
    return known_header(lines, dialect, names, source.title_lines)


def _form_of(source: Source, header: Header) -> str:
    dialect = header.shape.dialect
    traits = {
        SEPARATORS[dialect.separator]: True,
        "decimal commas": dialect.decimal_comma,
        "no header": header.is_guessed,
    }
    return source.kind if source.dialect else f"table ({', '.join(t for t in traits if traits[t])})"


def _is_turn_of(track: Track, rows: Floats) -> Flags:
    return np.asarray(rows[:, DEVICE] == (track.device or 0))


def _carried(values: Floats, is_known: Flags, before: Floats | float) -> Floats:
    """Each unknown row takes the last known one."""
    if is_known.all():
        return values
    latest = np.maximum.accumulate(np.where(is_known, np.arange(1, len(values) + 1), 0))
    return np.asarray(np.concatenate([[before], values])[latest])


def _interleave(t: Floats, parts: list[Part]) -> Samples:
    """Row by row, and within a row in the order of `parts`."""
    parts = [part for part in parts if part[1].any()]
    grid = np.zeros((len(t), len(parts)), SAMPLE)
    for (kind, _, values), column in zip(parts, grid.T, strict=True):
        column["t"], column["kind"] = t, kind
        column["values"][:, : values.shape[1]] = values
    is_present = np.array([present for _, present, _ in parts], bool).T.ravel()
    return grid.ravel() if is_present.all() else grid.ravel().compress(is_present)
