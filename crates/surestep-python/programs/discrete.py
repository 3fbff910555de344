"""Bits, graphs and dynamic programming."""

import numpy as np

from programs.program import Arguments, Array, Program, Random


def checksum(message: Array) -> int:
    """CRC-16/MODBUS, a bit at a time."""
    register = 0xFFFF
    for byte in message:
        register ^= int(byte)
        for _ in range(8):
            register = (register >> 1) ^ 0xA001 if register & 1 else register >> 1
    return register


def parities(message: Array) -> Array:
    """Bit operations on NumPy's own scalars."""
    out = np.zeros(len(message), dtype=np.bool_)
    for i, byte in enumerate(message):
        while byte:
            out[i] = not out[i]
            byte &= byte - 1
    return out


def random_bytes(rng: Random, n: int) -> Arguments:
    return (rng.integers(0, 256, n, np.uint8),)


def pairs(first: int, second: int) -> int:
    return 1 if first + second == 3 else 0


def fold_rna(bases: Array) -> Array:
    """The most base pairs in each stretch, by Nussinov's recurrence."""
    n = len(bases)
    best = np.zeros((n, n), np.int32)
    for span in range(2, n):
        for i in range(n - span):
            j = i + span
            best[i, j] = best[i + 1, j - 1] + pairs(bases[i], bases[j])
            for k in range(i, j):
                best[i, j] = max(best[i, j], best[i, k] + best[k + 1, j])
    return best


def strand(rng: Random, n: int) -> Arguments:
    return (rng.integers(0, 4, n, np.int32),)


def shortest_paths(distance: Array) -> None:
    for via in range(distance.shape[0]):
        distance[:] = np.minimum(distance, np.add.outer(distance[:, via], distance[via, :]))


def roads(rng: Random, n: int) -> Arguments:
    return (rng.integers(1, 1000, (n, n), np.int32),)


def primes_below(limit: int) -> Array:
    is_prime = np.ones(limit, dtype=bool)
    is_prime[:2] = False
    for n in range(2, int(limit**0.5) + 1):
        if is_prime[n]:
            is_prime[n * n :: n] = False
    return np.nonzero(is_prime)[0]


def bound(rng: Random, n: int) -> Arguments:
    return (n,)


PROGRAMS = [
    Program(checksum, random_bytes, "other", (37, 12_000, 1_100_000)),
    Program(parities, random_bytes, "other", (37, 12_000, 1_100_000)),
    Program(fold_rna, strand, "other", (11, 44, 230)),
    Program(shortest_paths, roads, "elementwise", (11, 270, 1_100)),
    Program(primes_below, bound, "other", (200, 4_700_000, 110_000_000)),
]
