"""A benchmark program, its inputs, and NumPy's answer."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
import scipy.special

Arrays = dict[str, np.ndarray]

FUNCTIONS = [
    "sqrt",
    "square",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "sin",
    "cos",
    "tan",
    "arcsin",
    "arccos",
    "arctan",
    "arctan2",
    "sinh",
    "cosh",
    "tanh",
    "arcsinh",
    "arccosh",
    "arctanh",
    "abs",
    "where",
    "minimum",
    "maximum",
    "clip",
    "floor",
    "ceil",
    "trunc",
    "sign",
    "hypot",
    "copysign",
    "isnan",
    "isfinite",
    "isinf",
    "cbrt",
]


@dataclass(frozen=True)
class Workload:
    name: str
    program: str
    inputs: dict[str, list[float]]
    scalars: dict[str, float]
    outputs: list[str]
    input_type: str = "float64"
    output_type: str = "float64"

    @cached_property
    def bytecode(self) -> CodeType:
        return compile(self.program, self.name, "exec")

    def random_inputs(self, size: int) -> Arrays:
        generator = np.random.default_rng(1)

        def draw(low: float, high: float) -> np.ndarray:
            if self.input_type == "complex128":
                return generator.uniform(low, high, 2 * size).view(np.complex128)
            return generator.uniform(low, high, size).astype(self.input_type)

        return {name: draw(low, high) for name, (low, high) in self.inputs.items()}

    def evaluate(self, names: dict[str, Any], arrays: Arrays) -> list[Any]:
        scope = {**self.scalars, **arrays}
        exec(self.bytecode, names, scope)
        return [scope[name] for name in self.outputs]

    def reference(self, arrays: Arrays) -> list[np.ndarray]:
        with np.errstate(all="ignore"):
            return self.evaluate(NUMPY_NAMES, arrays)


def names_in(module: ModuleType, erf: Callable[..., Any]) -> dict[str, Any]:
    return {name: getattr(module, name) for name in FUNCTIONS} | {"erf": erf, "pi": math.pi, "math": math}


def load(path: Path) -> list[Workload]:
    return [Workload(**entry) for entry in json.loads(path.read_text())]


NUMPY_NAMES = names_in(np, scipy.special.erf)
