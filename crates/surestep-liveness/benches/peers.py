"""Times the packer beside omnimalloc, whose validator also checks every packing.

    pip install omnimalloc==1.0.0
    cargo build --release -p surestep-liveness --example time_pack
    python crates/surestep-liveness/benches/peers.py MODE FILE_OR_FOLDER...

Files have the columns id,lower,upper,size. Neither side's time includes reading them.
"""

import argparse
import csv
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from omnimalloc import validate_allocation
from omnimalloc.allocators import BaseAllocator, OmniAllocator, SupermallocAllocator
from omnimalloc.primitives import Allocation, Pool

TIME_PACK = Path(__file__).parents[3] / "target/release/examples/time_pack"

# The arguments of time_pack, and the peer. With fewer threads, supermalloc tries fewer bounds and fits less.
MODES: dict[str, tuple[list[str], BaseAllocator]] = {
    "capacity": (["30", "1048576"], SupermallocAllocator(num_threads=9)),
    "default": ([], OmniAllocator()),
    "search": (["5"], SupermallocAllocator(timeout=5, num_threads=9)),
}


class Run(NamedTuple):
    seconds: float
    peak: int


def read(path: Path) -> tuple[Allocation, ...]:
    with path.open(newline="") as file:
        return tuple(
            Allocation(id=row["id"], size=int(row["size"]), start=int(row["lower"]), end=int(row["upper"]))
            for row in csv.DictReader(file)
        )


def peak(placed: tuple[Allocation, ...]) -> int:
    return max((buffer.offset or 0) + buffer.size for buffer in placed)


def check(line: str, buffers: tuple[Allocation, ...]) -> tuple[Run, int]:
    """One run of time_pack, and its lower bound."""
    seconds, bound, *offsets = line.split()
    placed = tuple(buffer.with_offset(int(offset)) for buffer, offset in zip(buffers, offsets, strict=True))
    validate_allocation(Pool(id="arena", allocations=placed))
    return Run(float(seconds), peak(placed)), int(bound)


def run_peer(buffers: tuple[Allocation, ...], allocator: BaseAllocator) -> Run:
    started = time.perf_counter()
    placed = allocator.allocate(buffers)
    return Run(time.perf_counter() - started, peak(placed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=1, help="report the median time of this many")
    args = parser.parse_args()
    arguments, allocator = MODES[args.mode]
    print("| Input | Buffers | Peak / bound | Peer's | ms | Peer's ms | Speed-up |\n|---|---|---|---|---|---|---|")
    for path in (file for given in args.paths for file in sorted(given.rglob("*.csv")) or [given]):
        buffers = read(path)
        lines = subprocess.check_output([TIME_PACK, path, str(args.runs), *arguments], text=True).splitlines()
        ours, bounds = zip(*(check(line, buffers) for line in lines))
        theirs = [run_peer(buffers, allocator) for _ in range(args.runs)]
        peaks = [f"{max(run.peak for run in runs) / max(bounds):.5f}" for runs in (ours, theirs)]
        mine, peers = (1000 * statistics.median(run.seconds for run in runs) for runs in (ours, theirs))
        cells = [path.stem, len(buffers), *peaks, f"{mine:.2f}", f"{peers:.2f}", f"{peers / mine:.1f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
