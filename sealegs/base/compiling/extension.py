"""Wraps each entry as a built-in function, with nothing but Python's stable C interface.

Run as a module, this reads a target and a suffix, and writes the library of entries.
"""

import importlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, get_args, get_origin

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.np.arrayobj import populate_array

from sealegs.base.arrays import Buffer, layout
from sealegs.base.compiling.cache import kernel_sources
from sealegs.base.compiling.library import TABLE
from sealegs.base.compiling.linker import link
from sealegs.base.compiling.machine_code import combined, object_code
from sealegs.base.compiling.targets import TARGETS, Target
from sealegs.base.jit import Entry

_POINTER, _INT, _SIZE = cgutils.voidptr_t, ir.IntType(32), cgutils.intp_t
_NULL = _POINTER(None)
_FASTCALL = ir.FunctionType(_POINTER, [_POINTER, _POINTER.as_pointer(), _SIZE])
_METH_FASTCALL, _STRIDED, _CONTIGUOUS = 0x80, 0x18, 0x38
# Py_buffer: buf, obj, len, itemsize, readonly, ndim, format, shape, strides, and two more.
_PY_BUFFER = ir.LiteralStructType(
    [*[_POINTER] * 2, _SIZE, _SIZE, _INT, _INT, _POINTER, *[_SIZE.as_pointer()] * 4]
)


class _View(NamedTuple):
    data: Any
    item_bytes: Any
    shape: list[Any]
    strides: list[Any]


def lower() -> bytes:
    """Lightly optimised bitcode, in which only the table of entries is visible."""
    context = cpu_target.target_context
    module = context.create_module(TABLE)
    rows, parts = [], []
    for entry in _entries():
        results = []
        for signature in _signatures(entry):
            entry.dispatcher.compile(signature)
            results.append(entry.dispatcher.overloads[signature])
        assert not any(result.library.has_dynamic_globals for result in results)
        parts += [str(result.library._get_module_for_linking()) for result in results]
        function = _Wrapper(context, module, entry.name, results).function
        name = context.insert_const_string(module, entry.name)
        rows.append([name, function.bitcast(_POINTER), _INT(_METH_FASTCALL), _NULL])
    rows.append([_NULL, _NULL, _INT(0), _NULL])
    table = ir.Constant.literal_array([ir.Constant.literal_struct(row) for row in rows])
    ir.GlobalVariable(module, table.type, TABLE).initializer = table
    return combined(map(llvm.parse_assembly, [str(module), *parts]), TABLE)


def _entries() -> Iterator[Entry]:
    for name, source in kernel_sources().items():
        for value in vars(importlib.import_module(name)).values() if b"\n@entry" in source else ():
            if isinstance(value, Entry) and value.py_func.__module__ == name:
                yield value


def _signatures(entry: Entry) -> list[tuple[Any, ...]]:
    """Where arrays have a choice of element, all of them take the first, or all the second."""
    hints = [hint for name, hint in entry.py_func.__annotations__.items() if name != "return"]
    choices = list(map(_types_of, hints))
    return [tuple(own[n % len(own)] for own in choices) for n in range(max(map(len, choices)))]


def _types_of(hint: Any) -> list[Any]:
    if hint is float:
        return [types.float64]
    if hint is bytes:
        return [types.Array(types.uint8, 1, "C", readonly=True)]
    if get_origin(hint) is Sequence:
        return [types.Array(numba.from_dtype(layout(get_args(hint)[0])), 1, "A")]
    buffer: Buffer = get_args(hint)[1]
    elements = (numba.from_dtype(np.dtype(element)) for element in buffer.elements)
    return [types.Array(element, buffer.dimensions, "C") for element in elements]


class _Wrapper:
    """Calls whichever of an entry's compiled `results` fits the arguments."""

    def __init__(self, context: Any, module: Any, name: str, results: list[Any]) -> None:
        self.function = ir.Function(module, _FASTCALL, name)
        self._context, self._name = context, name
        self._builder = builder = ir.IRBuilder(self.function.append_basic_block())
        _, objects, count = self.function.args
        wanted = results[0].signature.args
        with builder.if_then(builder.icmp_signed("!=", count, _SIZE(len(wanted))), likely=False):
            self._raise("TypeError", "got the wrong number of arguments")
        given = [
            self._unpack(builder.load(builder.gep(objects, [_INT(i)])), kind)
            for i, kind in enumerate(wanted)
        ]
        for result in results:
            fits = cgutils.true_bit
            for view, kind in zip(given, result.signature.args, strict=True):
                if isinstance(view, _View):
                    size = _SIZE(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
                    fits = builder.and_(fits, builder.icmp_signed("==", view.item_bytes, size))
            with builder.if_then(fits, likely=True):
                self._run(result, given)
        self._raise("TypeError", "got an array of the wrong type")

    def _unpack(self, value: Any, kind: Any) -> Any:
        builder = self._builder
        if kind == types.float64:
            number = self._python("PyFloat_AsDouble", ir.DoubleType(), value)
            with builder.if_then(cgutils.is_not_null(builder, self._python("PyErr_Occurred"))):
                builder.ret(_NULL)
            return number
        view = cgutils.alloca_once(builder, _PY_BUFFER)
        flags = _INT(_CONTIGUOUS if kind.layout == "C" else _STRIDED)
        status = self._python("PyObject_GetBuffer", _INT, value, view, flags)
        with builder.if_then(cgutils.is_not_null(builder, status), likely=False):
            builder.ret(_NULL)
        data, _, _, size, _, count, _, *lists, _, _ = cgutils.unpack_tuple(
            builder, builder.load(view), len(_PY_BUFFER.elements)
        )
        # The caller holds the object and this thread holds the GIL, so the memory outlasts this.
        with builder.if_then(builder.icmp_signed("!=", count, _INT(kind.ndim)), likely=False):
            self._python("PyBuffer_Release", ir.VoidType(), view)
            self._raise("TypeError", "got an array of the wrong shape")
        shape, strides = (
            [builder.load(builder.gep(items, [_INT(i)])) for i in range(kind.ndim)]
            for items in lists
        )
        self._python("PyBuffer_Release", ir.VoidType(), view)
        return _View(data, size, shape, strides)

    def _run(self, result: Any, given: list[Any]) -> None:
        context, builder, signature = self._context, self._builder, result.signature
        values = [
            self._array(value, kind) if isinstance(value, _View) else value
            for value, kind in zip(given, signature.args, strict=True)
        ]
        status, value = context.call_internal_no_propagate(
            builder, result.fndesc, signature, values
        )
        with builder.if_then(status.is_error, likely=False):
            self._raise("IndexError", "failed")  # only where bounds are checked
        kind = signature.return_type
        kinds = [] if kind == types.none else getattr(kind, "types", [kind])  # a tuple has several
        items = cgutils.unpack_tuple(builder, value, len(kinds)) if len(kinds) > 1 else [value]
        codes = "".join({types.int64: "L", types.float64: "d"}[own] for own in kinds)
        build = ir.FunctionType(_POINTER, [_POINTER], var_arg=True)
        function = cgutils.get_or_insert_function(builder.module, build, "Py_BuildValue")
        builder.ret(builder.call(function, [self._text(codes), *items[: len(kinds)]]))

    def _array(self, view: _View, kind: Any) -> Any:
        array = self._context.make_array(kind)(self._context, self._builder)
        data = self._builder.bitcast(view.data, array.data.type)
        populate_array(
            array, data, view.shape, view.strides, itemsize=view.item_bytes, meminfo=None
        )
        return array._getvalue()

    def _raise(self, error: str, message: str) -> None:
        module, name = self._builder.module, f"PyExc_{error}"
        kind = self._builder.load(
            module.globals.get(name) or ir.GlobalVariable(module, _POINTER, name)
        )
        self._python("PyErr_SetString", ir.VoidType(), kind, self._text(f"{self._name} {message}"))
        self._builder.ret(_NULL)

    def _text(self, text: str) -> Any:
        return self._context.insert_const_string(self._builder.module, text)

    def _python(self, name: str, returns: Any = _POINTER, *arguments: Any) -> Any:
        kind = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self._builder.module, kind, name)
        return self._builder.call(function, arguments)


if __name__ == "__main__":
    system, suffix = input().split()
    target = TARGETS.get(system) or Target(llvm.get_process_triple())
    code = (
        link(lower(), target, is_hosted=True) if suffix == ".so" else object_code(lower(), target)
    )
    sys.stdout.buffer.write(code)
