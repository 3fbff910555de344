"""Every operator and function of several arguments, on every pair of array types."""

from itertools import product

import numpy as np
from elementwise import BFLOAT16, TYPES, all_pairs, binary_forms, check
from engines import Case
from judge import Judge

ON_BFLOAT16 = "add subtract multiply divide less equal minimum maximum".split()


def main() -> None:
    judge = Judge()
    for function, form in binary_forms():
        program = form.format("a", "b")
        for first, second in [*product(TYPES, TYPES), *[(BFLOAT16, BFLOAT16)] * (function in ON_BFLOAT16)]:
            a, b = all_pairs(first, second)
            refusals = 8 if first == second else 1
            if function == "power" and np.result_type(a, b).kind == "i" and second.kind == "i":
                # One negative exponent is an error, which would hide the other powers.
                check(judge, function, Case(program, {"a": a, "b": b}), [a, b])
                a, b = a[b >= 0], b[b >= 0]
            if "power" in function and "c" in (first.kind, second.kind):
                # A huge exponent turns the angle so far that no digit is left.
                a, b = a[abs(b.astype(complex)) < 8], b[abs(b.astype(complex)) < 8]
            check(judge, function, Case(program, {"a": a, "b": b}), [a, b], refusals)
    for first, second in product(TYPES, TYPES):
        a, b = all_pairs(first, second)
        c = np.arange(len(a)) % 3 == 0
        check(judge, "where", Case("y = np.where(c, a, b)", {"c": c, "a": a, "b": b}), [c, a, b])
        if "c" not in (first.kind, second.kind):
            check(judge, "clip", Case("y = np.clip(a, b, c)", {"a": a, "b": b, "c": a[::-1]}), [a, b, a[::-1]])
    judge.finish()


if __name__ == "__main__":
    main()
