"""The two small matrix products in which PDM spends most of its time. The method can be read without them.

Each instruction here works on 8 image pairs, and the sums stay in registers. Neither BLAS nor numba's loops
do that, and with them PDM takes 1.7 times as long. So these are written in LLVM's vectors, which suit any
processor. Arrays are float32 with a contiguous last axis. No shape is checked.

Numba does not notice a change here: after one, delete the `__pycache__` folder beside this file.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

ROWS, LANES = 11, 8
HALF = ROWS // 2 + 1
VECTOR, INDEX, FUSED = ir.VectorType(ir.FloatType(), LANES), cgutils.intp_t, ["contract"]


def _access(context: Any, code: Any, signature: Any, values: Any) -> tuple[Any, Any, Any]:
    """Functions to load a row of argument n, store one, and copy one of its numbers into every lane."""

    def at(n: int, place: tuple, kind: Any) -> Any:
        array = context.make_array(signature.args[n])(context, code, values[n])
        index = [INDEX(i) if isinstance(i, int) else i for i in place]
        pointer = cgutils.get_item_pointer(context, code, signature.args[n], array, index)
        return code.bitcast(pointer, kind.as_pointer())

    def load(n: int, *place: Any) -> Any:
        return code.load(at(n, (*place, 0), VECTOR), align=4)

    def store(n: int, row: int, vector: Any) -> None:
        code.store(vector, at(n, (row, 0), VECTOR), align=4)

    def spread(n: int, place: Any) -> Any:
        one = code.load(at(n, (place,), ir.VectorType(VECTOR.element, 1)), align=4)
        return code.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)([0] * LANES))

    return load, store, spread


def _multiply(_: Any, a: Any, step: Any, b: Any, out: Any, scales: Any) -> Any:
    """`out[i] = a[i * step :][:n] @ b` for b (n, 8) and 11 rows i, times `scales[i]` unless that is None."""

    def write(context: Any, code: Any, signature: Any, values: Any) -> None:
        load, store, spread = _access(context, code, signature, values)
        length = code.extract_value(context.make_array(b)(context, code, values[2]).shape, 0)
        sums = [cgutils.alloca_once_value(code, VECTOR([-0.0] * LANES)) for _ in range(ROWS)]
        with cgutils.for_range(code, length) as loop:
            lanes = load(2, loop.index)
            for i, total in enumerate(sums):
                weight = spread(0, code.add(code.mul(values[1], INDEX(i)), loop.index))
                term = code.fmul(weight, lanes, flags=FUSED)
                code.store(code.fadd(code.load(total), term, flags=FUSED), total)
        for i, total in enumerate(map(code.load, sums)):
            store(3, i, total if scales == types.none else code.fmul(total, spread(4, i)))

    return types.void(a, types.intp, b, out, scales), write


def _blur(_: Any, weights: Any, b: Any, out: Any, scales: Any) -> Any:
    """`out[:] = a @ b` for b (11, 8), in half the multiplications, if `a` is the same turned upside down.

    The even and odd parts of b go separately. `weights` (2, 6, 6, 8) holds those of a's rows, in each lane.
    The lanes are multiplied by the 8 `scales`, unless that is None.
    """

    def write(context: Any, code: Any, signature: Any, values: Any) -> None:
        load, store, _ = _access(context, code, signature, values)

        def dot(part: int, i: int, rows: list) -> Any:
            terms = [code.fmul(load(0, part, i, k), row, flags=FUSED) for k, row in enumerate(rows)]
            return reduce(lambda total, term: code.fadd(total, term, flags=FUSED), terms)

        rows = [load(1, k) if scales == types.none else code.fmul(load(1, k), load(3)) for k in range(ROWS)]
        evens = [code.fadd(rows[k], rows[-1 - k]) for k in range(HALF - 1)] + [rows[HALF - 1]]
        odds = [code.fsub(rows[k], rows[-1 - k]) for k in range(HALF - 1)]
        for i in range(HALF):
            even, odd = dot(0, i, evens), dot(1, i, odds)
            store(2, i, code.fadd(even, odd))
            store(2, ROWS - 1 - i, code.fsub(even, odd))

    return types.void(weights, b, out, scales), write


multiply: Any = intrinsic(_multiply)
blur: Any = intrinsic(_blur)
