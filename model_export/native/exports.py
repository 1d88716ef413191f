"""The functions of `sealegs.h`, as numba callbacks closed over one model and its settings.

Run as a module, this reads a pickled `Embedded` and writes their LLVM code.
"""

import math
import pickle
import sys
import zlib
from collections.abc import Callable
from enum import IntEnum
from typing import Annotated, Any, NamedTuple, cast

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.extending import intrinsic

from sealegs.base.arrays import Floats, layout
from sealegs.base.compiling.linker import combined
from sealegs.base.constants import MAX_FMS, MAX_MSSQ, MAX_TIME_S
from sealegs.base.conventions import AXES
from sealegs.base.jit import Function
from sealegs.edge.kernels.clock import time_of_notice
from sealegs.edge.kernels.queue import EVENT_RECORD
from sealegs.edge.kernels.sickness.profile import Profile, Restoring, restore_profile, save_profile
from sealegs.edge.kernels.wearer import mitigation_at, start_wearer
from sealegs.firmware_io.samples import Kind
from sealegs.model_export.native.executor import Program
from sealegs.model_export.native.host import feed, pull

PREFIX = "sealegs_"
_ALIGNMENT = 8
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
# In the order of `sealegs_signal`. These are arrays because indexing a tuple may raise.
_SIGNAL_KINDS = np.array(
    [Kind.TICK, Kind.RECENTRE, Kind.TELEPORT, Kind.PAUSE, Kind.PAUSE, Kind.NEW_WEARER]
)
_NEW_WEARER_SIGNAL = _SIGNAL_KINDS.tolist().index(Kind.NEW_WEARER)
_SIGNAL_VALUES = np.array([0.0, 0.0, 0.0, 1.0, 0.0, 0.0])
_AXES = [AXES[name] for name in ("openxr", "unity", "unreal")]  # in the order of `sealegs_axes`
_POSE_ORDER = np.array([axes.pose_order for axes in _AXES])
_POSE_SIGNS = np.array([axes.pose_signs for axes in _AXES])


class Result(IntEnum):
    OK = 0
    NULL = -1
    MISALIGNED = -2
    TOO_SMALL = -3
    UNINITIALISED = -4
    BAD_VALUE = -5
    BAD_PROFILE = -6


class Pose:
    values: Annotated[Floats, "f8", 7]


class Embedded(NamedTuple):
    state: Any  # one record of `host`, `ring` and `arena`, as it is before the first wearer
    program: Program
    about: str


def lower(contents: Embedded) -> bytes:
    """Lightly optimised bitcode in which only the header's functions are visible."""
    llvm.set_option("", "-unroll-runtime=false")  # an unrolled loop vectorises into shuffles
    parts = []
    for name, callback in _callbacks(contents).items():
        assert not callback._library.has_dynamic_globals  # addresses in this process
        parts.append(llvm.parse_assembly(callback.inspect_llvm()))
        parts[-1].get_function(callback.native_name).name = PREFIX + name
    return combined(parts, PREFIX)


@intrinsic  # type: ignore[untyped-decorator]
def _address(_: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.ptrtoint(arguments[0], context.get_value_type(numba.intp))

    return numba.intp(record), generate


def _helper(function: Function) -> Function:
    """Like `kernel`, but never cached: a closure's constants are no part of the cache's key."""
    return cast(Function, numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function))


@_helper
def _check_pointer(record: Any) -> int:
    if _address(record) == 0:
        return Result.NULL.value
    return Result.MISALIGNED.value if _address(record) % _ALIGNMENT else Result.OK.value


@_helper
def _is_pose(values: Floats) -> bool:
    turn = abs(values[3]) + abs(values[4]) + abs(values[5]) + abs(values[6])
    return bool(turn > 0 and math.isfinite(values[0] + values[1] + values[2] + turn))


def _callbacks(contents: Embedded) -> dict[str, Any]:
    program, size = contents.program, contents.state.nbytes
    about = np.frombuffer(contents.about.encode() + b"\0", np.uint8)
    mark = zlib.crc32(contents.state.tobytes()) << 30 | 0x5EA1E65
    # Most of a fresh state is zero, so the library carries only the other words.
    image = contents.state.view(np.int64)
    set_at = np.flatnonzero(image)
    set_to = image[set_at]
    state_type = numba.from_dtype(_with_words(contents.state.dtype))
    pose_type, event_type = numba.from_dtype(layout(Pose)), numba.from_dtype(EVENT_RECORD)
    profile_type = numba.from_dtype(layout(Profile))
    number, choice, axes_count = numba.float64, numba.int32, len(_AXES)
    callbacks = {}

    def export(*arguments: Any, result: Any = numba.int32, name: str = "") -> Callable[[Any], None]:
        def compile_callback(function: Any) -> None:
            callbacks[name or function.__name__] = numba.cfunc(result(*arguments), **_OPTIONS)(
                function
            )

        return compile_callback

    @_helper
    def check(state: Any) -> int:
        error = _check_pointer(state)
        if error:
            return error
        return Result.OK.value if state.host.mark == mark else Result.UNINITIALISED.value

    @_helper
    def check_push(state: Any, t: float, is_valid: bool) -> int:
        error = check(state)
        if error or (is_valid and abs(t) < MAX_TIME_S):
            return error
        return Result.BAD_VALUE.value

    @_helper
    def restart(state: Any, axes: int) -> int:
        state.words[:] = 0
        for i in range(len(set_at)):
            state.words[set_at[i]] = set_to[i]
        state.host.mark, state.host.axes = mark, axes
        start_wearer(state.host.wearer)
        return Result.OK.value

    @_helper
    def push(state: Any, t: float, kind: int) -> int:
        """The caller has filled in the sample's values."""
        state.host.batch[0].t, state.host.batch[0].kind = t, kind
        feed(state.host, state.ring[:], state.arena[:], program)
        return Result.OK.value

    @_helper
    def push_numbers(state: Any, t: float, kind: int, a: float, b: float, c: float) -> int:
        values = state.host.batch[0].values
        values[0], values[1], values[2] = a, b, c
        return push(state, t, kind)

    @_helper
    def push_notice(state: Any, t: float, kind: int, value: float, highest: float) -> int:
        error = check_push(state, 0.0, 0 <= value <= highest)
        if error:
            return error
        return push_numbers(
            state, time_of_notice(state.host.wearer.clock, t), kind, value, 0.0, 0.0
        )

    @export(result=numba.uintp)
    def state_size() -> int:
        return int(size)

    @export(result=numba.uintp)
    def describe() -> int:
        return about.ctypes.data

    @export(state_type, numba.uintp, choice)
    def init(state: Any, given_size: int, axes: int) -> int:
        error = _check_pointer(state)
        if error:
            return error
        if given_size < size:
            return Result.TOO_SMALL.value
        return (
            restart(state, numba.int64(axes)) if 0 <= axes < axes_count else Result.BAD_VALUE.value
        )

    @export(state_type)
    def reset(state: Any) -> int:
        return check(state) or restart(state, state.host.axes)

    @export(state_type, number, choice, pose_type)
    def push_pose(state: Any, t: float, role: int, pose: Any) -> int:
        error = _check_pointer(pose)
        error = error or check_push(state, t, 0 <= role <= Kind.RIG and _is_pose(pose.values))
        if error:
            return error
        order, signs = _POSE_ORDER[state.host.axes], _POSE_SIGNS[state.host.axes]
        for i in range(7):
            state.host.batch[0].values[i] = pose.values[order[i]] * signs[i]
        return push(state, t, numba.int64(role))

    @export(state_type, number, number, number, number)
    def push_motion(state: Any, t: float, speed: float, accel: float, turn_rate: float) -> int:
        is_infinite = math.isinf(speed) or math.isinf(accel) or math.isinf(turn_rate)
        error = check_push(state, t, not is_infinite)
        return error or push_numbers(state, t, Kind.MOTION.value, speed, accel, turn_rate)

    @export(state_type, number, number)
    def push_report(state: Any, t: float, fms: float) -> int:
        return push_notice(state, t, Kind.REPORT.value, fms, MAX_FMS)

    @export(state_type, number, number)
    def push_mssq(state: Any, t: float, mssq: float) -> int:
        return push_notice(state, t, Kind.MSSQ.value, mssq, MAX_MSSQ)

    @export(state_type, number, choice)
    def push_signal(state: Any, t: float, signal: int) -> int:
        if signal == _NEW_WEARER_SIGNAL:
            return push_notice(state, t, Kind.NEW_WEARER.value, 0.0, 0.0)
        error = check_push(state, t, 0 <= signal < len(_SIGNAL_KINDS))
        if error:
            return error
        return push_numbers(state, t, _SIGNAL_KINDS[signal], _SIGNAL_VALUES[signal], 0.0, 0.0)

    @export(state_type, event_type)
    def pull_event(state: Any, event: Any) -> int:
        return check(state) or _check_pointer(event) or int(pull(state.host.backlog, event))

    @export(state_type, result=number)
    def mitigation(state: Any) -> float:
        if check(state):
            return 0.0
        return mitigation_at(state.host.wearer, state.host.wearer.clock.now_s)

    @export(state_type, number, profile_type, name="save_profile")
    def save(state: Any, now_unix_s: float, profile: Any) -> int:
        error = _check_pointer(profile) or check_push(state, now_unix_s, True)
        if not error:
            save_profile(state.host.wearer.forecast, now_unix_s, profile)
        return error

    @export(state_type, number, profile_type, name="restore_profile")
    def restore(state: Any, now_unix_s: float, profile: Any) -> int:
        error = _check_pointer(profile) or check_push(state, now_unix_s, True)
        if (
            error
            or restore_profile(state.host.wearer.forecast, now_unix_s, profile) == Restoring.DONE
        ):
            return error
        return Result.BAD_PROFILE.value

    return callbacks


def _with_words(record: Any) -> Any:
    """The same record, which can also be read as `words`."""
    words = np.dtype((np.int64, record.itemsize // 8))
    fields: Any = {**record.fields, "words": (words, 0)}
    return np.dtype(fields, align=True)


if __name__ == "__main__":
    sys.stdout.buffer.write(lower(pickle.load(sys.stdin.buffer)))
