"""What the names of columns say: positions and rotations and whose they are, and signals."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from sealegs.base.conventions import ANGLES
from sealegs.firmware_io.delimited.cells import plain_name
from sealegs.firmware_io.recordings.logs import vocabulary as known
from sealegs.firmware_io.recordings.logs.vocabulary import words_of

Owner = tuple[str, ...]  # the words of a name that say whose pose it is
NO_WEARER = ""
_INDEXED = re.compile(r"(.*?)[\W_]*(\d+)(?:[\W_]+(\d+))?[\W_]*")
_BLOCK_SIZES = (7, 9, 12, 16)  # a position and a quaternion; matrices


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
        """Position, quaternion, euler or matrix; or block, until its numbers have been seen."""
        if self.quantity in ("matrix", "block"):
            return self.quantity
        if self.quantity == "position" or not (self.quantity or set(self.parts) - set("xyz")):
            return "position"
        return "quaternion" if self.quantity == "quaternion" or len(self.parts) > 3 else "euler"

    @property
    def is_whole(self) -> bool:
        return self.form in ("matrix", "block") or len(self.parts) == 3 + (
            self.form == "quaternion"
        )

    @property
    def strange_unit(self) -> str | None:
        """An unknown word in brackets, where a unit would stand."""
        found = re.search(r"[(\[]([a-z]+)[)\]]", self.name.lower())
        is_strange = found and not (self.unit or known.VOCABULARY.issuperset(words_of(found[1])))
        return found[1] if found and is_strange else None

    @property
    def is_unordered(self) -> bool:
        return all(map(str.isdigit, self.parts))


def find_groups(names: Sequence[str], any_owner: bool = False) -> list[Group]:
    """All that look like a position or rotation. Names that repeat are numbered sensors.

    With `any_owner`, the user has pointed at these columns, so whose they seem is no matter.
    """
    blocks = _find_blocks(names, any_owner)
    taken = {column for block in blocks for column in block.parts.values()}
    split = [[] if i in taken else words_of(name) for i, name in enumerate(names)]
    is_magnetic = any(
        known.MAGNETIC_PARTS.get(word) == "pitch" for words in split for word in words
    ) and not any("pitch" in words for words in split)
    parts = known.PARTS | known.MAGNETIC_PARTS if is_magnetic else known.PARTS
    if ["yw"] in split:
        parts = parts | {"r": "roll", "p": "pitch"}
    groups: list[Group] = []
    latest: dict[tuple[Owner, str], Group] = {}
    for column, (name, words) in enumerate(zip(names, split, strict=True)):
        if found := _parse(name, words, parts, any_owner):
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
    return groups + blocks


def role_of(owner: Sequence[str]) -> str:
    """The last word that names a wearer decides: a player's head is a head, a camera rig a rig."""
    sides = [known.SIDES[word] for word in owner if word in known.SIDES]
    if sides:
        is_hand = not known.HANDS.isdisjoint(owner) or len(owner) == 1
        return sides[0] if is_hand else NO_WEARER
    wearers = [known.WEARERS[word] for word in owner if word in known.WEARERS]
    return wearers[-1] if wearers and "hand" not in owner else NO_WEARER


def role_named(name: str) -> str:
    return role_of(owner_of(words_of(name)) or ())


def owner_of(words: Sequence[str]) -> Owner | None:
    """None for something that is never a wearer or rig, such as a gaze or an enemy."""
    is_center_eye = "eye" in words and not {"center", "centre"}.isdisjoint(words)
    if not known.NOT_POSES.isdisjoint(words) or ("eye" in words and not is_center_eye):
        return None
    if "origin" in words:  # of the rig, or else of a ray
        if {"xr", "tracking", "rig", "player"}.isdisjoint(words):
            return None
        words = ["xrorigin" if word == "origin" else word for word in words]
    owner = tuple(word for word in words if word not in known.FILLERS)
    return (*owner, "head") if is_center_eye else owner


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


def _find_blocks(names: Sequence[str], any_owner: bool) -> list[Group]:
    """Runs of numbered columns, such as M00 to M23, that may each hold a whole pose."""
    indexed: dict[str, dict[tuple[int, int], int]] = defaultdict(dict)
    for column, name in enumerate(names):
        if match := _INDEXED.fullmatch(name[:120]):
            indexed[match[1]][int(match[2][:9]), int((match[3] or "0")[:9])] = column
    blocks = []
    for stem, columns in indexed.items():
        words = words_of(stem) if len(columns) in _BLOCK_SIZES else []
        is_view = "view" in words and "matrix" in words  # the inverse of a pose
        space = _take(words, known.SPACES)
        owner = (
            () if any_owner else owner_of([word for word in words if word not in known.MATRICES])
        )
        is_posed = not known.MATRICES.isdisjoint(words) or role_of(owner or ())
        if words and owner is not None and is_posed and not is_view:
            parts = {str(n): columns[index] for n, index in enumerate(sorted(columns))}
            blocks.append(Group(owner, "block", names[parts["0"]], parts, None, space))
    return blocks


def _parse(
    name: str, words: list[str], parts: Mapping[str, str], any_owner: bool
) -> tuple[str, Group] | None:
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
    owner = () if any_owner else owner_of([word for word in words if word not in known.QUANTITIES])
    return None if owner is None else (part, Group(owner, quantity, name, {}, unit, space))


def _take(words: list[str], meanings: Mapping[str, str]) -> str | None:
    """Remove the last word that has a meaning, and return that."""
    for i in reversed(range(len(words))):
        if words[i] in meanings:
            return meanings[words.pop(i)]
    return None
