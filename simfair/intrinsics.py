"""Two things that a kernel cannot say in Python. Both bear on its speed alone."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from simfair.compiled import inner

CACHE_LINE = 64


@intrinsic
def borrowed(_: Any, held: Any) -> Any:
    """Arrays, perhaps in tuples, whose references are not counted. The caller's caller must hold the originals.

    Numba drops the counting from small functions only. In a large one it can take a tenth of the time.
    """

    def lend(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        parts = [lend(context, builder, part, builder.extract_value(value, i)) for i, part in enumerate(kind)]
        return context.make_tuple(builder, kind, parts)

    return held(held), lambda context, builder, _, values: lend(context, builder, held, values[0])


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def hint(context: Any, builder: Any, _: Any, values: Any) -> None:
        pointer, flag = context.get_value_type(types.voidptr), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(values[0], pointer), flag(0), flag(3), flag(1)])

    return types.void(address), hint


@inner
def prefetch(array: Any, row: int) -> None:
    """Start to bring a row into the processor's cache."""
    size = array.strides[0]
    for line in range(size // CACHE_LINE + 1):
        _prefetch(array.ctypes.data + row * size + line * CACHE_LINE)  # type: ignore[call-arg]
