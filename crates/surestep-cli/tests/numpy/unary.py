"""Every function of one argument on every type, and every cast."""

import numpy as np
from elementwise import APPROXIMATE, BFLOAT16, BINARY_FUNCTIONS, TYPES, check, check_verdicts, edges
from engines import Case, Outcome
from judge import EXACT, ONLY, Judge, is_finite

FUNCTIONS = """abs fabs sign signbit floor ceil trunc rint fix round square reciprocal sqrt isnan isinf isfinite conj
    real imag logical_not invert nan_to_num""".split()
FUNCTIONS += [name for name in APPROXIMATE if name not in [*BINARY_FUNCTIONS, "power"]]
FORMS = [("negative", "y = -x"), ("positive", "y = +x"), ("invert", "y = ~x"), ("abs", "y = abs(x)")]
FORMS += [(function, f"y = np.{function}(x)") for function in FUNCTIONS]
# ml_dtypes has loops for these, and leaves the rest to NumPy's float32.
ON_BFLOAT16 = "negative abs floor ceil trunc rint square reciprocal sqrt exp log tanh isnan".split()


def check_cast(judge: Judge, source: np.dtype, target: np.dtype) -> None:
    x = edges(source)
    if source.kind == "f" and target.kind in "iu":
        ends = np.array([np.iinfo(target).min, np.iinfo(target).max], float)
        x = np.concatenate([x, (ends[:, None] + [-1, -0.5, 0, 0.5, 1]).ravel().astype(source)])
    case = Case(f"y = x.astype({'' if target == BFLOAT16 else 'np.'}{target})", {"x": x})
    if ONLY not in case.program:
        return
    result = x.astype(target)
    tainted = ~is_finite(x) | ~is_finite(result)
    if source.kind not in "biu" and target.kind in "iu":
        # NumPy leaves these to the CPU. Here they are the nearest, or 0 for NaN.
        low, high = int(np.iinfo(target).min), int(np.iinfo(target).max)
        whole = [int(value) for value in np.nan_to_num(x.astype(complex).real)]
        result = np.array([min(max(value, low), high) for value in whole], target)
        tainted |= [not low <= value <= high for value in whole]
    if judge.expect(case, Outcome("outputs", arrays=[result])):
        check_verdicts(judge, case, result, EXACT, ~tainted, tainted, refusals=4)


def main() -> None:
    judge = Judge()
    for function, program in FORMS:
        for dtype in [*TYPES, *[BFLOAT16] * (function in ON_BFLOAT16)]:
            # NumPy refuses `+` on truth values. Here it changes nothing.
            if (function, dtype) != ("positive", bool):
                check(judge, function, Case(program, {"x": edges(dtype)}), [edges(dtype)], refusals=3)
    for source in [*TYPES, BFLOAT16]:
        for target in [*TYPES, BFLOAT16]:
            check_cast(judge, source, target)
    judge.finish()


if __name__ == "__main__":
    main()
