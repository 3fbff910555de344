"""Random programs that mix views, assignment, loops, joins, gathers and masks, with NaNs placed at random.

A program grows by one statement at a time, which is kept if NumPy runs it and every value stays a small multiple of
1/4. So all sums are exact in any order. No statement swallows a NaN except by a guard, so a value is tainted exactly
if NumPy gives NaN for it.
"""

import os
import random
from dataclasses import replace

import numpy as np
from engines import Case, Inputs, Outcome, execute, in_numpy
from judge import SEED, Judge, Tolerance, compare
from statements import Writer

PROGRAMS = int(os.environ.get("SURESTEP_CASES", "400"))
LARGEST_VALUE, LARGEST_SIZE = 1000, 5000
EXACT_BUT_FOR_ZEROS = Tolerance(signed_zeros=False)


def random_inputs(chance: random.Random) -> Inputs:
    extents = chance.choices([1, 2, 3, 4, 5, 6, 8, 17, 33, 70], k=3)
    numbers, inputs = np.random.default_rng(chance.getrandbits(32)), {}
    for name in "abc":
        shape = [chance.choice(extents) for _ in range(chance.choice([1, 1, 2, 2, 2, 3]))]
        shape = shape[:2] if np.prod(shape) > LARGEST_SIZE // 2 else shape
        dtype = chance.choice(["float64", "float64", "float32", "float32", "int32", "int64"])
        array = numbers.integers(-4, 5, shape).astype(dtype, order="F" if chance.random() < 0.2 else "C")
        if array.dtype.kind == "f" and chance.random() < 0.4:
            array.flat[numbers.integers(0, array.size, chance.randint(1, 2))] = np.nan
        inputs[name] = array
    return inputs | {"i": numbers.integers(0, 100, chance.choice(extents))}


def is_tame(value: np.ndarray) -> bool:
    known = np.nan_to_num(np.asarray(value, dtype=float), nan=0, posinf=np.inf, neginf=np.inf)
    return known.size <= LARGEST_SIZE and bool(np.all((abs(known) <= LARGEST_VALUE) & (known % 0.25 == 0)))


def random_case(chance: random.Random) -> Case:
    inputs, lines = random_inputs(chance), list[str]()
    scope, length, read = execute("", inputs), chance.randint(1, 8), set[str]()
    while len(lines) < length:
        writer = Writer(chance, scope, f"t{len(lines)}")
        line = writer.statement()
        try:
            after = execute("\n".join([*lines, line]), inputs)
        except (IndexError, TypeError, ValueError, ArithmeticError):
            continue
        if all(is_tame(value) for value in after.values()):
            lines.append(line)
            scope, read = after, read | writer.read
    # An assignment that nothing reads would be judged too, so those are all published.
    program = "\n".join(lines)
    outputs = [name for name in scope if name[0] == "t" and (name not in read or chance.random() < 0.3)]
    outputs = outputs or [name for name in scope if name[0] == "t"]
    for name in chance.sample("abc", 2):
        if not outputs or chance.random() < 0.5:
            program += f"\nlast_{name} = {name}"
            outputs.append(f"last_{name}")
    return Case(
        program, inputs, tuple(outputs), is_interpreted=chance.random() < 0.15, is_streamed=chance.random() < 0.15
    )


def has_nan(outcome: Outcome) -> bool:
    return any(np.isnan(array).any() for array in outcome.arrays)


def origins(case: Case) -> list[str]:
    """How a refusal names each NaN of the inputs that reaches an output."""
    filled = {name: np.nan_to_num(array) for name, array in case.inputs.items()}
    found = []
    for name, array in case.inputs.items():
        for index in np.argwhere(np.isnan(array)).tolist():
            alone = filled[name].copy("K")
            alone[tuple(index)] = np.nan
            if has_nan(in_numpy(replace(case, inputs=filled | {name: alone}))):
                # An index that is also the output's is given once.
                found += [f"`{name}` is NaN at {index}", f"at {index}: the input `{name}` is NaN"]
    return found


def check(judge: Judge, case: Case) -> None:
    expected = in_numpy(case)
    found = judge.run(case)
    # Whether `reshape` copies an array depends on how NumPy has laid it out, so some programs are refused.
    if found.kind == "error" and "use `.copy()` before the `reshape`" in found.message:
        return
    if difference := compare(case, found, expected, EXACT_BUT_FOR_ZEROS, where=True):
        judge.fault(case, difference)
        return
    case = replace(case, nonfinite="refuse")
    if not has_nan(expected):
        judge.expect(case, expected, EXACT_BUT_FOR_ZEROS)
        return
    found, possible = judge.run(case), origins(case)
    if found.kind != "refused" or (possible and not any(origin in found.message for origin in possible)):
        judge.fault(case, f"{found.kind} [{found.message}], but expected one of {possible} in {case.outputs}")


def main() -> None:
    judge = Judge()
    for number in range(PROGRAMS):
        case = random_case(random.Random(SEED << 32 | number))
        check(judge, replace(case, program=f"# {number}, for {', '.join(case.outputs)}\n{case.program}"))
    judge.finish()


if __name__ == "__main__":
    main()
