"""Random nested loops over names that alias, swap and are stored into through views.

Every array is 4 by 4, so any statement fits anywhere, and every value is a small integer, so all results are exact.
"""

import os
import random

import numpy as np
from engines import Case, in_numpy
from judge import EXACT, SEED, Judge, compare

PROGRAMS = int(os.environ.get("SURESTEP_CASES", "400"))
ARRAYS = "abcd"
START = "n = 0; s = 0; m = 1; a0 = a; b0 = b[1:]; c = a + 1; d = b.T; v = a[0]; old = a; t = 0; pair = (c, b)"
NAMES = [*ARRAYS, "a0", "b0", "n", "s", "m", "v", "old", "t"]
RANGES = ["0", "1", "2", "3", "4", "5", "7", "k + 3", "9, 2, -2"]
VIEWS_AND_COPIES = [
    *["", "", "", ".T", "[::-1]", "[:, ::-1]", "[None][0]", ".copy()", "[[1, 0, 3, 2]]", "[:, [1, 0, 3, 2]]"],
    ".reshape(2, 8).reshape(4, 4)",
    ".T.reshape(2, 2, 4).reshape(4, 4)",
    ".ravel().reshape(4, 4)",
    ".reshape(2, 2, 2, 2).transpose(1, 0, 3, 2).reshape(4, 4)",
    ".reshape(2, 8, order='F').reshape(4, 4)",
]
# The stated limits: aliasing that depends on NumPy's layout, a bound that a loop computes, and 64 views of views.
LIMITS = ["use `.copy()`", "known when the step is compiled"]


class Writer:
    """Writes the statements that may stand inside the loops with these counters."""

    def __init__(self, chance: random.Random, counters: list[str]) -> None:
        self.chance, self.counters = chance, counters

    def pick(self, *texts: str) -> str:
        return self.chance.choice(texts)

    def array(self) -> str:
        return self.pick(*ARRAYS) + self.pick(*VIEWS_AND_COPIES)

    def number(self) -> str:
        return self.pick("1", "2", "k", "n", "s", "m", *self.counters * 3)

    def position(self) -> str:
        return self.pick("0", "-1", "k", "n % 4", *[f"{counter} % 4" for counter in self.counters] * 2)

    def subscript(self) -> str:
        p, q = self.position(), self.position()
        fixed = ["[1:]", "[:-1, ::2]", "[...]", "[i]", "[i, i]", "[:, i]", ".reshape(-1)[3:9]"]
        return self.pick(*fixed, f"[{p}]", f"[:, {p}]", f"[{p}, {q}]", f"[i, {p}]", f"[:{p}]", f"[{p}][1:]")

    def expression(self) -> str:
        addend = self.pick(self.array(), self.number(), f"{self.array()}.sum(0)")
        return self.pick(self.array(), *[f"({self.array()} + {addend}) % 101"] * 3)

    def statement(self) -> list[str]:
        if len(self.counters) < 2 and self.chance.random() < 0.3:
            return self.loop()
        x, y, part, number = self.pick(*ARRAYS), self.pick(*ARRAYS), self.subscript(), self.number()
        line = self.pick(
            *[f"{x} = {self.expression()}"] * 3,
            *[f"{self.array()}{part} = ({self.expression()}){part}"] * 2,
            f"{self.array()}{part} += {number}",
            f"{x} += {number}",
            f"{x}, {y} = {y}, {x}",
            f"old = {x}; {x} = {y}; {y} = old",
            f"{x}[{x} > 40] = {x}[{x} > 40] // 2",
            f"v = {x}[{self.position()}]; v += {number}",
            "pair = (pair[1], pair[0]); pair[0][1] += 1",
            self.pick(f"n = (n + {number}) % 7", "n += 1", f"s = (s + {x}[0, 1]) % 50", f"m = {number}"),
        )
        return [line]

    def loop(self) -> list[str]:
        counter = "tu"[len(self.counters)]
        inner = Writer(self.chance, [*self.counters, counter])
        body = [line for _ in range(self.chance.randint(1, 3)) for line in inner.statement()]
        return [f"for {counter} in range({self.pick(*RANGES)}):", *["    " + line for line in body]]


def random_case(seed: int) -> Case:
    chance, numbers = random.Random(seed), np.random.default_rng(seed)
    lines = [line for _ in range(chance.randint(1, 4)) for line in Writer(chance, []).statement()]
    inputs = {"a": numbers.integers(0, 99, (4, 4)), "b": numbers.integers(0, 99, (4, 4)), "i": np.array([3, 0, 3])}
    outputs = tuple(chance.sample(NAMES, chance.randint(1, 8)))
    return Case("\n".join([START, *lines]), inputs | {"k": 2}, outputs, nonfinite="refuse")


def main() -> None:
    judge, past_limits = Judge(), 0
    for number in range(PROGRAMS):
        case = random_case(SEED << 32 | number)
        found = judge.run(case)
        if found.kind == "error" and any(limit in found.message for limit in LIMITS):
            past_limits += 1
        elif difference := compare(case, found, in_numpy(case), EXACT, where=True):
            judge.fault(case, difference)
    assert past_limits <= 1 + PROGRAMS // 20, f"{past_limits} of {PROGRAMS} programs are past a limit"
    judge.finish()


if __name__ == "__main__":
    main()
