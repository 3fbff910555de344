"""Time the surestep command on a 2 GB file under a memory limit, beside copying that file."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np

SIDE = 1 << 14
ROUNDS = 3


def measure(command: list[str]) -> tuple[float, int]:
    """Seconds, and the most kilobytes resident."""
    # A child of this process would start with its memory.
    timed = ["/usr/bin/time", "--format=%M", *command]
    start = time.perf_counter()
    report = subprocess.run(timed, check=True, capture_output=True, text=True).stderr
    seconds = time.perf_counter() - start
    if os.path.exists("y.npy"):
        os.remove("y.npy")
    os.sync()
    return seconds, int(report)


def main() -> None:
    run = [os.path.abspath(sys.argv[1]), "run", "--memory=268435456", "--out=y=y.npy", "-e"]
    commands = {
        "`cp`, then `sync` on the copy": ["sh", "-c", "cp x.npy y.npy && sync y.npy"],
        "`cp` alone": ["cp", "x.npy", "y.npy"],
        "`y = 2*x + 1`": [*run, "y = 2*x + 1", "x=x.npy"],
        "`y = tanh(x)*exp(-x*x)`": [*run, "y = tanh(x)*exp(-x*x)", "x=x.npy"],
        "`y = x - mean(x, axis=0)`": [*run, "y = x - mean(x, axis=0)", "x=x.npy"],
        "`y = transpose(x)`": [*run, "y = transpose(x)", "x=x.npy"],
        "`y = sum(x*x)`": [*run, "y = sum(x*x)", "x=x.npy"],
    }
    with tempfile.TemporaryDirectory(dir="target") as folder:
        os.chdir(folder)
        np.save("x.npy", np.random.default_rng(0).random((SIDE, SIDE)))
        os.sync()
        rounds = [[measure(command) for command in commands.values()] for _ in range(ROUNDS)]
        os.chdir("../..")
    medians = [statistics.median(seconds for seconds, _ in samples) for samples in zip(*rounds)]
    print("| Command | Seconds | Against a synced copy | Most resident, MB |")
    for name, seconds, samples in zip(commands, medians, zip(*rounds)):
        print(f"| {name} | {seconds:.2f} | {seconds / medians[0]:.2f} | {max(size for _, size in samples) / 1e3:.0f} |")


if __name__ == "__main__":
    main()
