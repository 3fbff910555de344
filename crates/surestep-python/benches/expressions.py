"""`evaluate` beside numexpr's. Both look up the caller's variables."""

import numexpr
import numpy as np

import surestep
from benches.timing import print_row, statement_seconds, summarize
from programs.program import assert_agree

EXPRESSIONS = [
    "a + b",
    "2*a + 3*b",
    "a*b - 4.1*a > 2.5*b",
    "((.25*a + .75)*a - 1.5)*a - 2",
    "where(a > b, a*c, b - c)",
    "sqrt(a**2 + b**2 + c**2)",
    "sin(a)**2 + cos(b)**2",
    "exp(-a*b)*log1p(c)",
    "sum(a*b)",
    "(i*3 + j) % 7",
    "f*f + 2*f*g",
]
# These overwrite `a`, and leave its values near what they were.
IN_PLACE = ["a + 1e-9*b", "a + z"]
SIZES = [10**power for power in range(3, 8)]


def arrays(size: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    doubles = {name: rng.random(size) for name in "abc"} | {"z": np.full(size, 1e-9)}
    singles = {name: rng.random(size, np.float32) for name in "fg"}
    return doubles | singles | {name: rng.integers(0, 1000, size) for name in "ij"}


def report() -> None:
    numexpr.set_num_threads(1)
    inputs = [arrays(size) for size in SIZES]
    ratios: dict[str, float] = {}
    print_row("Speed-up over numexpr", *(f"{size:,}" for size in SIZES))
    for text in EXPRESSIONS + IN_PLACE:
        out, row = ", out=a" if text in IN_PLACE else "", []
        for names in inputs:
            assert_agree([surestep.evaluate(text, names)], [numexpr.evaluate(text, names)])
            ours, theirs = (
                statement_seconds(f"evaluate({text!r}{out})", names | {"evaluate": evaluate})
                for evaluate in (surestep.evaluate, numexpr.evaluate)
            )
            row.append(theirs / ours)
        ratios |= {f"{text} on {size:,}": ratio for size, ratio in zip(SIZES, row, strict=True)}
        print_row(text + out, *(f"{ratio:.2f}" for ratio in row))
    summarize("evaluate beside numexpr", ratios)
