"""Edge values of each type, and the check of one elementwise call: its type, its values and its verdict."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
from engines import Case, Inputs, Outcome, in_numpy
from judge import EXACT, ONLY, Judge, Tolerance, generator, is_finite

INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = [np.dtype(name) for name in ("float16", "float32", "float64")]
TYPES = [np.dtype(bool), *INTEGERS, *FLOATS, np.dtype("complex64"), np.dtype("complex128")]
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)

OPERATORS = {
    "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "//": "floor_divide", "%": "remainder", "**": "power",
    "<<": "left_shift", ">>": "right_shift", "&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor",
    "==": "equal", "!=": "not_equal", "<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal",
}  # fmt: skip
BINARY_FUNCTIONS = """minimum maximum fmin fmax fmod copysign nextafter hypot arctan2 logaddexp heaviside float_power
    isclose logical_and logical_or logical_xor""".split()
APPROXIMATE = """exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh
    arctanh cbrt deg2rad rad2deg angle power float_power hypot arctan2 logaddexp""".split()
# NumPy's choice between 0 and -0 depends on the CPU.
EITHER_ZERO = ["minimum", "maximum", "fmin", "fmax", "clip"]
NEVER_TAINTED = ["isnan", "isinf", "isfinite"]
# Their job is to guard against some nonfinite operands. The spellings test checks which.
GUARDS = ["fmin", "fmax", "nan_to_num", "isclose", "heaviside"]
# As in NumPy, the difference of their operands can overflow on the way.
SUBTRACTING = ["logaddexp", "isclose"]
UNBOUNDED: dict[str, Callable[..., int]] = {
    "add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "negative": operator.neg, "abs": abs,
    "square": lambda a: a * a, "power": lambda a, b: a ** min(b, 66 + b % 2), "floor_divide": lambda a, b: a // (b or 1),
}  # fmt: skip
DIVISIONS = ["floor_divide", "remainder", "fmod", "reciprocal"]


@cache
def edges(dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high, bits = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max), 8 * dtype.itemsize
        root = 1 << bits // 2
        wanted = [
            0,
            1,
            2,
            3,
            7,
            -1,
            -2,
            -7,
            bits - 1,
            bits,
            root - 1,
            root,
            high // 2 + 1,
            high - 1,
            high,
            low,
            low + 1,
        ]
        return np.array(sorted({value for value in [*wanted, 2**53 + 1] if low <= value <= high}), dtype)
    if dtype.kind == "c":
        return np.array([0, 1, -1, 2, 1j, 0.5 - 0.25j, -3 + 4j, -0.1 - 2.5j, 1e-3 + 7j, 0.9, complex(np.nan, 1)], dtype)
    limits = ml_dtypes.finfo(dtype)
    extremes = [float(limits.smallest_subnormal), float(limits.max), -float(limits.max), np.inf, -np.inf, np.nan]
    return np.array([0, -0.0, 1, -1, 0.5, 2, 2.5, -3.5, 0.1, 0.9, 7, -100.25, 300, *extremes]).astype(dtype)


def tolerance_of(function: str, operands: list[np.ndarray]) -> Tolerance:
    """Wide enough for NumPy's own errors. The accuracy survey holds each function to its stated bound."""
    if any(operand.dtype.kind == "c" for operand in operands):
        return Tolerance(ulps=2000 if "power" in function else 16)
    if function in APPROXIMATE:
        return Tolerance(ulps=8)
    return Tolerance(signed_zeros=False) if function in EITHER_ZERO else EXACT


def taints(function: str, operands: list[np.ndarray], result: np.ndarray) -> np.ndarray:
    """The manual's rule, for operands that have the result's shape."""
    if function in NEVER_TAINTED:
        return np.zeros(result.shape, bool)
    bad = [~is_finite(operand) for operand in operands]
    if function == "where":
        return bad[0] | np.where(operands[0], bad[1], bad[2]) | ~is_finite(result)
    tainted = np.logical_or.reduce([*bad, ~is_finite(result)])
    if function in ("logical_and", "logical_or"):
        for operand, is_bad in zip(operands, bad, strict=True):
            tainted &= is_bad | (operand.astype(bool) != (function == "logical_or"))
    if result.dtype.kind in "iu" and function in UNBOUNDED:
        rows = zip(*(map(int, operand.tolist()) for operand in operands), strict=True)
        tainted |= [UNBOUNDED[function](*row) != wrapped for row, wrapped in zip(rows, result.tolist(), strict=True)]
    if result.dtype.kind in "iu" and function in DIVISIONS:
        tainted |= operands[-1] == 0
    return tainted


def pick(inputs: Inputs, elements: Any) -> Inputs:
    return {name: value[elements] if np.ndim(value) else value for name, value in inputs.items()}


def check(judge: Judge, function: str, case: Case, operands: list[Any], refusals: int = 1) -> None:
    """`operands` are the values that `function` is given: arrays of one length, or single values."""
    if ONLY not in case.program:
        return
    expected = in_numpy(case)
    if expected.kind != "outputs":
        judge.expect(case, expected)
        return
    [result] = expected.arrays
    arrays = [np.broadcast_to(operand, result.shape) for operand in operands]
    tainted, tolerance = taints(function, arrays, result), tolerance_of(function, arrays)
    are_finite = np.logical_and.reduce([is_finite(array) for array in arrays])
    # The special cases of complex functions differ between C libraries, and so does the integer 1/0.
    is_complex = any(array.dtype.kind == "c" for array in arrays)
    is_loose = is_complex or (function == "reciprocal" and result.dtype.kind in "iu")
    if judge.expect(case, expected, tolerance, where=~tainted & are_finite if is_loose else True):
        is_judged = are_finite if function in GUARDS else np.ones(result.shape, bool)
        if function in SUBTRACTING:
            is_judged = is_judged & (abs(arrays[0].astype(complex)) < 1000) & (abs(arrays[1].astype(complex)) < 1000)
        check_verdicts(judge, case, result, tolerance, is_judged & ~tainted, is_judged & tainted, refusals)


def check_verdicts(
    judge: Judge, case: Case, result: np.ndarray, tolerance: Tolerance, clean: Any, tainted: Any, refusals: int
) -> None:
    """The clean elements pass together. Each of a few tainted ones refuses the step when it is put among them."""
    case, passing = replace(case, nonfinite="refuse"), np.flatnonzero(clean)
    if len(passing):
        expected = Outcome("outputs", arrays=[result[passing]])
        judge.expect(replace(case, inputs=pick(case.inputs, passing)), expected, tolerance)
    random = generator(case.program + result.dtype.name)
    for offender in random.permutation(np.flatnonzero(tainted))[:refusals]:
        elements = passing.copy() if len(passing) else np.array([offender])
        elements[random.integers(len(elements))] = offender
        found = judge.run(replace(case, inputs=pick(case.inputs, elements)))
        if found.kind != "refused":
            alone = replace(case, inputs=pick(case.inputs, [offender]))
            judge.fault(alone, f"{found.kind} [{found.message}], but it is tainted")


def all_pairs(first: np.dtype, second: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    return np.repeat(edges(first), len(edges(second))), np.tile(edges(second), len(edges(first)))


def binary_forms() -> list[tuple[str, str]]:
    """Each function, and its text with a `{}` for each operand."""
    infix = [(function, f"y = {{}} {symbol} {{}}") for symbol, function in OPERATORS.items()]
    return infix + [(function, f"y = np.{function}({{}}, {{}})") for function in BINARY_FUNCTIONS]
