"""Check networks and attention against NumPy, then time them on one CPU beside it, JAX's jit and torch.compile."""

import argparse
import os
import statistics

# The BLAS reads this when NumPy is imported.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

import isa
from step_programs import Step
from steps import PEERS, compare
from timing import keep_freed_memory

Shape = tuple[int, ...]


def fixed(name: str, text: str, **shapes: Shape) -> Step:
    return Step(name, text, lambda _: shapes, small=0, large=0)


def network(rows: int, inputs: int, hidden: int, outputs: int) -> Step:
    text = "h = x @ w1/64 + b1; y = 0.5*h*(1 + np.tanh(0.7978845608*(h + 0.044715*h*h*h))) @ w2 + b2"
    shapes = {"w1": (inputs, hidden), "b1": (hidden,), "w2": (hidden, outputs), "b2": (outputs,)}
    return fixed(f"network_{rows}_{hidden}", text, x=(rows, inputs), **shapes)


def attention(length: int) -> Step:
    text = (
        "t = np.arange(q.shape[1]); s = np.where(t[:, None] >= t, q @ k.transpose(0, 2, 1)*0.125, -np.inf)\n"
        "e = np.exp(s - s.max(axis=-1, keepdims=True)); y = e/e.sum(axis=-1, keepdims=True) @ v"
    )
    return fixed(f"attention_{length}", text, **dict.fromkeys("qkv", (6, length, 64)))


NETWORKS = [network(64, 64, 256, 10), network(1024, 256, 1024, 256), attention(64), attention(1024)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli")
    parser.add_argument("--isa", choices=isa.CHOICES, default="auto", help="for Surestep and the peers")
    parser.add_argument("--dtypes", nargs="+", choices=["float64", "float32"], default=["float64", "float32"])
    options = parser.parse_args()
    isa.hold_peers_to(options.isa)
    cpus = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cpus[:1])
    keep_freed_memory()

    for dtype in options.dtypes:
        ratios = []
        for step in NETWORKS:
            arrays = step.random_inputs(0, dtype)
            calls = {name: prepare(step, arrays) for name, prepare in PEERS.items()}
            ratios.append(compare([options.cli, f"--isa={options.isa}"], step, arrays, calls, cpus))
        print(f"{dtype}: geometric mean {statistics.geometric_mean(ratios):.2f}x, worst {min(ratios):.2f}x\n")


if __name__ == "__main__":
    main()
