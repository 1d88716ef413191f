"""Gives each role its position and rotation: as the user points, or as the names leave no doubt."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.conventions import ROLES
from sealegs.base.errors import DataError
from sealegs.firmware_io.recordings.logs import vocabulary as known
from sealegs.firmware_io.recordings.logs.columns import Group, Owner, find_groups, role_of
from sealegs.firmware_io.recordings.logs.findings import Findings
from sealegs.firmware_io.recordings.logs.text.header import Header

_NUMBERED_ROLES = ROLES[:3]
_ROLE_WORDS = known.WEARERS.keys() | known.SIDES.keys() | known.HANDS
_TOLERANCE = 0.05


@dataclass(frozen=True)
class Track:
    """One role's pose. In a table with a row for each device, `device` picks its rows."""

    role: str
    position: Group | None
    rotation: Group | None
    device: int | None = None
    is_named: bool = True  # by the user or the file, rather than by its number or by being alone

    @property
    def groups(self) -> list[Group]:
        return [group for group in (self.position, self.rotation) if group]

    @property
    def columns(self) -> list[int]:
        return [column for group in self.groups for column in group.parts.values()]


def cast(owners: Sequence[Owner], findings: Findings) -> dict[Owner, str]:
    """A role for each owner that gets one: by its name, from --roles, or by its number."""
    roles = findings.options.roles
    named = {owner: role_of(owner) for owner in owners if role_of(owner)}
    others = [owner for owner in owners if owner not in named]
    has_head = "head" in named.values() or "head" in {
        use.partition(".")[0] for use in findings.options.uses
    }
    if all("".join(owner).isdigit() or not owner for owner in others):
        others.sort(key=lambda owner: int("".join(owner) or 0))
    elif not roles and (() in others or named or has_head):
        others = [()] if () in others else []
    elif not roles:
        others = [o for o in others if (known.HANDS | known.SIDES.keys()).isdisjoint(o)]
        if others[1:]:
            listed = ", ".join(" ".join(owner) for owner in others[:8])
            cause = f"it has poses of {listed}, and none is named as the head"
            advice = "Give their roles in that order with --roles (a dash skips one)"
            roles = (findings.ask("roles", cause, "head", advice),)
            others = others[:1]
    roles = roles or (() if has_head else _NUMBERED_ROLES)
    return named | {owner: role for owner, role in zip(others, roles, strict=False) if role != "-"}


def best_track(
    role: str, groups: Sequence[Group], header: Header, findings: Findings, in_world: bool
) -> Track:
    """`in_world` says which space is wanted, where both are logged."""

    def rank(group: Group) -> tuple[bool, ...]:
        is_strange = not _ROLE_WORDS.issuperset(group.owner) if role_of(group.owner) else False
        is_unsure = not group.owner or is_strange
        wanted = "world" if in_world else "tracking"
        is_camera = role == "head" and known.SURE_HEADS.isdisjoint(group.owner)
        spaces = group.space not in (wanted, None), group.space != wanted
        return (
            not group.is_whole,
            is_unsure,
            is_camera and not is_unsure,
            *spaces,
            group.form != "quaternion",
        )

    chosen = []
    for form in ("position", "rotation"):
        # Three bare letters after a word that we do not know could be any vector.
        own = [
            g
            for g in groups
            if (g.form == "position") == (form == "position")
            and (g.quantity or not role_of(g.owner) or _ROLE_WORDS.issuperset(g.owner))
        ]
        best = min(own, key=rank, default=None)
        rivals = [g for g in own if best and rank(g) == rank(best) and _differ(g, best, header)]
        if best and rivals and role in ("head", "rig"):
            listed = " or ".join(group.name for group in (best, *rivals[:5]))
            columns = ",".join(header.names[i] for i in best.parts.values())
            advice = f"Point at its columns with --use {role}.{form}=A,B,C"
            findings.ask(
                "use",
                f"the {role}'s {form} could be at {listed}",
                f"{role}.{form}={columns}",
                advice,
            )
        chosen.append(None if rivals and role not in ("head", "rig") else best)
    return usable(Track(role, chosen[0], chosen[1]))


def pointed_track(track: Track, header: Header, findings: Findings) -> Track:
    """`track`, with whichever of its position and rotation `--use` points at replaced."""
    for name, wanted in findings.options.uses.items():
        role, _, form = name.partition(".")
        if role != track.role:
            continue
        columns = [] if wanted == "-" else pointed_columns(wanted, header.names)
        groups = _groups_of(columns, header, form) if columns else []
        position = next((group for group in groups if group.form == "position"), None)
        rotation = next((group for group in groups if group.form != "position"), None)
        # Half a pose that is pointed at leaves the other half as it was found.
        position = position if position or (not groups and form != "rotation") else track.position
        rotation = rotation if rotation or (not groups and form != "position") else track.rotation
        track = usable(replace(track, position=position, rotation=rotation, is_named=True))
    return track


def ask_for_other_half(
    head: Track, spare: Sequence[Group], header: Header, findings: Findings
) -> None:
    """Half a pose is only believed if no `spare` group, nor any direction, could be the rest."""
    form = "position" if head.rotation else "rotation"
    if len(head.groups) != 1 or findings.options.uses.keys() & {"head", f"head.{form}"}:
        return
    candidates = [g for g in spare if g.quantity and (g.form == "position") == (form == "position")]
    if form == "rotation":
        named = [
            name
            if known.DIRECTIONS & words and not known.NOT_POSES & words - known.DIRECTIONS
            else ""
            for name in header.names
            for words in [set(known.words_of(name))]
        ]
        for group in find_groups(named, any_owner=True):
            lengths = np.linalg.norm(header.numbers(group.parts.values()), axis=1)
            if (
                group.is_whole
                and np.mean(abs(lengths - 1) > _TOLERANCE if len(lengths) else 0) > 0.5
            ):
                candidates.append(group)
    if candidates:
        columns = ",".join(header.names[i] for i in candidates[0].parts.values())
        cause = f"the head has no {form}, unless it is at {candidates[0].name}"
        advice = f"Point at its columns with --use head.{form}=A,B,C, or give a dash for none"
        findings.ask("use", cause, f"head.{form}={columns}", advice)


def pointed_columns(wanted: str, names: Sequence[str]) -> list[int]:
    """Each word is a name, a pattern with *, the start of some names, or a number from 1."""
    lowered, columns = [" ".join(name.lower().split()) for name in names], []
    for word in [wanted.lower()] if wanted.lower() in lowered else wanted.lower().split(","):
        pattern = re.sub(r"[\[?]", r"[\g<0>]", " ".join(word.split()))
        tries = (
            [i for i, name in enumerate(lowered) if fnmatchcase(name, pattern + end)]
            for end in ("", " *", "*")
        )
        number = (
            [int(word) - 1] if word.strip().isdecimal() and 0 < int(word[:9]) <= len(names) else []
        )
        if not (found := next(tries) or number or next(filter(None, tries), [])):
            raise DataError(
                f"it has no column {word.strip()}. --use takes some of: {', '.join(names[:60])}."
            )
        columns += found
    return columns


def opened_blocks(groups: Sequence[Group], header: Header) -> Iterator[Group]:
    """Each block becomes the position and rotation that its numbers show it to be, or nothing."""
    for group in groups:
        if group.form != "block":
            yield group
        elif len(values := header.numbers(group.parts.values())):
            yield from _opened(group, values)


def _opened(block: Group, values: Floats) -> list[Group]:
    def part(quantity: str, names: Sequence[str], places: np.ndarray) -> Group:
        columns = [block.parts[str(place)] for place in places.ravel()]
        return replace(block, quantity=quantity, parts=dict(zip(names, columns, strict=True)))

    places = np.arange(values.shape[1])
    if len(places) == 7:
        is_unit = np.median(abs(np.linalg.norm(values[:, 3:], axis=1) - 1)) < _TOLERANCE
        pose = [part("position", "xyz", places[:3]), part("quaternion", "0123", places[3:])]
        return pose if is_unit else []
    # The translation is the last column, so a matrix that has it in its last row is transposed.
    rows, columns = {9: (3, 3), 12: (3, 4), 16: (4, 4)}[len(places)]
    for grid in (places.reshape(rows, columns), places.reshape(columns, rows).T):
        turn = values[:, grid[:3, :3]]
        error = abs(turn @ turn.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
        if np.median(error + abs(values[:, grid[3:, :3]]).sum(axis=(1, 2))) < _TOLERANCE:
            if columns == 3:
                return [part("matrix", "012345678", grid)]
            return [part("position", "xyz", grid[:3, 3]), part("matrix", "abcdefghi", grid[:3, :3])]
    return []


def _groups_of(columns: list[int], header: Header, form: str) -> list[Group]:
    """By their names where those show the parts, and otherwise in the order given."""
    names = [name if i in columns else "" for i, name in enumerate(header.names)]
    groups = [g for g in opened_blocks(find_groups(names, any_owner=True), header) if g.is_whole]
    positions = sum(group.form == "position" for group in groups)
    is_clear = positions <= (form != "rotation")
    if groups and is_clear and (len(groups) > 1 or len(groups[0].parts) == len(columns)):
        return groups
    numbered = {str(n): column for n, column in enumerate(columns)}
    first = Group((), "block", header.names[columns[0]], numbered)
    if len(columns) in (9, 12, 16) and (groups := list(opened_blocks([first], header))):
        return groups
    sizes = {3: (0, 3) if form == "rotation" else (3, 0), 4: (0, 4), 6: (3, 3), 7: (3, 4)}
    if len(columns) not in sizes:
        raise DataError(
            f"{len(columns)} columns from {first.name} are no pose. Give --use three for a "
            "position, then three or four for a rotation, or a matrix."
        )
    position, rotation = columns[: sizes[len(columns)][0]], columns[sizes[len(columns)][0] :]
    return [
        Group((), quantity, header.names[own[0]], dict(zip(parts, own, strict=False)))
        for quantity, parts, own in (("position", "xyz", position), ("rotation", "0123", rotation))
        if own
    ]


def usable(track: Track) -> Track:
    position, rotation, role = track.position, track.rotation, track.role
    if position and not position.is_whole and role != "rig":  # a rig may move on a plane
        position = None
    if rotation and not rotation.is_whole:
        if "hand" in role:
            rotation = None
        elif not ("yaw" in rotation.parts or (role == "rig" and rotation.form == "euler")):
            raise DataError(
                f"the rotation at column {rotation.name} lacks a part, or a part is not a number. "
                f"Check its cells, or point at its columns with --use {role}.rotation=A,B,C."
            )
    return replace(track, position=position, rotation=rotation)


def _differ(one: Group, other: Group, header: Header) -> bool:
    cells = [[header.cells(i) for i in group.parts.values()] for group in (one, other)]
    return cells[0] != cells[1]
