"""Literals and plain numbers, which are weak, on either side of every operator, beside an array of every type."""

from typing import Any

import numpy as np
from elementwise import TYPES, binary_forms, check, edges
from engines import Case
from judge import Judge, generator

# Each is at the edge of some type, or has a short cut as an exponent or a divisor.
NUMBERS: list[Any] = [
    True,
    0,
    1,
    2,
    3,
    -1,
    7,
    10,
    128,
    255,
    256,
    -129,
    1000,
    70000,
    2**31,
    2**53 + 1,
    -(2**63),
    2**63,
    2**64 - 1,
]
FRACTIONS: list[Any] = [0.0, 0.5, 2.0, -1.0, 0.9, -999.9, 1e-50, 1e300, 2j, 0.5 - 1j]


def converted(number: Any, function: str, dtype: np.dtype) -> Any:
    """The number as the function sees it, where that may have overflowed."""
    ufunc = getattr(np, function)
    if not isinstance(ufunc, np.ufunc) or isinstance(number, bool) or function.startswith("logical"):
        return number
    try:
        _, loop_type, _ = ufunc.resolve_dtypes((dtype, type(number), None))
    except TypeError:
        return number
    return np.asarray(number).astype(loop_type) if loop_type.kind in "fc" else number


def is_extension(function: str, number: Any, is_literal: bool) -> bool:
    """Whether NumPy refuses what has a plain meaning here."""
    is_truth = function.startswith("bitwise") and isinstance(number, float) and number in (0, 1) and not is_literal
    return is_truth or (function.startswith("logical") and abs(number) >= 2**63)


def check_number(judge: Judge, function: str, form: str, dtype: np.dtype, number: Any, is_literal: bool) -> None:
    text, inputs = (f"({number!r})", {}) if is_literal else ("s", {"s": number})
    x, seen = edges(dtype), converted(number, function, dtype)
    is_complex_power = "power" in function and (dtype.kind == "c" or isinstance(number, complex))
    if not is_complex_power or abs(number) < 8:
        check(judge, function, Case(form.format("x", text), {"x": x, **inputs}), [x, seen])
    if function == "power" and dtype.kind == "i":
        x = x[x >= 0]
    if is_complex_power:
        x = x[abs(x.astype(complex)) < 8]
    if "clip" in form:
        # Its first argument becomes an array, and so is not weak.
        seen = number
    check(judge, function, Case(form.format(text, "x"), {"x": x, **inputs}), [seen, x])


def main() -> None:
    judge = Judge()
    for function, form in [*binary_forms(), ("maximum", "y = np.clip({}, {}, None)")]:
        for dtype in TYPES:
            random = generator(form + dtype.name)
            for numbers, count in [(NUMBERS, 2), (FRACTIONS, 1)]:
                for index in random.choice(len(numbers), count, replace=False):
                    number = numbers[index]
                    # NumPy drops a bound of `clip` that is outside the type, which takes knowing its value.
                    is_literal = abs(number) >= 2**63 or "clip" in form or bool(random.integers(2))
                    if not is_extension(function, number, is_literal):
                        check_number(judge, function, form, dtype, number, is_literal)
    judge.finish()


if __name__ == "__main__":
    main()
