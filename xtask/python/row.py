"""The timings of one workload under one setting."""

import json
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

PEERS = ["NumPy", "numexpr", "Numba", "JAX", "torch", "Dr.Jit", "gcc"]


@dataclass
class Row:
    """Steps are in nanoseconds an element, and compiling is in seconds."""

    name: str
    isa: str
    dtype: str
    threads: int
    size: int
    ours: float
    peers: dict[str, float]
    our_compile: float
    peer_compile: float

    def fastest_peer(self) -> str:
        return min(self.peers, key=lambda name: self.peers[name])

    def speed_up(self) -> float:
        return self.peers[self.fastest_peer()] / self.ours

    def append_to(self, path: Path) -> None:
        with path.open("a") as file:
            print(json.dumps(asdict(self)), file=file)


def load(path: Path) -> list[Row]:
    return [Row(**json.loads(line)) for line in path.read_text().splitlines()]


def mean_speed_up(rows: Iterable[Row]) -> float:
    return statistics.geometric_mean(row.speed_up() for row in rows)
