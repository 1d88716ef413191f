"""Opens a text table from any logger as a stream of samples. docs/tables.md gives the rules."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.constants import MAX_FMS, MAX_MSSQ
from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.dialect import SEPARATORS
from sealegs.firmware_io.delimited.lines import read_chunks, sniff_file
from sealegs.firmware_io.recordings.logs.clocks.repair import is_coarse, spread, steadied
from sealegs.firmware_io.recordings.logs.clocks.time_column import typical_step
from sealegs.firmware_io.recordings.logs.columns import Track
from sealegs.firmware_io.recordings.logs.header import read_header
from sealegs.firmware_io.recordings.logs.layout import Layout, maker_in
from sealegs.firmware_io.recordings.logs.motion_clues import follows_rig, relative_to, strided
from sealegs.firmware_io.recordings.logs.pose_conventions import Investigation
from sealegs.firmware_io.recordings.logs.sparse_motion import is_sparse, with_motion_held
from sealegs.firmware_io.recordings.logs.timed_rows import DEVICE, TIME, RowSource
from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.firmware_io.recordings.plain_table import COLUMNS, FLAGS, LARGEST
from sealegs.firmware_io.samples import SAMPLE, Contents, Kind, Samples, make_samples, pose_kind

_SLACK_S = 0.25
_PLAIN_SLACK_S = 2.0  # a converted session keeps the order in which tracker and app were heard
_ENOUGH_STRIDES = 100
_SCALES = {Kind.REPORT: ("FMS", int(MAX_FMS)), Kind.MSSQ: ("MSSQ-short", int(MAX_MSSQ))}
_NORM_ERROR = 0.2  # old versions of Unity print one decimal

Part = tuple[Kind, np.ndarray, Floats]  # a kind, the rows that have one, and values for every row


class Table:
    """The start of the file settles how to read it; `blocks` then streams all of it."""

    def __init__(self, path: Path, options: ReadOptions | None = None) -> None:
        self._path, options = path, options or ReadOptions()
        lines = "".join(islice(read_chunks(path), 2)).split("\n")
        dialect = sniff_file(path, lines)
        try:
            self._layout = Layout(read_header(lines, dialect, options.columns), options)
            self._source = RowSource(path, self._layout)
            facts = [self._describe_columns(), self._settle_clock()]
            if self._layout.tracks:
                facts += self._settle_poses(path, options)
            facts += self._settle_motion()
        except DataError as error:
            raise type(error)(f"{path}: {error}") from None
        form = [SEPARATORS[dialect.separator]]
        form += _holding(
            {"decimal commas": dialect.decimal_comma, "no header": self._layout.header.is_guessed}
        )
        self.description = "; ".join([f"table ({', '.join(form)}) of {facts[0]}", *facts[1:]])
        sensors = [track for track in self._layout.tracks if track.role != "rig"]
        self.contents = Contents(
            sensors=tuple(track.role for track in sensors),
            has_position=not sensors or sensors[0].position is not None,
            has_app_data=bool(self._layout.signals) or len(sensors) < len(self._layout.tracks),
        )

    def blocks(self) -> Iterator[Samples]:
        """Samples in the order of the rows."""
        return filter(len, with_motion_held(self._logged())) if self._is_held else self._logged()

    @property
    def participants(self) -> dict[int, str]:
        """By wearer, as far as the rows have been read."""
        return self._source.people.by_wearer

    def _logged(self) -> Iterator[Samples]:
        self._source.people.restart()
        last_t, last_rig = self._start_s, np.array([0.0, 0, 0, 0, 0, 0, 1])
        for rows in self._timed(self._source.blocks()):
            is_damaged = ~np.isfinite(rows[:, TIME])
            parts = [self._pose_part(track, rows, is_damaged) for track in self._layout.tracks]
            if self._in_world.any():
                rig = _carried(parts[-1][2], parts[-1][1], last_rig)
                last_rig = rig[-1]
                for _, _, poses in parts[:-1]:
                    poses[:, self._in_world] = relative_to(rig, poses)[:, self._in_world]
            parts += self._app_parts(rows, is_damaged)
            if len(self._layout.devices.names) == 1:  # a row with nothing but a time
                is_used = np.any([is_damaged, *(present for _, present, _ in parts)], axis=0)
                parts.append((Kind.TICK, ~is_used, rows[:, :0]))
            parts.append((Kind.CORRUPT, is_damaged, np.ones((len(rows), 1))))
            t = _carried(rows[:, TIME], np.isfinite(rows[:, TIME]), last_t)
            samples = _interleave(t - self._origin_s, parts)
            if self._layout.participant_column is not None:
                samples = self._with_hand_overs(rows, parts, samples, last_t - self._origin_s)
            last_t = t[-1]
            yield samples

    def _with_hand_overs(
        self, rows: Floats, parts: list[Part], samples: Samples, last_t: float
    ) -> Samples:
        """End each person's samples where the `participant` column names someone else."""
        assert self._layout.participant_column is not None
        announced = (present for kind, present, _ in parts if kind == Kind.NEW_WEARER)
        numbers = self._source.columns(rows)(self._layout.participant_column)
        starts = self._source.people.starts(numbers, next(announced, np.zeros(len(rows), bool)))
        counts = np.sum([present for _, present, _ in parts], axis=0)
        places = (np.cumsum(counts) - counts)[starts]
        ends = make_samples(np.append(last_t, samples["t"])[places], Kind.NEW_WEARER)
        return np.insert(samples, places, ends) if len(places) else samples

    def _describe_columns(self) -> str:
        layout, described = self._layout, []
        for track in layout.tracks:
            names = [group.name.removesuffix(" 0") for group in track.groups]
            if track.device is not None:
                names = ["rows of " + " ".join(layout.devices.names[track.device])]
            missing = [
                f"no {what}" for what in ("position", "rotation") if not getattr(track, what)
            ]
            described.append(f"{track.role} ({', '.join(names + missing)})")
        named = _holding({"participant": layout.participant_column is not None})
        return ", ".join([*described, *layout.signals, *named])

    def _settle_clock(self) -> str:
        layout, rows = self._layout, self._source.first_rows
        t = rows[np.isfinite(rows[:, TIME]), TIME]
        if not len(t):
            raise DataError("none of its first rows can be read. Check them against the header.")
        self._step_s = typical_step(t)
        own = self._rows_of(layout.tracks[0], rows)[:, TIME] if layout.tracks else t[:0]
        self._slack_s = _PLAIN_SLACK_S if layout.is_plain and len(own) < len(t) else _SLACK_S
        self._is_coarse = is_coarse(own, typical_step(own))
        first = next((b for b in self._timed(iter([rows])) if np.isfinite(b[:, TIME]).any()), rows)
        self._start_s = first[np.isfinite(first[:, TIME]), TIME][0]
        # A calendar clock starts from zero, which leaves the digits for the fractions.
        self._origin_s = self._start_s if layout.timing.converters or self._start_s > 1e8 else 0.0
        self._in_world = np.zeros(7, bool)
        how = _holding(
            {"packed as hhmmss": self._source.is_packed, "spread evenly": self._is_coarse}
        )
        return ", ".join([f"time from {layout.timing.description}", *how])

    def _settle_motion(self) -> list[str]:
        layout, rows = self._layout, self._source.first_rows
        is_only_rig = [track.role for track in layout.tracks] == ["rig"] and not layout.signals
        if is_only_rig and is_sparse(self._rows_of(layout.tracks[0], rows)[:, TIME]):
            raise DataError(
                "its rig is logged too seldom to show its motion. Log it at least once a second."
            )
        is_given = np.zeros(len(rows), bool)
        for column in layout.motion:
            is_given |= np.isfinite(self._source.columns(rows)(column))
        self._is_held = is_sparse(rows[is_given, TIME])
        facts = _holding({"motion held from each row to the next": self._is_held})
        if layout.near_misses:
            facts.append("not used (unknown name or unit): " + ", ".join(layout.near_misses[:6]))
        return facts

    def _settle_poses(self, path: Path, options: ReadOptions) -> list[str]:
        tracks = self._layout.tracks
        first = np.concatenate(list(self._timed(iter([self._source.first_rows]))))
        rows = self._rows_of(tracks[0], first)
        rows = rows[strided(rows[:, TIME])]
        columns, named = self._source.columns(rows), maker_in([path.stem])
        investigation = Investigation(self._layout, options, rows[:, TIME], columns, named)
        self._reading, description = investigation.conclude()
        if len(tracks) < 2 or tracks[-1].role != "rig":
            return [description]
        self._in_world = np.repeat(self._find_space(options), (3, 4))
        return [
            description,
            *_holding({"the rig's motion taken out of the poses": any(self._in_world)}),
        ]

    def _find_space(self, options: ReadOptions) -> list[bool]:
        """Whether positions, and rotations, include the rig's. Reads on until the rig has moved."""
        track, rig = self._layout.tracks[0], self._layout.tracks[-1]
        given = options.head_space or ("tracking" if self._layout.is_plain else None)
        spaces = [
            given or (group.space if group and rig_group else "tracking")
            for group, rig_group in ((track.position, rig.position), (track.rotation, rig.rotation))
        ]
        votes, is_open = np.zeros((2, 2), int), [space is None for space in spaces]
        for rows in self._timed(self._source.blocks()) if any(is_open) else ():
            is_damaged = ~np.isfinite(rows[:, TIME])
            _, has_pose, poses = self._pose_part(track, rows, is_damaged)
            _, has_rig, rig_poses = self._pose_part(rig, rows, is_damaged)
            rig_poses = _carried(rig_poses, has_rig, np.full(7, np.nan))
            picked = np.flatnonzero(has_pose)[strided(rows[has_pose, TIME])]
            votes += follows_rig(rig_poses[picked], poses[picked])
            if votes.sum(axis=1)[is_open].min() >= _ENOUGH_STRIDES:
                break
        # A rig that only turns, or only travels, tells about one of the two, and so about both.
        votes = np.where(votes.any(axis=1, keepdims=True), votes, votes.sum(axis=0))
        return [
            space == "world" if space else bool(without > as_logged)
            for space, (as_logged, without) in zip(spaces, votes, strict=True)
        ]

    def _timed(self, blocks: Iterator[Floats]) -> Iterator[Floats]:
        blocks = steadied(blocks, self._step_s, self._slack_s)
        return filter(len, spread(blocks, self._step_s) if self._is_coarse else blocks)

    def _rows_of(self, track: Track, rows: Floats) -> Floats:
        """The rows in which a track has a time and every one of its values."""
        columns = self._source.columns(rows)
        values = [columns(i) for group in track.groups for i in group.parts.values()]
        is_whole = (np.abs([rows[:, TIME], *values]) < LARGEST).all(axis=0)
        return np.asarray(rows[is_whole & _is_turn_of(track, rows)])

    def _pose_part(self, track: Track, rows: Floats, is_damaged: np.ndarray) -> Part:
        """Also marks the rows in which the pose is there, but not sound."""
        columns = self._source.columns(rows)
        with np.errstate(all="ignore"):
            poses = self._reading.poses(track, columns, len(rows))
            norm = np.sqrt(np.einsum("ij,ij->i", poses[:, 3:], poses[:, 3:]))
            poses[:, 3:] /= norm[:, None]
            is_sound = (abs(norm - 1) < _NORM_ERROR) & (abs(poses[:, :3]) @ np.ones(3) < LARGEST)
        is_turn = _is_turn_of(track, rows)
        if not is_sound.all():
            values = [columns(i) for group in track.groups for i in group.parts.values()]
            is_off = (norm == 0) & ("hand" in track.role)  # how a controller at rest is logged
            is_damaged |= is_turn & ~(is_sound | is_off | np.isnan(values).all(axis=0))
            poses[~is_sound] = np.nan
        return pose_kind(track.role), is_turn & is_sound & np.isfinite(rows[:, TIME]), poses

    def _app_parts(self, rows: Floats, is_damaged: np.ndarray) -> Iterator[Part]:
        signals, columns = self._layout.signals, self._source.columns(rows)
        blank = np.full(len(rows), np.nan)
        found = {
            kind: [columns(signals[n][0]) * signals[n][1] if n in signals else blank for n in names]
            for kind, names in COLUMNS.items()
            if not signals.keys().isdisjoint(names)
        }
        found |= {kind: [columns(column)] for kind, column in self._layout.events.items()}
        for kind, listed in found.items():
            values = np.column_stack(listed)
            is_unreadable = np.isinf(values).any(axis=1)
            is_damaged |= is_unreadable
            is_given = ~np.isnan(values).all(axis=1) & np.isfinite(rows[:, TIME])
            if kind in _SCALES:
                self._check_scale(kind, values[is_given & ~is_unreadable])
            if kind in FLAGS:
                is_given, values = is_given & (values[:, 0] != 0), values[:, :0]
            yield kind, is_given & ~is_unreadable, values

    def _check_scale(self, kind: Kind, values: Floats) -> None:
        scale, top = _SCALES[kind]
        if (values > top).any():
            name = self._layout.header.names[self._layout.signals[COLUMNS[kind][0]][0]]
            raise DataError(
                f"{self._path}: its column {name} reaches {values.max():g}, but the {scale} scale "
                f"is 0-{top}. Put it on that scale, with blanks where there is no answer."
            )


def _holding(facts: dict[str, bool]) -> list[str]:
    return [fact for fact, holds in facts.items() if holds]


def _is_turn_of(track: Track, rows: Floats) -> np.ndarray:
    return np.asarray(rows[:, DEVICE] == (track.device or 0))


def _carried(values: Floats, is_known: np.ndarray, before: Floats | float) -> Floats:
    """Each unknown row takes the last known one."""
    latest = np.maximum.accumulate(np.where(is_known, np.arange(1, len(values) + 1), 0))
    return np.asarray(np.concatenate([[before], values])[latest])


def _interleave(t: Floats, parts: list[Part]) -> Samples:
    """Row by row, and within a row in the order of `parts`."""
    counts = np.sum([present for _, present, _ in parts], axis=0)
    samples = np.zeros(counts.sum(), SAMPLE)
    samples["t"] = np.repeat(t, counts)
    places = np.cumsum(counts) - counts
    for kind, present, values in parts:
        samples["kind"][places[present]] = kind
        samples["values"][places[present], : values.shape[1]] = values[present]
        places += present
    return samples
