"""What Python calls. Each takes the state as a one-element array, the cheapest form to pass."""

from collections.abc import Sequence

from sealegs.base.arrays import Floats
from sealegs.base.jit import kernel
from sealegs.edge.kernels.engine import advance
from sealegs.edge.kernels.sickness.forecast import set_mssq
from sealegs.edge.kernels.signal.zscore import Tensor, collect, stage_stream, stage_window
from sealegs.edge.kernels.wearer import Wearer, start_wearer
from sealegs.firmware_io.samples import Sample

NEED_BITS = 2
NEED_MASK = (1 << NEED_BITS) - 1


@kernel
def start(state: Sequence[Wearer], mssq: float) -> None:
    start_wearer(state[0])
    set_mssq(state[0].forecast, mssq)


@kernel
def work(state: Sequence[Wearer], ring: Floats, samples: Sequence[Sample]) -> int:
    """`advance`, with the number of queued events above its `Need`: zero in the usual case."""
    need = advance(state[0], ring, samples)
    return state[0].queue.count << NEED_BITS | need.value


@kernel
def fill_stream_inputs(
    state: Sequence[Wearer], ring: Floats, second: Tensor, amplitude: Tensor, history: Tensor
) -> None:
    stage_stream(state[0].window, ring, second, amplitude, history)


@kernel
def fill_window_input(state: Sequence[Wearer], ring: Floats, signal: Tensor) -> None:
    stage_window(state[0].window, ring, signal)


@kernel
def take_outputs(state: Sequence[Wearer], probability: Tensor, step: Tensor) -> None:
    collect(state[0].window, probability, step)
