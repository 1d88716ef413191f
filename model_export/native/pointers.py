"""What kernels need of raw memory, and numba lacks. Only the native library uses these."""

from itertools import accumulate
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from sealegs.model_export.native.packing import HEADING

BUILT_IN = "built_in_model"  # defined when the library is linked
llvm.add_symbol(BUILT_IN, 8)  # numba loads all that it compiles, though nothing calls it there


@intrinsic  # type: ignore[untyped-decorator]
def address_of(_: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.ptrtoint(arguments[0], context.get_value_type(numba.intp))

    return numba.intp(record), generate


@intrinsic  # type: ignore[untyped-decorator]
def array_in(_: Any, record: Any, offset_bytes: Any, shape: Any, element: Any) -> Any:
    """Memory that follows a record's start, as an array. `numba.carray` needs an allocator."""
    kind = types.Array(element.dtype, len(shape), "C")

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        first = builder.gep(builder.bitcast(arguments[0], cgutils.voidptr_t), [arguments[1]])
        sizes = cgutils.unpack_tuple(builder, arguments[2])
        item_bytes = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
        strides = [*accumulate(sizes[:0:-1], builder.mul, initial=item_bytes)][::-1]
        data = builder.bitcast(first, array.data.type)
        return populate_array(array, data, sizes, strides, item_bytes, None)._getvalue()

    return kind(record, numba.intp, numba.types.UniTuple(numba.intp, len(shape)), element), generate


@intrinsic  # type: ignore[untyped-decorator]
def built_in_model(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, _: Any) -> Any:
        symbol = builder.module.globals.get(BUILT_IN) or ir.GlobalVariable(
            builder.module, ir.IntType(64), BUILT_IN
        )
        return builder.bitcast(symbol, context.get_value_type(signature.return_type))

    return numba.from_dtype(HEADING)(), generate
