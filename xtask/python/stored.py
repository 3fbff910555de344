"""Check steps on narrow and complex arrays against NumPy, then time them beside the peers on one CPU."""

import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace

from compare import checked_command, time_surestep
from peers import with_numba, with_numexpr, with_numpy
from timing import median_seconds
from workload import Workload

REAL = [
    Workload("scale", "y = a*x + b", {"x": [0, 4000]}, {"a": 1e-4, "b": -0.1}, ["y"]),
    Workload("product", "y = x*w + x", {"x": [0, 200], "w": [0, 200]}, {}, ["y"]),
    Workload("NDVI", "y = (a*nir - a*red)/(a*nir + a*red)", {"nir": [1, 9000], "red": [1, 9000]}, {"a": 1e-4}, ["y"]),
    Workload("sigmoid", "y = 1/(1 + exp(-a*x))", {"x": [0, 4000]}, {"a": 1e-3}, ["y"]),
]
COMPLEX = [
    Workload("multiply-add", "y = a*b + c", {name: [-1, 1] for name in "abc"}, {}, ["y"], "complex128", "complex128"),
    Workload("exp", "y = exp(z)", {"z": [-6, 6]}, {}, ["y"], "complex128", "complex128"),
]


def ours(workload: Workload, size: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = checked_command([sys.argv[1], "--threads=1"], workload, workload.random_inputs(size), folder)
        return time_surestep(command)["step_ns"] / size


def theirs(prepare: Callable, workload: Workload, size: int) -> float:
    call = prepare(workload, workload.random_inputs(size), 1)
    call()
    return median_seconds(call) * 1e9 / size


def main() -> None:
    # The peers size their pools when they are imported.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])

    size = 1 << 24
    print("| Program | Input | ns an element | Over float64 | Over numexpr | Over Numba |")
    for plain in REAL:
        wide = ours(plain, size)
        for input_type in ["float32", "uint16"]:
            workload = replace(plain, input_type=input_type, output_type="float32")
            own = ours(workload, size)
            others = [wide, *(theirs(peer, workload, size) for peer in [with_numexpr, with_numba])]
            print(f"| {plain.name} | {input_type} | {own:.2f} |", *(f"{other / own:.2f} |" for other in others))
    print("| Program | Elements | ns an element | Over NumPy | Over numexpr |")
    for workload in COMPLEX:
        for size in [1 << 10, 1 << 16, 1 << 23]:
            own = ours(workload, size)
            others = [theirs(peer, workload, size) for peer in [with_numpy, with_numexpr]]
            print(f"| {workload.name} | {size:,} | {own:.2f} |", *(f"{other / own:.2f} |" for other in others))


if __name__ == "__main__":
    main()
