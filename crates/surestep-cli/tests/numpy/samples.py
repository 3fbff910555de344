"""Reads programs from a text file, and gives them the inputs that they name."""

import ast
from dataclasses import replace
from pathlib import Path

import numpy as np
from engines import Case, Inputs, in_numpy
from judge import ONLY, Judge, Tolerance, is_finite


def paragraphs(path: str, separator: str) -> list[str]:
    """The programs in a file, without those that are only comments."""
    pieces = [piece.strip() for piece in Path(path).read_text().split(separator)]
    return [piece for piece in pieces if ast.parse(piece).body and ONLY in piece]


def case_of(program: str, available: Inputs) -> Case:
    """Its outputs are the names `y`, `y2`, `y3` and so on."""
    names = sorted({node.id for node in ast.walk(ast.parse(program)) if isinstance(node, ast.Name)})
    outputs = tuple(name for name in names if name.rstrip("0123456789") == "y")
    return Case(program, {name: available[name] for name in names if name in available}, outputs)


def check_sample(judge: Judge, case: Case, tolerance: Tolerance, can_overflow: bool) -> bool:
    """Also checks that the default policy passes a finite result. Gives whether NumPy ran it."""
    expected = in_numpy(case)
    is_tame = expected.kind == "outputs" and all(np.all(is_finite(array)) for array in expected.arrays)
    if judge.expect(case, expected, tolerance) and is_tame and not can_overflow:
        judge.expect(replace(case, nonfinite="refuse"), expected, tolerance)
    return expected.kind == "outputs"
