"""Test Surestep on an NVIDIA GPU, and time it beside a copy, torch.compile, JAX and CuPy. It needs no network.

`cargo xtask gpu` puts this script in a folder with the programs that it runs. It needs pytest, torch, jax and cupy.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import product
from pathlib import Path

import numpy as np
from gpu_peers import GRAPH, Times, time_peers
from gpu_programs import ALL_STEPS, BOUND_BY_MEMORY, DTYPES, SIZES, inputs_of
from step_programs import Step

HERE = Path(__file__).parent
PARTS = ["tests", "timing", "peers"]


def run_test(command: list[str], environment: dict[str, str]) -> bool:
    environment = {**os.environ, "SURESTEP_TEST_DEVICE": "cuda", "RUST_BACKTRACE": "0", **environment}
    done = subprocess.run(
        [HERE / command[0], *command[1:]], check=False, env=environment, capture_output=True, text=True
    )
    report = done.stdout.strip().rpartition("\n")[2] if done.returncode == 0 else (done.stdout + done.stderr)[-3000:]
    print(f"{' '.join(command)}: {report}", flush=True)
    return done.returncode == 0


def command_agrees(step: Step) -> bool:
    """Whether `surestep run` writes the same file on the GPU as on the CPU."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/inputs.npz", allow_pickle=False, **step.random_inputs(step.small, "float32"))
        for device in ["cpu", "cuda"]:
            arguments = ["-e", step.text, "inputs.npz", f"--device={device}", f"--out=y={device}.npy"]
            subprocess.run([HERE / "surestep", "run", *arguments], cwd=folder, check=True)
        return Path(folder, "cpu.npy").read_bytes() == Path(folder, "cuda.npy").read_bytes()


def run_tests(random_steps: int) -> bool:
    """The driver compiles for one thread of a process at a time, so the work is cut into many processes."""
    listed = subprocess.check_output([HERE / "device-tests", "--list", "--format=terse"], text=True).splitlines()
    names = [line.removesuffix(": test") for line in listed if not line.startswith("simulator::")]
    jobs: list[tuple[list[str], dict[str, str]]] = [(["golden-tests", "on_a_gpu"], {})]
    jobs += [(["device-tests", "--exact", name], {}) for name in names if not name.startswith("arrays::")]
    jobs += [(["device-tests", "arrays::"], {})]
    jobs += [([sys.executable, "-m", "pytest", "-q", "--tb=short", str(HERE / "python/test_device.py")], {})]
    for first in range(0, random_steps, 100):
        for name, count in [("small_steps_on_a_gpu", 80), ("many_tiles_on_a_gpu", 20)]:
            jobs.append((["steps-tests", name], {"SURESTEP_FIRST_CASE": str(first), "PROPTEST_CASES": str(count)}))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        tests, commands = pool.map(lambda job: run_test(*job), jobs), pool.map(command_agrees, ALL_STEPS[:3])
        have_passed, agree = all(list(tests)), all(list(commands))
    print(f"`surestep run --device cuda` {'writes' if agree else 'DOES NOT write'} the CPU's files")
    return have_passed and agree


def time_surestep(cases: list[tuple[Step, str, str]]) -> list[dict[str, int]]:
    with tempfile.NamedTemporaryFile("w") as file:
        for step, dtype, size in cases:
            inputs = [asdict(own) for own in inputs_of(step, size, dtype)]
            print(json.dumps({"text": step.text, "inputs": inputs, "outputs": step.outputs}), file=file, flush=True)
        # Without the driver's cache on disk, the first run shows what compiling costs.
        environment = {**os.environ, "CUDA_CACHE_DISABLE": "1"}
        printed = subprocess.check_output([HERE / "device-bench", file.name], env=environment, text=True)
    return [json.loads(line) for line in printed.splitlines()]


def report(dtype: str, size: str, rows: list[tuple[Step, dict[str, int]]], peers: Times) -> None:
    print(f"\n{dtype}, {size}: microseconds a step, share of a copy's speed, and speed-up over the fastest peer")
    ratios: dict[str, list[float]] = {"of a copy": [], "the fastest peer": [], "the fastest without a graph": []}
    for step, ours in rows:
        share, times = ours["copy_ns"] / ours["step_ns"], peers.get((step.name, dtype, size), {})
        line = f"{step.name:19} {ours['step_ns'] / 1e3:7.1f} {share:4.0%} first {ours['first_ns'] / 1e6:4.0f} ms"
        if step.name in BOUND_BY_MEMORY:
            ratios["of a copy"].append(share)
        if times:
            speed_ups = {peer: seconds * 1e9 / ours["step_ns"] for peer, seconds in times.items()}
            ratios["the fastest peer"].append(min(speed_ups.values()))
            ratios["the fastest without a graph"].append(min(by for peer, by in speed_ups.items() if peer != GRAPH))
            line += f" {min(speed_ups.values()):5.2f}x " + " ".join(
                f"{peer} {at * 1e6:.1f}" for peer, at in times.items()
            )
        print(line)
    for name, values in ratios.items():
        if values:
            print(f"  geometric mean {statistics.geometric_mean(values):.2f}x {name}, worst {min(values):.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--only", nargs="+", choices=[step.name for step in ALL_STEPS], metavar="NAME")
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=DTYPES)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--random-steps", type=int, default=1000, metavar="N")
    options = parser.parse_args()

    have_passed = "tests" not in options.parts or run_tests(options.random_steps)
    if "timing" in options.parts:
        steps = [step for step in ALL_STEPS if step.name in (options.only or [step.name])]
        cases = list(product(options.dtypes, options.sizes))
        ours = iter(time_surestep([(step, dtype, size) for dtype, size in cases for step in steps]))
        peers = time_peers([step.name for step in steps], cases) if "peers" in options.parts else {}
        for dtype, size in cases:
            report(dtype, size, [(step, next(ours)) for step in steps], peers)
    sys.exit(0 if have_passed else 1)


if __name__ == "__main__":
    main()
