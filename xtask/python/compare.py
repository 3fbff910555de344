"""Check the surestep command against NumPy on each workload, then time it beside the peers."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import report
import workload as workloads
from timing import median_seconds
from workload import Arrays, Workload

NOT_IN_NUMEXPR = ("erf", "cbrt", "clip", "exp2", "square")
TABLE_START = "<!-- Written by cargo xtask bench peers. -->\n"


def assert_agrees(name: str, found: np.ndarray, expected: np.ndarray) -> None:
    if found.dtype.kind in "biu":
        np.testing.assert_array_equal(found, expected, err_msg=name, strict=True)
        return
    # In float32 a few ill-conditioned elements, such as the distances to antipodes, keep only half of their digits.
    relative, of_largest = (1e-3, 1e-5) if found.dtype == np.float32 else (1e-10, 1e-12)
    np.testing.assert_allclose(found, expected, rtol=relative, atol=of_largest * np.abs(expected).max(), err_msg=name)


def time_surestep(command: list[str], workload: Workload, arrays: Arrays) -> dict[str, int]:
    cli, *arguments = command
    arguments += ["-e", workload.program, *(f"{name}={value!r}" for name, value in workload.scalars.items())]
    with tempfile.TemporaryDirectory() as folder:
        for name, array in arrays.items():
            np.save(f"{folder}/in_{name}.npy", array)
            arguments.append(f"{name}={folder}/in_{name}.npy")
        arguments += [f"--out={name}={folder}/out_{name}.npy" for name in workload.outputs]
        arguments += ["--narrow=float32"] * (workload.output_type == "float32")
        subprocess.run([cli, "run", *arguments], check=True)
        for name, expected in zip(workload.outputs, workload.reference(arrays)):
            assert_agrees(name, np.load(f"{folder}/out_{name}.npy"), expected)
        return json.loads(subprocess.check_output([cli, "bench", *arguments]))


def measure(workload: Workload, size: int, peers: dict[str, Callable], options: argparse.Namespace) -> report.Row:
    arrays = workload.random_inputs(size)
    ours = time_surestep([options.cli, f"--threads={options.threads}", f"--isa={options.isa}"], workload, arrays)
    steps, compiles = {}, {}
    for name, prepare in peers.items():
        if name == "numexpr" and any(f"{function}(" in workload.program for function in NOT_IN_NUMEXPR):
            continue
        start = time.perf_counter()
        call = prepare(workload, arrays, options.threads)
        first = call()
        first_seconds = time.perf_counter() - start
        for found, expected in zip(first, workload.reference(arrays)):
            np.testing.assert_allclose(np.asarray(found), expected, rtol=1e-6, atol=1e-9, err_msg=name)
        seconds = median_seconds(call)
        steps[name], compiles[name] = seconds / size * 1e9, first_seconds - seconds
    print(f"{workload.name} at {size} is done", file=sys.stderr)
    peer_compile = min(compiles["Numba"], compiles["JAX"])
    return report.Row(workload.name, size, ours["step_ns"] / size, steps, ours["compile_ns"] * 1e-9, peer_compile)


def compare_widths(chosen: list[Workload], options: argparse.Namespace) -> None:
    command = [options.cli, f"--threads={options.threads}", f"--isa={options.isa}"]
    for size in options.sizes:
        print(f"| {size:,} elements | float64 | float32 | Speed-up |\n| --- | --- | --- | --- |")
        ratios = []
        for workload in chosen:
            # NumPy's root of a constant is a float64, which would widen all that it meets.
            weak = replace(workload, program=workload.program.replace("sqrt(2", "math.sqrt(2"))
            widths = [weak, replace(weak, input_type="float32")]
            wide, narrow = (time_surestep(command, each, each.random_inputs(size))["step_ns"] / size for each in widths)
            ratios.append(wide / narrow)
            print(f"| `{workload.name}` | {wide:.2f} | {narrow:.2f} | {wide / narrow:.2f}x |", flush=True)
        print(f"| Geometric mean | | | **{statistics.geometric_mean(ratios):.2f}x** |\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli")
    parser.add_argument("--workloads", type=Path, default=Path(__file__).with_name("workloads.json"))
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1 << 16, 1 << 23])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--isa", choices=["auto", "avx2"], default="auto", help="for Surestep and gcc")
    parser.add_argument("--docs", type=Path, help="the folder of performance.md, whose table and chart to replace")
    parser.add_argument("--float32", action="store_true", help="compare float32 with float64, instead of with peers")
    options = parser.parse_args()
    chosen = [each for each in workloads.load(options.workloads) if each.name in (options.only or [each.name])]

    # The peers size their pools when they are imported.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    if options.float32:
        compare_widths(chosen, options)
        return
    import gcc
    import peers as jits

    peers: dict[str, Callable] = {"NumPy": jits.with_numpy, "numexpr": jits.with_numexpr, "Numba": jits.with_numba}
    peers |= {"JAX": jits.with_jax, "gcc": partial(gcc.with_gcc, isa=options.isa)}
    rows = [measure(workload, size, peers, options) for size in options.sizes for workload in chosen]
    table = report.table(rows, list(peers))
    print(table)
    if options.docs:
        page = options.docs / "performance.md"
        before, rest = page.read_text().split(TABLE_START)
        page.write_text(before + TABLE_START + "\n" + table + rest[rest.index("\n#") :])
        report.chart(rows, options.docs / "performance.svg")


if __name__ == "__main__":
    main()
