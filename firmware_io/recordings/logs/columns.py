"""Which columns hold whose pose, and which hold the app's signals."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from sealegs.base.conventions import ANGLES, ROLES
from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.cells import plain_name
from sealegs.firmware_io.recordings.logs import vocabulary as known
from sealegs.firmware_io.recordings.logs.vocabulary import words_of

Owner = tuple[str, ...]  # the words of a name that say whose pose it is
NO_WEARER = ""
_NUMBERED_ROLES = ROLES[:3]


@dataclass
class Group:
    """The columns of one position or rotation."""

    owner: Owner
    quantity: str  # a value of QUANTITIES, or "" where the names do not say
    name: str  # of its first column
    parts: dict[str, int] = field(default_factory=dict)  # x, y, z, w, yaw, pitch, roll or a digit
    unit: str | None = None
    space: str | None = None

    @property
    def form(self) -> str:
        """One of position, quaternion and euler."""
        if self.quantity == "position" or not (self.quantity or set(self.parts) - set("xyz")):
            return "position"
        return "quaternion" if self.quantity == "quaternion" or len(self.parts) > 3 else "euler"

    @property
    def is_whole(self) -> bool:
        return len(self.parts) == (4 if self.form == "quaternion" else 3)

    @property
    def strange_unit(self) -> str | None:
        """An unknown word in brackets, where a unit would stand."""
        found = re.search(r"[(\[]([a-z]+)[)\]]", self.name.lower())
        is_strange = found and not (self.unit or known.VOCABULARY.issuperset(words_of(found[1])))
        return found[1] if found and is_strange else None

    @property
    def is_unordered(self) -> bool:
        return all(map(str.isdigit, self.parts))


@dataclass(frozen=True)
class Track:
    """One role's pose. In a table with a row for each device, `device` picks its rows."""

    role: str
    position: Group | None
    rotation: Group | None
    device: int | None = None

    @property
    def groups(self) -> list[Group]:
        return [group for group in (self.position, self.rotation) if group]


def find_groups(names: Sequence[str]) -> list[Group]:
    """All that look like a position or rotation. Names that repeat are numbered sensors."""
    split = [words_of(name) for name in names]
    is_magnetic = any(
        known.MAGNETIC_PARTS.get(word) == "pitch" for words in split for word in words
    ) and not any("pitch" in words for words in split)
    parts = known.PARTS | known.MAGNETIC_PARTS if is_magnetic else known.PARTS
    groups: list[Group] = []
    latest: dict[tuple[Owner, str], Group] = {}
    for column, (name, words) in enumerate(zip(names, split, strict=True)):
        if found := _parse(name, words, parts):
            part, group = found
            key = (group.owner, group.quantity + ("named" if part in ANGLES else ""))
            if key not in latest or part in latest[key].parts:
                latest[key] = group
                groups.append(group)
            latest[key].parts[part] = column
    owners = [group.owner for group in groups]
    nameless = {group.form for group in groups if not group.owner}
    for group in groups if nameless else ():  # x (yd) beside qx is not the pose of a "yd"
        is_unit = group.owner == (group.strange_unit,) and group.form not in nameless
        if is_unit and owners.count(group.owner) == 1:
            group.owner = ()
    seen: Counter[tuple[Owner, str]] = Counter()
    for group in groups:
        key = (group.owner, group.form)
        if seen[key] and not group.owner:
            group.owner = (str(seen[key] + 1),)
        seen[key] += 1
    return groups


def role_of(owner: Sequence[str]) -> str:
    """The last word that names a wearer decides: a player's head is a head, a camera rig a rig."""
    sides = [known.SIDES[word] for word in owner if word in known.SIDES]
    if sides:
        is_hand = not known.HANDS.isdisjoint(owner) or len(owner) == 1
        return sides[0] if is_hand else NO_WEARER
    wearers = [known.WEARERS[word] for word in owner if word in known.WEARERS]
    return wearers[-1] if wearers and "hand" not in owner else NO_WEARER


def owner_of(words: Sequence[str]) -> Owner | None:
    """None for something that is never a wearer or rig, such as a gaze or an enemy."""
    is_center_eye = "eye" in words and not {"center", "centre"}.isdisjoint(words)
    if not known.NOT_POSES.isdisjoint(words) or ("eye" in words and not is_center_eye):
        return None
    owner = tuple(word for word in words if word not in known.FILLERS)
    return (*owner, "head") if is_center_eye else owner


def cast(owners: Sequence[Owner], roles: Sequence[str]) -> dict[Owner, str]:
    """A role for each owner that gets one: by its name, from --roles, or by its number."""
    named = {owner: role_of(owner) for owner in owners if role_of(owner)}
    others = [owner for owner in owners if owner not in named]
    if all("".join(owner).isdigit() or not owner for owner in others):
        others.sort(key=lambda owner: int("".join(owner) or 0))
    elif not roles:
        others = _likely_wearers(others, has_named=bool(named))
    if not roles:
        roles = () if "head" in named.values() else _NUMBERED_ROLES
    return named | {owner: role for owner, role in zip(others, roles, strict=False) if role != "-"}


def find_tracks(groups: Sequence[Group], roles: Sequence[str]) -> list[Track]:
    """The best position and rotation of each role, in a table with a row for each instant."""
    owners = [group.owner for group in groups if group.is_whole or role_of(group.owner)]
    owners = owners or [group.owner for group in groups if "yaw" in group.parts]
    role_by_owner = cast(list(dict.fromkeys(owners)), roles)
    if not roles:  # a nameless position beside the head's rotation is the head's too
        role_by_owner.setdefault((), "head")
    tracks = [
        best_track(role, [group for group in groups if role_by_owner.get(group.owner) == role])
        for role in (*ROLES, "rig")
    ]
    return [track for track in tracks if track.groups]


def best_track(role: str, groups: Sequence[Group], device: int | None = None) -> Track:
    """Whole groups win, then those with the plainest names, then quaternions."""

    def rank(group: Group) -> tuple[bool | int, ...]:
        strange = sum(word not in known.WEARERS for word in group.owner)
        is_wrong_space = group.space == ("tracking" if role == "rig" else "world")
        return not group.is_whole, not group.owner, strange, is_wrong_space, group.form == "euler"

    ranked = sorted(groups, key=rank)
    position = next((group for group in ranked if group.form == "position"), None)
    rotation = next((group for group in ranked if group.form != "position"), None)
    if position and not position.is_whole and role != "rig":  # a rig may move on a plane
        position = None
    if rotation and not rotation.is_whole and "hand" in role:
        rotation = None
    if rotation and not rotation.is_whole:
        is_heading = "yaw" in rotation.parts or (role == "rig" and rotation.form == "euler")
        if not is_heading:
            raise DataError(
                f"the rotation at column {rotation.name} lacks a part, or a part is not a number. "
                "Check its cells, or name the columns with --columns."
            )
    return Track(role, position, rotation, device)


def find_signals(names: Sequence[str]) -> dict[str, tuple[int, float]]:
    """The column of speed, accel, turn_rate, report and mssq, and its factor to the plain unit."""
    signals: dict[str, tuple[int, float]] = {}
    texts = [_signal_text(name) for name in names]
    is_gyro = any(text.startswith("pitchrate") for text in texts)
    for column, text in enumerate(texts):
        if is_gyro and text.startswith("yawrate"):
            continue
        for word, signal in known.SIGNALS.items():
            if text.startswith(word) and text[len(word) :] in known.SIGNAL_UNITS:
                signals.setdefault(signal, (column, known.SIGNAL_UNITS[text[len(word) :]]))
    return signals


def near_misses(names: Sequence[str]) -> list[str]:
    """Names that look like a signal which was not found: misspelt, or in an unknown unit."""
    found = find_signals(names)
    missing = [word for word, signal in known.SIGNALS.items() if signal not in found]
    return [
        name
        for name, text in zip(names, map(_signal_text, names), strict=True)
        if text.startswith(tuple(missing)) or get_close_matches(text, missing, cutoff=0.8)
    ]


def _signal_text(name: str) -> str:
    text = plain_name(name)
    for prefix in ("rig", "player", "virtual", "vehicle"):
        text = text.removeprefix(prefix)
    return text


def _parse(name: str, words: list[str], parts: Mapping[str, str]) -> tuple[str, Group] | None:
    """Take a name apart: which part of which quantity, in what unit, and whose."""
    words = [word for i, word in enumerate(words, 1) if word != "in" or i == len(words)]
    part = _take(words, parts)
    is_named_angle = part in ANGLES
    if is_named_angle:  # as in "Rotation X (pitch)"
        _take(words, known.PARTS)
    is_sided = is_named_angle or sum(word in known.QUANTITIES for word in words) > 1
    is_hand = not known.HANDS.isdisjoint(words) and {"l", "left", "right"}.isdisjoint(words)
    if "r" in words and (is_hand or (is_sided and words[0] == "r")):
        words[words.index("r")] = "right"
    quantities = [known.QUANTITIES[word] for word in words if word in known.QUANTITIES]
    if part is None and quantities:
        part = _take(words, {digit: digit for digit in "01234"})
    if part is None:
        return None
    quantity = next(
        (q for q in ("quaternion", "euler", "position", "rotation") if q in quantities), ""
    )
    unit = _take(words, known.ANGLE_UNITS)
    if unit or is_named_angle:
        quantity = "euler"
    elif quantity in ("position", ""):
        unit = _take(words, known.LENGTH_UNITS)
    space = _take(words, known.SPACES)
    owner = owner_of([word for word in words if word not in known.QUANTITIES])
    return None if owner is None else (part, Group(owner, quantity, name, {}, unit, space))


def _take(words: list[str], meanings: Mapping[str, str]) -> str | None:
    """Remove the last word that has a meaning, and return that."""
    for i in reversed(range(len(words))):
        if words[i] in meanings:
            return meanings[words.pop(i)]
    return None


def _likely_wearers(owners: list[Owner], has_named: bool) -> list[Owner]:
    """Among owners with strange names: the one with no name, the only one, or a numbered set."""
    if () in owners:
        return [()]
    if has_named:
        return []
    owners = [owner for owner in owners if (known.HANDS | known.SIDES.keys()).isdisjoint(owner)]
    if len({tuple(word for word in owner if not word.isdigit()) for owner in owners}) > 1:
        listed = ", ".join(" ".join(owner) for owner in owners[:8])
        raise DataError(
            f"it has poses of {listed}, and none is named as the head. "
            "Give their roles in that order, such as --roles head,torso (a dash skips one)."
        )
    return owners
