"""Runs a program in NumPy, and in Surestep through the Rust test that started this process."""

import json
import math
import sys
import warnings
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType
from typing import Any

import ml_dtypes
import numpy as np

Inputs = dict[str, Any]
NAMES = {"np": np, "math": math, "bfloat16": ml_dtypes.bfloat16}

warnings.simplefilter("ignore")
np.seterr(all="ignore")


@dataclass(frozen=True)
class Case:
    program: str
    inputs: Inputs
    outputs: tuple[str, ...] = ("y",)
    nonfinite: str = "allow"
    is_interpreted: bool = False
    is_streamed: bool = False


@dataclass(frozen=True)
class Outcome:
    kind: str
    """`outputs`, `error`, and in Surestep also `refused` and `panic`."""
    message: str = ""
    arrays: list[np.ndarray] = field(default_factory=list)


@lru_cache(maxsize=64)
def bytecode(program: str) -> CodeType:
    return compile(program, "program", "exec")


def execute(program: str, inputs: Inputs) -> dict[str, Any]:
    """The names after the program has run on copies of the inputs."""
    scope = {name: value.copy("K") if isinstance(value, np.ndarray) else value for name, value in inputs.items()}
    exec(bytecode(program), NAMES, scope)
    return scope


def in_numpy(case: Case) -> Outcome:
    try:
        scope = execute(case.program, case.inputs)
    except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError) as error:
        return Outcome("error", f"{type(error).__name__}: {error}")
    return Outcome("outputs", arrays=[np.asarray(scope[name]) for name in case.outputs])


def holder(value: Any, is_streamed: bool) -> str:
    if not isinstance(value, np.ndarray | np.generic):
        return "number"
    if np.isfortran(np.asarray(value)):
        return "column_major"
    return "streamed" if is_streamed else "row_major"


def in_surestep(case: Case) -> Outcome:
    inputs, contents = [], []
    for name, value in case.inputs.items():
        array = np.asarray(value)
        form = {"dtype": array.dtype.name, "shape": array.shape}
        inputs.append({"name": name, "holder": holder(value, case.is_streamed), **form})
        contents.append(array.tobytes("A"))
    job = {key: getattr(case, key) for key in ("program", "outputs", "nonfinite", "is_interpreted")}
    sys.stdout.buffer.write(b"".join([json.dumps({"job": job, "inputs": inputs}).encode(), b"\n", *contents]))
    sys.stdout.buffer.flush()

    [(kind, reply)] = json.loads(sys.stdin.buffer.readline()).items()
    if kind != "outputs":
        return Outcome(kind, reply)
    arrays = []
    for form in reply:
        dtype = np.dtype(form["dtype"])
        elements = np.frombuffer(sys.stdin.buffer.read(math.prod(form["shape"]) * dtype.itemsize), dtype)
        arrays.append(elements.reshape(form["shape"]))
    return Outcome(kind, arrays=arrays)
