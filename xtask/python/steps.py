"""Check steps with reductions against NumPy, then time them beside JAX's jit on one CPU."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from typing import Any

import numpy as np
from compare import median_seconds

STEPS = {
    "softmax": ("e = np.exp(x - np.max(x, axis=1, keepdims=True)); y = e/np.sum(e, axis=1, keepdims=True)", "y"),
    "layer norm": (
        "d = x - np.mean(x, axis=1, keepdims=True); y = d/np.sqrt(np.mean(d*d, axis=1, keepdims=True) + 1e-5)",
        "y",
    ),
    "clipped AdamW": (
        (
            "g = x*np.minimum(1, 1/np.sqrt(np.sum(x*x))); m = 0.9*w + 0.1*g; v = 0.99*w + 0.01*g*g;"
            "y = 0.999*w - 0.01*m/(np.sqrt(v) + 1e-8)"
        ),
        "mvy",
    ),
    "pairwise distances": ("y = np.sqrt(np.sum((np.expand_dims(p, 1) - q)**2, axis=2))", "y"),
    "column statistics": ("m = np.mean(x, axis=0); y = np.sqrt(np.mean((x - m)**2, axis=0))", "my"),
}


def evaluate(library: Any, text: str, outputs: str, arrays: dict[str, Any]) -> list[Any]:
    names = {"np": library, **arrays}
    exec(text, names)
    return [names[name] for name in outputs]


def surestep_seconds(cli: str, text: str, outputs: str, arrays: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["-e", text, "--threads=1", *(f"--out={name}={folder}/out_{name}.npy" for name in outputs)]
        for name, array in arrays.items():
            np.save(f"{folder}/{name}.npy", array)
            arguments.append(f"{name}={folder}/{name}.npy")
        subprocess.run([cli, "run", *arguments], check=True)
        for name, expected in zip(outputs, evaluate(np, text, outputs, arrays)):
            np.testing.assert_allclose(np.load(f"{folder}/out_{name}.npy"), expected, rtol=1e-10, atol=1e-12)
        return float(json.loads(subprocess.check_output([cli, "bench", *arguments]))["step_ns"]) * 1e-9


def jax_seconds(text: str, outputs: str, arrays: dict[str, Any]) -> float:
    # JAX sizes its pool when it is imported.
    import jax

    jax.config.update("jax_enable_x64", True)
    step, placed = jax.jit(partial(evaluate, jax.numpy, text, outputs)), jax.device_put(arrays)
    jax.block_until_ready(step(placed))
    return median_seconds(lambda: jax.block_until_ready(step(placed)))


def main() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    random = np.random.default_rng(0)
    for rows, columns in [(64, 128), (2048, 1024)]:
        shapes = {"x": (rows, columns), "w": (rows, columns), "p": (rows, 3), "q": (columns, 3)}
        arrays = {name: random.uniform(0.5, 2.5, shape) for name, shape in shapes.items()}
        ratios = []
        for name, (text, outputs) in STEPS.items():
            ours = surestep_seconds(sys.argv[1], text, outputs, arrays)
            ratios.append(jax_seconds(text, outputs, arrays) / ours)
            print(f"{name}, {rows} x {columns}: {ours * 1e6:.1f} us, {ratios[-1]:.2f}x JAX")
        print(f"geometric mean: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
