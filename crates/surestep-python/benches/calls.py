"""Fixed costs: a call on tiny arrays, and the import."""

import statistics
import subprocess
import sys

import numpy as np

import surestep
from benches.timing import duration, print_row, statement_seconds
from programs.program import Array

IMPORT = "import time, numpy; start = time.perf_counter(); import surestep; print(time.perf_counter() - start)"


def blend(x: Array, y: Array, share: float) -> Array:
    return share * x + (1 - share) * y


def report() -> None:
    ways = {"NumPy": blend, "jit": surestep.jit(blend), "replayed": surestep.jit(blend, replay=True)}
    for name, function in ways.items():
        seconds = statement_seconds("f(x, y, 0.25)", {"f": function, "x": np.ones(8), "y": np.ones(8)})
        print_row(f"A call on 8 elements, {name}", duration(seconds))
    imports = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(5)]
    print_row("import surestep, after NumPy", duration(statistics.median(imports)))
