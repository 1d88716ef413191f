"""Samples in, events out, for one wearer. No port, no clock, no sleep."""

import math
import struct
from collections.abc import Sequence

import numpy as np

from edge.events import FIELDS, FORMAT_VERSION, Alert, Estimate, Event, Hello, Status, Trial
from edge.features import Features
from edge.kernels.engine import Need
from edge.kernels.entry import NEED_BITS, start, work
from edge.kernels.forecast import Evidence
from edge.kernels.queue import EventType, State
from edge.kernels.wearer import TICKS_PER_S
from edge.model_file import Model, load_model
from edge.network import Network
from edge.settings import Settings
from edge.state import pipeline_state
from firmware_io.errors import ModelError, UsageError
from firmware_io.samples import POSE_KINDS, SAMPLE, SAMPLE_STRUCT, Contents, Kind, Samples

# Plain ints: looking up an enum member costs as much as the call into the kernels.
_NEED_MASK = (1 << NEED_BITS) - 1
_NETWORK = int(Need.NETWORK)
_ESTIMATE, _TRIAL, _ALERT = int(EventType.ESTIMATE), int(EventType.TRIAL), int(EventType.ALERT)
_pack_sample = SAMPLE_STRUCT.pack_into
_STATE_NAMES = [state.name.lower() for state in State]
_UNVARIED = (
    None,
    "actions have not varied",
    "outcomes have not varied",
    "actions and outcomes have not varied",
)
_NO_RISK = "risk needs virtual motion or self-reports from the app"


class Pipeline:
    """Push samples in order of arrival; how they are batched makes no difference.

    `contents` says what the source has. If that cannot feed the network, the source is refused,
    unless it has app data too, in which case only `p_sick` is given up.
    """

    def __init__(
        self,
        model: Model | None = None,
        settings: Settings | None = None,
        contents: Contents | None = None,
        *,
        wearer: int = 0,
        network: Network | None = None,
    ) -> None:
        self.model = model = model or load_model()
        self.settings = settings = settings or Settings()
        self.device: str | None = None
        self._network = network or Network(model.flatbuffer, model.features)
        self._state, self._ring = pipeline_state(model, settings)
        self._network.set_quantisation(self._state)
        self._state["queue"]["wearer"] = wearer
        self._rows = self._state["queue"]["rows"][0]
        self._clock = self._state[0]["clock"]
        self._one_bytes = bytearray(SAMPLE.itemsize)
        self._one = np.frombuffer(self._one_bytes, SAMPLE)
        self._sensors = model.features.sensors
        self._lack = check_contents(model.features, contents) if contents else None
        if self._lack:
            self._state["sensors"]["count"], self._state["head_index"] = 0, -1
        start(self._state, math.nan if settings.mssq is None else float(settings.mssq))

    def push(self, samples: Samples) -> list[Event]:
        events: list[Event] = []
        while result := work(self._state, self._ring, samples):  # type: ignore[arg-type]
            if count := result >> NEED_BITS:
                events += map(self._event, self._rows[:count].tolist())
            need = result & _NEED_MASK
            if need == _NETWORK:
                self._network.run(self._state, self._ring)
            elif not need:
                break
        return events

    def push_pose(self, t: float, pose: Sequence[float], role: str = "head") -> list[Event]:
        """`pose` is x, y, z, qx, qy, qz, qw in OpenXR axes and metres; `role` may be "rig"."""
        try:
            _pack_sample(self._one_bytes, 0, t, POSE_KINDS[role], *pose)
        except (KeyError, struct.error) as error:
            raise UsageError(
                f"A pose is seven numbers, and its role one of {', '.join(POSE_KINDS)}."
            ) from error
        return self.push(self._one)

    def push_motion(
        self,
        t: float,
        speed: float = math.nan,
        accel: float = math.nan,
        turn_rate: float = math.nan,
    ) -> list[Event]:
        """Virtual motion in m/s, m/s^2 and deg/s."""
        _pack_sample(self._one_bytes, 0, t, Kind.MOTION, speed, accel, turn_rate, 0, 0, 0, 0)
        return self.push(self._one)

    def push_signal(self, t: float, kind: Kind, value: float = 0.0) -> list[Event]:
        """Anything else: a REPORT or MSSQ with its value, a TELEPORT, a TICK and so on."""
        _pack_sample(self._one_bytes, 0, t, kind, value, 0, 0, 0, 0, 0, 0)
        return self.push(self._one)

    def finish(self) -> list[Event]:
        """The events of a tick that falls on the very last sample."""
        if not self._clock["started"]:
            return []
        end = self._clock["origin"] + self._clock["now_s"]
        return self.push_signal(end + 1e-4, Kind.TICK)

    def warm_up(self) -> None:
        """Load or compile every kernel now, so that no later call has to. Call it first."""
        self.push(self._one[:0])
        self._network.run(self._state, self._ring)

    @property
    def stream_start(self) -> float:
        """The source time that events count from: that of the first sample, unless set before."""
        return float(self._clock["stream_start"])

    @stream_start.setter
    def stream_start(self, t: float) -> None:
        self._clock["stream_start"] = t

    def next_estimate_due(self) -> float:
        """No pose from before this source time can set off an estimate. NaN before the start."""
        if not self._clock["started"]:
            return math.nan
        period = round(TICKS_PER_S / self.settings.update_hz)
        tick = math.ceil(self._clock["tick"] / period) * period
        return float(self._clock["origin"] + tick / TICKS_PER_S - 1 / self.model.features.rate_hz)

    def _event(self, row: list[float]) -> Event:
        event_type, wearer, t = row[0], int(row[1]), row[2]
        if event_type == _ESTIMATE:
            p_sick, risk, dose = _or_none(row[3]), _or_none(row[4]), _or_none(row[5])
            return Estimate("estimate", wearer, t, p_sick, risk, dose, row[6])
        if event_type == _TRIAL:
            return _trial(wearer, t, row[3:])
        if event_type == _ALERT:
            evidence = [kind.name.lower() for kind in Evidence if int(row[5]) & kind]
            return Alert("alert", wearer, t, int(row[3]), _or_none(row[4]), evidence)
        return self._status(wearer, t, row[3:10])

    def _status(self, wearer: int, t: float, values: Sequence[float]) -> Status:
        state, warmup, level, dropped, corrupt, missing_bits, has_risk = values
        missing = [role for i, role in enumerate(self._sensors) if int(missing_bits) >> i & 1]
        advice = self._lack and f"p_sick needs {self._lack}"
        if not has_risk:
            advice = f"{advice}; {_NO_RISK}" if advice else _NO_RISK
        progress = (_STATE_NAMES[int(state)], _or_none(warmup), int(level))
        faults = (int(dropped), int(corrupt), missing)
        return Status("status", wearer, t, *progress, *faults, advice, self.device)


def hello(model: Model, settings: Settings) -> Hello:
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
    )


def check_contents(features: Features, contents: Contents) -> str | None:
    """What a source lacks for the network, if anything. Raises when it has nothing else."""
    if absent := [role for role in features.sensors if role not in contents.sensors]:
        lack = f"the {' and '.join(absent)} pose"
        has = ", ".join(contents.sensors) or "no poses"
        fix = f"This source has {has}. Set its sensors and roles, or choose another --model."
    elif features.needs_position and not contents.has_position:
        lack = "position"
        fix = "This source gives only orientation. Use a model from `train --orientation-only`."
    else:
        return None
    if not contents.has_app_data:
        raise ModelError(f"The model needs {lack}. {fix}")
    return lack


def _trial(wearer: int, t: float, values: Sequence[float]) -> Trial:
    action, outcome, curiosity, curiosity_sd, rest, accelerate, unvaried, speed, msdv = values
    reason = _UNVARIED[int(unvaried)]
    return Trial(
        type="trial",
        wearer=wearer,
        t=t,
        action=int(action),
        outcome=int(outcome),
        curiosity=_or_none(curiosity),
        curiosity_sd=_or_none(curiosity_sd),
        belief_rest=rest,
        belief_accelerate=accelerate,
        informative=reason is None,
        reason=reason,
        speed=speed,
        msdv=_or_none(msdv),
    )


def _or_none(value: float) -> float | None:
    return value if value == value else None
