"""The programs in programs.txt, in both widths of float, under the default policy."""

from dataclasses import replace

import numpy as np
from engines import Inputs, in_numpy
from judge import Judge, Tolerance, generator
from samples import case_of, paragraphs

SHAPES = {
    "grid": (20, 24),
    "other": (20, 24),
    "table": (300, 5),
    "series": (700,),
    "points": (40, 3),
    "logits": (9, 11),
}


def inputs_of(dtype: str) -> Inputs:
    random = generator("programs")
    inputs: Inputs = {name: random.uniform(0.1, 1, shape).astype(dtype) for name, shape in SHAPES.items()}
    inputs["holes"] = np.where(random.random((300, 5)) < 0.1, np.nan, inputs["table"])
    inputs["rgb"], inputs["gray"] = (random.integers(0, 256, shape, np.uint8) for shape in [(12, 70, 3), (30, 70)])
    inputs |= {"group": random.integers(0, 6, 300), "target": random.integers(0, 11, 9)}
    inputs |= {
        "flags": random.integers(0, 1 << 16, (20, 24), np.uint16),
        "times": 17 * 10**17 + 10**13 * inputs["group"],
    }
    return inputs | {"dt": 0.01, "steps": 12}


def main() -> None:
    judge = Judge()
    for program in paragraphs("programs.txt", "\n\n"):
        for dtype in ["float64", "float32"]:
            case = replace(case_of(program, inputs_of(dtype)), nonfinite="refuse")
            expected = in_numpy(case)
            assert expected.kind == "outputs", f"{program}\n{expected.message}"
            judge.expect(case, expected, Tolerance(of_largest=500, signed_zeros=False, precision=np.dtype(dtype)))
    judge.finish()


if __name__ == "__main__":
    main()
