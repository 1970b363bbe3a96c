"""About 32 digits from pairs of float64, high + low (Dekker 1971), and the few instructions that numba lacks.

fastmath would destroy these: each depends on the exact order of its roundings.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.kernels.compiler import routine

Pair = tuple[float, float]


def _instruction(arity: int, build: Any) -> Callable[..., float]:
    """A function of floats that is these LLVM instructions."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build(builder, *arguments)

    typed = (types.float64(*[types.float64] * arity), generate)
    typers: list[Any] = [lambda _, a: typed, lambda _, a, b: typed, lambda _, a, b, c: typed]
    return intrinsic(typers[arity - 1])


def _exponent_only(builder: Any, value: Any) -> Any:
    bits = builder.and_(builder.bitcast(value, ir.IntType(64)), ir.Constant(ir.IntType(64), 0x7FF << 52))
    return builder.bitcast(bits, value.type)


def _calling(name: str, *flags: str) -> Any:
    def build(builder: Any, a: Any, b: Any) -> Any:
        function = builder.module.declare_intrinsic(name, [a.type], ir.FunctionType(a.type, [a.type] * 2))
        return builder.call(function, [a, b], fastmath=flags)

    return build


fma = _instruction(3, lambda builder, a, b, c: builder.fma(a, b, c))  # a * b + c, rounded once
power_of_two_below = _instruction(1, _exponent_only)  # of abs(a); 0 for a subnormal
# A loop that gathers a sum or an extreme vectorises only with these, which allow any order. No value may be NaN.
tally = _instruction(2, lambda builder, a, b: builder.fadd(a, b, flags=["reassoc"]))
larger = _instruction(2, _calling("llvm.maxnum", "nnan", "nsz"))
smaller = _instruction(2, _calling("llvm.minnum", "nnan", "nsz"))


@routine
def two_sum(a: float, b: float) -> Pair:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@routine
def add(a: Pair, b: Pair) -> Pair:
    total, error = two_sum(a[0], b[0])
    error += a[1] + b[1]
    high = total + error
    return high, error - (high - total)


@routine
def subtract(a: Pair, b: Pair) -> Pair:
    return add(a, (-b[0], -b[1]))


@routine
def multiply(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    return high, fma(a[0], b[1], fma(a[1], b[0], fma(a[0], b[0], -high)))


@routine
def divide(a: Pair, b: Pair) -> Pair:
    first = a[0] / b[0]
    return two_sum(first, subtract(a, multiply(b, (first, 0.0)))[0] / b[0])


@routine
def at(pairs: Array, k: int) -> Pair:
    """Entry k of an array (2, length) of high and low parts."""
    return pairs[0, k], pairs[1, k]


@routine
def put(pairs: Array, k: int, value: Pair) -> None:
    pairs[0, k], pairs[1, k] = value
