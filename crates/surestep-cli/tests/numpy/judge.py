"""Compares what Surestep gives with what is expected, and reports the differences."""

import os
import sys
import zlib
from collections import Counter
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from engines import Case, Outcome, in_surestep

SEED = int(os.environ.get("SURESTEP_SEED", "0"))
ONLY = os.environ.get("SURESTEP_ONLY", "")


@dataclass(frozen=True)
class Tolerance:
    ulps: float = 0
    """Last places of each expected element, or of its modulus."""
    of_largest: float = 0
    """Last places of the largest expected element, for results that can cancel."""
    signed_zeros: bool = True
    precision: np.dtype | None = None
    """The type whose last places are meant, if a result is wider than what it was computed from."""


EXACT = Tolerance()


def generator(name: str) -> np.random.Generator:
    """Seeded by a case's own name, so that it is the same case when it runs alone."""
    return np.random.default_rng([SEED, zlib.crc32(name.encode())])


def is_finite(array: Any) -> np.ndarray:
    return np.isfinite(np.asarray(array, dtype=complex))


def agreement(found: np.ndarray, expected: np.ndarray, tolerance: Tolerance) -> np.ndarray:
    if expected.dtype.kind in "biu":
        return found == expected
    limits = ml_dtypes.finfo(tolerance.precision or expected.dtype)
    ours, theirs = found.astype(complex), expected.astype(complex)
    agrees = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    if tolerance.signed_zeros and expected.dtype.kind != "c":
        agrees &= (np.signbit(ours.real) == np.signbit(theirs.real)) | np.isnan(theirs)
    size = np.where(np.isfinite(theirs), np.maximum(abs(theirs.real), abs(theirs.imag)), 0)
    allowed = tolerance.ulps * (float(limits.eps) * size + float(limits.smallest_subnormal))
    allowed += tolerance.of_largest * float(limits.eps) * size.max(initial=0)
    return agrees | ((ours != theirs) & (abs(ours - theirs) <= allowed))


def describe(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return repr(value)
    order = "F" if np.isfortran(value) else ""
    return f"{value.dtype}{list(value.shape)}{order}" + (f" {value.tolist()}" if value.size <= 3 else "")


class Judge:
    """Collects faults, so that one run shows them all."""

    def __init__(self) -> None:
        self.runs = 0
        self.faults: Counter[str] = Counter()

    def run(self, case: Case) -> Outcome:
        self.runs += 1
        return in_surestep(case)

    def fault(self, case: Case, what: str) -> None:
        inputs = ", ".join(f"{name}={describe(value)}" for name, value in case.inputs.items())
        modes = [case.nonfinite, *["interpreted"] * case.is_interpreted, *["streamed"] * case.is_streamed]
        self.faults[case.program] += 1
        # The first, second, fourth and so on, since neighbours tend to have one cause.
        if self.faults[case.program].bit_count() == 1:
            print(f"{case.program}\n    -> {inputs} ({', '.join(modes)}): {what}", file=sys.stderr)

    def expect(self, case: Case, expected: Outcome, tolerance: Tolerance = EXACT, where: Any = True) -> bool:
        """Runs a case. Only the elements in `where` are compared."""
        difference = compare(case, self.run(case), expected, tolerance, where)
        if difference:
            self.fault(case, difference)
        return not difference

    def finish(self) -> None:
        print(f"{self.runs} runs, and {self.faults.total()} faults in {len(self.faults)} programs", file=sys.stderr)
        sys.exit(1 if self.faults or not self.runs else 0)


def compare(case: Case, found: Outcome, expected: Outcome, tolerance: Tolerance, where: Any) -> str | None:
    # NumPy does not tell a bad index, which depends on the data, from a bad program.
    if found.kind != expected.kind and (found.kind, expected.kind) != ("refused", "error"):
        ours, theirs = (each.message.partition("\n")[0] or describe(each.arrays[0]) for each in (found, expected))
        return f"{found.kind} [{ours}], but expected {expected.kind} [{theirs}]"
    for name, array, wanted in zip(case.outputs, found.arrays, expected.arrays, strict=False):
        if (array.dtype, array.shape) != (wanted.dtype, wanted.shape):
            return f"`{name}` is {describe(array)}, not {describe(wanted)}"
        wrong = np.argwhere(~agreement(array, wanted, tolerance) & where)
        if len(wrong):
            index = tuple(wrong[0].tolist())
            alike = [value for value in case.inputs.values() if np.shape(value) == array.shape][:3]
            operands = ", ".join(str(np.asarray(value)[index]) for value in alike)
            return (
                f"`{name}`{list(index)} is {array[index]}, not {wanted[index]}, from ({operands}); {len(wrong)} differ"
            )
    return None
