"""Check integer, bit and image formulas against NumPy, then time them on one CPU beside Numba.

Surestep checks every operation for overflow. Numba checks nothing, and gets the better of two forms: a loop over
elements, and a ufunc.
"""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from step_programs import Step
from steps import ROUNDS, Arrays, checked_arguments, surestep_seconds, with_numpy
from timing import median_seconds

BYTE = ("uint8", 256)
SIZES = {"in cache": 1 << 15, "from memory": 1 << 24}


@dataclass(frozen=True)
class Formula:
    name: str
    expression: str
    """Means the same for arrays and for single elements."""
    inputs: dict[str, tuple[str, int]]
    """The type of each, and a number that its elements are below."""


FORMULAS = [
    Formula("luma", "np.uint8((77*np.uint16(r) + 150*np.uint16(g) + 29*np.uint16(b) + 128) >> 8)", dict.fromkeys("rgb", BYTE)),
    Formula("alpha_blend", "np.uint8((np.uint16(p)*a + np.uint16(q)*(255 - a) + 127)//255)", dict.fromkeys("pqa", BYTE)),
    Formula("saturating_add", "np.uint8(np.minimum(np.uint16(p) + q, 255))", dict.fromkeys("pq", BYTE)),
    Formula("changed_pixels", "np.maximum(p, q) - np.minimum(p, q) > 30", dict.fromkeys("pq", BYTE)),
    Formula("pack_rgb565", "(np.uint16(r >> 3) << 11) | (np.uint16(g >> 2) << 5) | (b >> 3)", dict.fromkeys("rgb", BYTE)),
    Formula("quality_flags", "(((flags >> 3) & 3) == 2) | ((flags & 1) != 0)", {"flags": ("uint16", 1 << 16)}),
    Formula("order_total", "count*price + fee - price//10", dict.fromkeys(["count", "price", "fee"], ("int32", 30_000))),
    Formula("hour_of_day", "time//1000000000 % 86400//3600", {"time": ("int64", 2 * 10**18)}),
]  # fmt: skip


def with_numba(formula: Formula, arrays: Arrays, expected: np.ndarray) -> list[Callable[[], Any]]:
    # Numba sizes its pool when it is imported.
    import numba

    names, scope = ", ".join(arrays), dict[str, Any](np=np)
    exec(f"def element({names}): return {formula.expression}", scope)
    ufunc = numba.vectorize([numba.from_dtype(expected.dtype)(*(numba.from_dtype(x.dtype) for x in arrays.values()))])
    vectorized = ufunc(scope["element"])
    scope["element"] = numba.njit(scope["element"], inline="always", error_model="numpy")
    elements = ", ".join(f"{name}[index]" for name in arrays)
    exec(f"def loop({names}, out):\n for index in range(out.size): out[index] = element({elements})", scope)
    loop, out = numba.njit(scope["loop"], error_model="numpy"), np.empty_like(expected)
    arguments = (*arrays.values(), out)
    calls = [lambda: loop(*arguments), lambda: vectorized(*arguments)]
    for call in calls:
        out[:] = 0
        call()
        np.testing.assert_array_equal(out, expected)
    return calls


def compare(cli: list[str], formula: Formula, size: int, cpu: int) -> float:
    """Print a row, and return the speed-up."""
    random = np.random.default_rng(0)
    arrays = {name: random.integers(0, bound, size).astype(dtype) for name, (dtype, bound) in formula.inputs.items()}
    step = Step(formula.name, f"y = {formula.expression}", lambda n: dict.fromkeys(arrays, (n,)), size, size)
    [expected] = with_numpy(step, arrays)()
    calls, our_times, their_times = with_numba(formula, arrays, expected), [], []
    with tempfile.TemporaryDirectory() as folder:
        arguments = checked_arguments(cli, step, arrays, folder)
        np.testing.assert_array_equal(np.load(f"{folder}/out_y.npy"), expected)
        # In turns, so that a busy moment falls on both.
        for _ in range(ROUNDS):
            our_times.append(surestep_seconds(cli[0], arguments, [cpu]))
            their_times.append(min(median_seconds(call) for call in calls))
    ours, theirs = (statistics.median(times) / size * 1e9 for times in (our_times, their_times))
    print(f"| `{formula.name}` | {ours:.3f} | {theirs:.3f} | {theirs / ours:.2f}x |", flush=True)
    return theirs / ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli")
    parser.add_argument("--isa", default="auto", help="for Surestep only")
    parser.add_argument("--only", nargs="+", choices=[formula.name for formula in FORMULAS], metavar="NAME")
    options = parser.parse_args()
    cpu = min(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cpu])
    chosen = [formula for formula in FORMULAS if formula.name in (options.only or [formula.name])]
    for place, size in SIZES.items():
        print(f"| {size:,} elements, {place} | Surestep, ns | Numba, ns | Speed-up |\n| --- | --- | --- | --- |")
        ratios = [compare([options.cli, f"--isa={options.isa}"], formula, size, cpu) for formula in chosen]
        print(f"| Geometric mean | | | **{statistics.geometric_mean(ratios):.2f}x** |\n")


if __name__ == "__main__":
    main()
