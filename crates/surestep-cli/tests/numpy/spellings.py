"""Each line of spellings.txt on several types, and the lines of refusals.txt."""

from dataclasses import replace

import numpy as np
from engines import Inputs, Outcome
from judge import Judge, Tolerance, generator
from samples import case_of, check_sample, paragraphs

TYPES = ["float64", "float32", "float16", "int64", "int16", "uint8", "bool", "complex64"]
SHAPES = {
    "v": (7,),
    "w": (7,),
    "x": (4, 6),
    "z": (4, 6),
    "q": (5, 5),
    "t": (2, 3, 4),
    "long": (1300,),
    "one": (1, 5, 1),
}
TOLERANCE = Tolerance(ulps=8, of_largest=8, signed_zeros=False)


def inputs_of(dtype: str) -> Inputs:
    """Small positive numbers, so that no sum overflows and no result is a pole."""
    random = generator(dtype)

    def draw(shape: tuple[int, ...]) -> np.ndarray:
        if dtype == "bool":
            return random.random(shape) < 0.6
        parts = random.integers(1, 9, (2, *shape)) * (1 if "int" in dtype else 0.25)
        return (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)

    inputs: Inputs = {name: draw(shape) for name, shape in SHAPES.items()}
    inputs["f"], inputs["nothing"], inputs["gaps"] = np.asfortranarray(draw((4, 6))), draw((0, 3)), draw((4, 6))
    if "float" in dtype or "complex" in dtype:
        inputs["gaps"][[0, 2, 2], [1, 1, 4]] = np.nan
    inputs |= {"i": np.array([2, 0, -1, 2]), "j": np.array([1, 5, 0, 1], np.int32), "mask": random.random((4, 6)) < 0.5}
    return inputs | {"labels": np.array([0, 3, 1, 1, 4, 0, 3], np.uint8), "k": 2, "s": 0.5}


def main() -> None:
    judge = Judge()
    available = {dtype: inputs_of(dtype) for dtype in TYPES}
    programs, valid = paragraphs("spellings.txt", "\n"), set()
    for dtype, inputs in available.items():
        can_overflow = dtype in ("uint8", "int16", "float16", "bool")
        for program in programs:
            case = case_of(program, inputs)
            is_new = dtype == TYPES[0] or not case.inputs.keys().isdisjoint([*SHAPES, "f", "nothing", "gaps"])
            if is_new and check_sample(judge, case, TOLERANCE, can_overflow):
                valid.add(program)
    mistaken = [program for program in programs if (program in valid) == program.endswith("# error")]
    assert not mistaken, f"NumPy disagrees about which of these are errors: {mistaken}"

    for line in paragraphs("refusals.txt", "\n"):
        program, _, message = line.partition("  # ")
        case = replace(case_of(program, available["float64"]), nonfinite="refuse")
        found: Outcome = judge.run(case)
        if found.kind not in ("refused", "error") or not all(part in found.message for part in message.split(" ... ")):
            judge.fault(case, f"{found.kind} [{found.message}], but expected [{message}]")
    judge.finish()


if __name__ == "__main__":
    main()
