"""The functions of `sealegs.h`: they check their arguments, and leave the rest to the entries.

Run as a module, this writes their LLVM code, which holds no model.
"""

import math
import sys
from enum import IntEnum
from typing import Annotated, Any

import llvmlite.binding as llvm
import numba
import numpy as np

from sealegs.base.arrays import Floats, layout
from sealegs.base.compiling.machine_code import combined
from sealegs.base.compiling.targets import PREFIX
from sealegs.base.constants import MAX_FMS, MAX_MSSQ, MAX_TIME_S
from sealegs.base.conventions import AXES
from sealegs.base.jit import Function, kernel
from sealegs.edge.kernels.entry import mitigation_now, notice_time, restore, save
from sealegs.edge.kernels.queue import EVENT_RECORD
from sealegs.edge.kernels.setup import SettingsRecord
from sealegs.edge.kernels.sickness.profile import Profile, Restoring
from sealegs.firmware_io.samples import Kind
from sealegs.model_export.native.host import (
    HOST_MARK,
    Host,
    feed,
    install,
    is_sound,
    pull,
    restart,
    state_bytes,
)
from sealegs.model_export.native.packing import Heading, Section
from sealegs.model_export.native.pointers import address_of, array_in, built_in_model
from sealegs.model_export.native.ranges import are_in_range

_ALIGNMENT = 8
# In the order of `sealegs_signal`. These are arrays because indexing a tuple may raise.
_SIGNAL_KINDS = np.array(
    [Kind.TICK, Kind.RECENTRE, Kind.TELEPORT, Kind.PAUSE, Kind.PAUSE, Kind.NEW_WEARER]
)
_NEW_WEARER_SIGNAL = _SIGNAL_KINDS.tolist().index(Kind.NEW_WEARER)
_SIGNAL_VALUES = np.array([0.0, 0.0, 0.0, 1.0, 0.0, 0.0])
_AXES = [AXES[name] for name in ("openxr", "unity", "unreal")]  # in the order of `sealegs_axes`
_POSE_ORDER = np.array([axes.pose_order for axes in _AXES])
_POSE_SIGNS = np.array([axes.pose_signs for axes in _AXES])
_SETTINGS = layout(SettingsRecord)
_EXPORTS: list[Any] = []


class Result(IntEnum):
    OK = 0
    NULL = -1
    MISALIGNED = -2
    TOO_SMALL = -3
    UNINITIALISED = -4
    BAD_VALUE = -5
    BAD_PROFILE = -6
    BAD_MODEL = -7


class Pose:
    values: Annotated[Floats, "f8", 7]


class OneProfile:
    profile: Annotated[Any, Profile, 1]


Size = Annotated[int, "size_t"]
Event = Annotated[Any, "sealegs_event"]
_C_TYPES = {
    int: numba.int32,
    float: numba.float64,
    Size: numba.uintp,
    Event: numba.from_dtype(EVENT_RECORD),
}


def export(function: Function) -> Function:
    """Its annotations give its C signature, in which a record is a pointer."""
    _EXPORTS.append(function)
    return function


@export
def state_size() -> Size:
    return state_bytes(built_in_model())


@export
def state_size_for(model: Heading, model_bytes: Size) -> Size:
    return 0 if _check_model(model, model_bytes) else state_bytes(model)


@export
def describe() -> Size:
    model = built_in_model()
    return int(address_of(model) + model.sections[Section.ABOUT.value, 0])


@export
def init(state: Host, size: Size, axes: int) -> int:
    return _init(state, size, axes, built_in_model())


@export
def init_model(state: Host, size: Size, axes: int, model: Heading, model_bytes: Size) -> int:
    return _check_model(model, model_bytes) or _init(state, size, axes, model)


@export
def reset(state: Host) -> int:
    error = _check(state)
    if not error:
        restart(state, state.axes)
    return error


@export
def get_settings(state: Host, settings: SettingsRecord) -> int:
    error = _check(state) or _check_pointer(settings)
    if not error:
        array_in(settings, 0, (1,), _SETTINGS)[0] = state.packed.settings[0]
    return error


@export
def set_settings(state: Host, settings: SettingsRecord) -> int:
    error = _check(state) or _check_pointer(settings)
    if error or not are_in_range(settings):
        return error or Result.BAD_VALUE.value
    state.packed.settings[0] = settings
    restart(state, state.axes)
    return Result.OK.value


@export
def push_pose(state: Host, t: float, role: int, pose: Pose) -> int:
    error = _check_pointer(pose)
    error = error or _check_push(state, t, 0 <= role <= Kind.RIG and _is_pose(pose.values))
    if error:
        return error
    order, signs = _POSE_ORDER[state.axes], _POSE_SIGNS[state.axes]
    for i in range(7):
        state.batch[0].values[i] = pose.values[order[i]] * signs[i]
    return _push(state, t, numba.int64(role))


@export
def push_motion(state: Host, t: float, speed: float, accel: float, turn_rate: float) -> int:
    is_infinite = math.isinf(speed) or math.isinf(accel) or math.isinf(turn_rate)
    error = _check_push(state, t, not is_infinite)
    return error or _push_numbers(state, t, Kind.MOTION.value, speed, accel, turn_rate)


@export
def push_report(state: Host, t: float, fms: float) -> int:
    return _push_notice(state, t, Kind.REPORT.value, fms, MAX_FMS)


@export
def push_mssq(state: Host, t: float, mssq: float) -> int:
    return _push_notice(state, t, Kind.MSSQ.value, mssq, MAX_MSSQ)


@export
def push_signal(state: Host, t: float, signal: int) -> int:
    if signal == _NEW_WEARER_SIGNAL:
        return _push_notice(state, t, Kind.NEW_WEARER.value, 0.0, 0.0)
    error = _check_push(state, t, 0 <= signal < len(_SIGNAL_KINDS))
    return error or _push_numbers(state, t, _SIGNAL_KINDS[signal], _SIGNAL_VALUES[signal], 0.0, 0.0)


@export
def pull_event(state: Host, event: Event) -> int:
    return _check(state) or _check_pointer(event) or int(pull(state.backlog, event))


@export
def mitigation(state: Host) -> float:
    return 0.0 if _check(state) else mitigation_now(state.wearer[:])


@export
def save_profile(state: Host, now_unix_s: float, saved: OneProfile) -> int:
    error = _check_pointer(saved) or _check_push(state, now_unix_s, True)
    if not error:
        save(state.wearer[:], now_unix_s, saved.profile[:])
    return error


@export
def restore_profile(state: Host, now_unix_s: float, saved: OneProfile) -> int:
    error = _check_pointer(saved) or _check_push(state, now_unix_s, True)
    if error or restore(state.wearer[:], now_unix_s, saved.profile[:]) == Restoring.DONE:
        return error
    return Result.BAD_PROFILE.value


@kernel
def _init(state: Host, size: int, axes: int, model: Heading) -> int:
    error = _check_pointer(state)
    if error or size < state_bytes(model):
        return error or Result.TOO_SMALL.value
    if not 0 <= axes < len(_POSE_ORDER):
        return Result.BAD_VALUE.value
    install(state, model)
    restart(state, numba.int64(axes))
    return Result.OK.value


@kernel
def _push(state: Host, t: float, kind: int) -> int:
    """The caller has filled in the sample's values."""
    state.batch[0].t, state.batch[0].kind = t, kind
    feed(state)
    return Result.OK.value


@kernel
def _push_numbers(state: Host, t: float, kind: int, a: float, b: float, c: float) -> int:
    values = state.batch[0].values
    values[0], values[1], values[2] = a, b, c
    return _push(state, t, kind)


@kernel
def _push_notice(state: Host, t: float, kind: int, value: float, highest: float) -> int:
    error = _check_push(state, 0.0, 0 <= value <= highest)
    return error or _push_numbers(state, notice_time(state.wearer[:], t), kind, value, 0.0, 0.0)


@kernel
def _check_pointer(record: Any) -> int:
    if address_of(record) == 0:
        return Result.NULL.value
    return Result.MISALIGNED.value if address_of(record) % _ALIGNMENT else Result.OK.value


@kernel
def _check(state: Host) -> int:
    error = _check_pointer(state)
    return error if error or state.mark == HOST_MARK else Result.UNINITIALISED.value


@kernel
def _check_push(state: Host, t: float, is_valid: bool) -> int:
    error = _check(state)
    return error if error or (is_valid and abs(t) < MAX_TIME_S) else Result.BAD_VALUE.value


@kernel
def _check_model(model: Heading, size: int) -> int:
    error = _check_pointer(model)
    return error if error or is_sound(model, numba.int64(size)) else Result.BAD_MODEL.value


@kernel
def _is_pose(values: Floats) -> bool:
    turn = abs(values[3]) + abs(values[4]) + abs(values[5]) + abs(values[6])
    return bool(turn > 0 and math.isfinite(values[0] + values[1] + values[2] + turn))


def lower() -> bytes:
    """Lightly optimised bitcode in which only the header's functions are visible."""
    llvm.set_option("", "-unroll-runtime=false")  # an unrolled loop vectorises into shuffles
    parts = []
    for function in _EXPORTS:
        hints = function.__annotations__.values()
        *arguments, result = (_C_TYPES.get(h) or numba.from_dtype(layout(h)) for h in hints)
        callback = numba.cfunc(result(*arguments), _nrt=False, error_model="numpy")(function)
        assert not callback._library.has_dynamic_globals  # addresses in this process
        parts.append(llvm.parse_assembly(callback.inspect_llvm()))
        parts[-1].get_function(callback.native_name).name = PREFIX + function.__name__
    return combined(parts, PREFIX)


if __name__ == "__main__":
    sys.stdout.buffer.write(lower())
