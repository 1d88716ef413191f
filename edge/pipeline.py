"""Samples in, events out, for one wearer. No port, no clock, no sleep."""

import math
import struct
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from sealegs.base.arrays import layout, new_state
from sealegs.base.constants import MAX_FMS, MAX_MSSQ, MAX_TIME_S
from sealegs.base.errors import DataError, ModelError, NewerFormatError, UsageError, require_type
from sealegs.base.jit import loaded
from sealegs.edge.event_reader import EventReader
from sealegs.edge.events import FORMAT_VERSION
from sealegs.edge.kernels.engine import Need
from sealegs.edge.kernels.entry import (
    NEED_BITS,
    NEED_MASK,
    estimate_due,
    mitigation_now,
    notice_time,
    restore,
    save,
    work,
)
from sealegs.edge.kernels.event_schema import FIELDS, Event, Hello
from sealegs.edge.kernels.sickness.profile import PROFILE_VERSION, Profile, Restoring
from sealegs.edge.model.file import Model, load_model
from sealegs.edge.model.interpreter import Network
from sealegs.edge.model.record import model_record
from sealegs.edge.settings import Settings
from sealegs.edge.state import lasting_fields, set_lasting_fields, settings_record, start_state
from sealegs.firmware_io.samples import POSE_KINDS, SAMPLE, SAMPLE_STRUCT, Contents, Kind, Samples

# Plain ints: looking up an enum member costs as much as the call into the kernels.
_NETWORK, _MOTION = int(Need.NETWORK), int(Kind.MOTION)
_SCALE_TOPS = {Kind.REPORT: MAX_FMS, Kind.MSSQ: MAX_MSSQ}
_SIGNALS = frozenset(kind for kind in Kind if kind > Kind.MOTION)
_NOTICES = Kind.REPORT, Kind.MSSQ, Kind.NEW_WEARER
_pack_sample = SAMPLE_STRUCT.pack_into


class Pipeline:
    """Push samples in order of arrival; how they are batched makes no difference.

    `model` may be a name or path for `load_model`. `contents` says what the source has. If that
    cannot feed the network, the source is refused, unless it has app data too, in which case only
    `p_sick` is given up.
    """

    def __init__(
        self,
        model: Model | str | Path | None = None,
        settings: Settings | None = None,
        contents: Contents | None = None,
        *,
        wearer: int = 0,
        network: Network | None = None,
    ) -> None:
        if not isinstance(model, Model):
            model = load_model("default" if model is None else model)
        require_type(settings, Settings, "settings")
        require_type(contents, Contents, "contents")
        self.model = model
        self.settings = settings = settings or Settings()
        self._network = network or Network(model.flatbuffer, model.features)
        lack = check_contents(model, contents) if contents else None
        record = model_record(model, None if lack else self._network.tensors)
        self._state, self._ring = start_state(record, settings_record(settings), settings.mssq)
        self._state["queue"]["wearer"] = wearer
        self._work: Any = loaded(work)
        self._mitigation_now, self._estimate_due = loaded(mitigation_now), loaded(estimate_due)
        self._clock = self._state[0]["clock"]
        self._one_bytes = bytearray(SAMPLE.itemsize)
        self._one = np.frombuffer(self._one_bytes, SAMPLE)
        self.reader = EventReader(self._state, model.features.sensors, lack)
        self.reader.participant = settings.participant

    def push(self, samples: Samples) -> list[Event]:
        """A block of samples from a recording or a `Decoder`."""
        if not (isinstance(samples, np.ndarray) and samples.dtype == SAMPLE and samples.ndim == 1):
            raise UsageError(
                "push takes the samples that a recording or a Decoder gives. "
                "For numbers of your own, use push_pose, push_motion or push_signal."
            )
        return self.feed(samples)

    def push_pose(self, t: float, pose: Sequence[float], role: str = "head") -> list[Event]:
        """`pose` is x, y, z, qx, qy, qz, qw in OpenXR axes and metres; `role` may be "rig"."""
        try:
            _pack_sample(self._one_bytes, 0, t, POSE_KINDS[role], *pose)
        except (KeyError, TypeError, struct.error) as error:
            raise UsageError(
                f"Give seconds, a pose of seven numbers, and a role from {', '.join(POSE_KINDS)}."
            ) from error
        return self.feed(self._one) if abs(t) < MAX_TIME_S else _refuse_time(t)

    def push_motion(
        self,
        t: float,
        speed: float | None = None,
        accel: float | None = None,
        turn_rate: float | None = None,
    ) -> list[Event]:
        """Virtual motion in m/s, m/s^2 and deg/s. None or NaN means not given."""
        speed = math.nan if speed is None else speed
        accel = math.nan if accel is None else accel
        turn_rate = math.nan if turn_rate is None else turn_rate
        try:
            _pack_sample(self._one_bytes, 0, t, _MOTION, speed, accel, turn_rate, 0, 0, 0, 0)
        except (TypeError, struct.error) as error:
            raise UsageError("push_motion takes numbers: seconds, m/s, m/s^2, deg/s.") from error
        return self.feed(self._one) if abs(t) < MAX_TIME_S else _refuse_time(t)

    def push_signal(self, t: float, kind: Kind, value: float = 0.0) -> list[Event]:
        """Anything else: a REPORT or MSSQ with its value, a TELEPORT, a TICK and so on.

        A REPORT, MSSQ or NEW_WEARER is taken as of now, whatever its `t`.
        """
        try:
            _pack_sample(self._one_bytes, 0, t, kind, value, 0, 0, 0, 0, 0, 0)
        except (TypeError, struct.error) as error:
            raise UsageError("push_signal takes seconds, a sealegs.Kind and a number.") from error
        if kind not in _SIGNALS:
            raise UsageError(f"{kind!r} is not a signal. Use push_pose or push_motion for those.")
        if kind in _SCALE_TOPS and not 0 <= value <= _SCALE_TOPS[kind]:
            raise UsageError(f"{Kind(kind).name} is {value}. Give 0 to {_SCALE_TOPS[kind]:g}.")
        if kind not in _NOTICES:
            return self.feed(self._one) if abs(t) < MAX_TIME_S else _refuse_time(t)
        self._one["t"] = notice_time(self._state, float(t))
        return self.feed(self._one)

    def finish(self) -> list[Event]:
        """The events of a tick that falls on the very last sample."""
        if not self._clock["started"]:
            return []
        end = self._clock["origin"] + self._clock["now_s"]
        return self.push_signal(end + 1e-4, Kind.TICK)

    def warm_up(self) -> None:
        """Run the network once now, since its first run is the slowest. Call it first."""
        self._network.run(self._state, self._ring)

    @property
    def mitigation(self) -> float:
        """0 to 1, as of the last sample pushed. Read it each frame to follow the motion closely."""
        return self._mitigation_now(self._state)

    def save_profile(self, now_unix_s: float | None = None) -> bytes:
        """What has been learned of this wearer, and how they are now. It holds no poses."""
        profile = new_state(Profile)
        save(self._state, _unix_time(now_unix_s), profile)
        return bytes(profile.tobytes())

    def restore_profile(self, data: bytes, now_unix_s: float | None = None) -> None:
        """Carry on from `save_profile`, less recovery in the time between the two calls."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise UsageError("restore_profile takes the bytes that save_profile gave.")
        size = layout(Profile).itemsize
        profile: Any = np.frombuffer(bytearray(data[:size]).ljust(size, b"\0"), layout(Profile))
        is_whole = len(data) == size or profile["version"][0] != PROFILE_VERSION
        outcome = restore(self._state, _unix_time(now_unix_s), profile) if is_whole else None
        if outcome == Restoring.NEWER:
            raise NewerFormatError(
                "The profile is from a newer Sealegs. Upgrade Sealegs to use it."
            )
        if outcome != Restoring.DONE:
            raise DataError("The profile is damaged. Carry on without it, and save a new one.")

    def carry_over(self, now_unix_s: float) -> dict[str, Any]:
        """What `carry_on` needs after a restart."""
        return lasting_fields(self._state) | {"profile": self.save_profile(now_unix_s)}

    def carry_on(self, carried: dict[str, Any], now_unix_s: float) -> None:
        self._state["forecast"]["belief"]["mssq"] = math.nan  # the carried one is the later
        self.restore_profile(carried["profile"], now_unix_s)
        set_lasting_fields(self._state, carried)

    @property
    def wearer(self) -> int:
        """The number that events now carry."""
        return int(self._state["queue"]["wearer"][0])

    @property
    def reports(self) -> int:
        """How many ratings the forecast has learned from, on all of this wearer's visits."""
        return int(self._state["forecast"]["reports"][0])

    @property
    def stream_start(self) -> float:
        """The source time that events count from: that of the first sample, unless set before."""
        return float(self._clock["stream_start"])

    @stream_start.setter
    def stream_start(self, t: float) -> None:
        self._clock["stream_start"] = t

    def next_estimate_due(self) -> float:
        """No pose from before this source time can set off an estimate. NaN before the start."""
        return self._estimate_due(self._state)

    def feed(self, samples: Samples) -> list[Event]:
        """`push` without its check, for the runtime's own samples."""
        events: list[Event] = []
        while result := self._work(self._state, self._ring, samples):
            if count := result >> NEED_BITS:
                events += map(self.reader.read, range(count))
            need = result & NEED_MASK
            if need == _NETWORK:
                self._network.run(self._state, self._ring)
            elif not need:
                break
        return events


def hello(model: Model, settings: Settings, run_start_unix_s: float | None = None) -> Hello:
    card = model.card
    return Hello(
        type="hello",
        wearer=0,
        t=0.0,
        version=FORMAT_VERSION,
        model=card.name,
        architecture=card.architecture,
        sensors=list(model.features.sensors),
        demo_only=card.demo_only,
        skill=card.skill,
        auc=card.auc,
        auc_interval=list(card.auc_interval) if card.auc_interval else None,
        update_hz=float(settings.update_hz),
        fields=FIELDS,
        run_start_unix_s=run_start_unix_s,
    )


def check_contents(model: Model, contents: Contents) -> str | None:
    """What a source lacks for the network, if anything. Raises where that looks like a mistake."""
    features, may_do_without = model.features, contents.has_app_data
    if absent := [role for role in features.sensors if role not in contents.sensors]:
        lack = f"the {' and '.join(absent)} pose"
        has = ", ".join(contents.sensors) or "no poses"
        fix = f"This source has {has}. Set its sensors and roles, or choose another --model."
    elif features.needs_position and not contents.has_position:
        lack, may_do_without = "position", may_do_without or not model.has_skill
        fix = "This source gives only orientation. Use a model from `train --orientation-only`."
    else:
        return None
    if not may_do_without:
        raise ModelError(f"The model needs {lack}. {fix}")
    return lack


def _unix_time(given: float | None) -> float:
    if given is None:
        return time.time()
    if not (isinstance(given, int | float) and (abs(given) < MAX_TIME_S or abs(given) == math.inf)):
        raise UsageError("now_unix_s must be a time in seconds, such as time.time() gives.")
    return float(given)


def _refuse_time(t: float) -> NoReturn:
    raise UsageError(f"t is {t}. Give seconds, such as time.monotonic() gives.")
