"""A benchmark program, its inputs, and NumPy's answer."""

import ast
import json
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
import scipy.special

Arrays = dict[str, np.ndarray]
Call = Callable[[], Any]

FUNCTIONS = (
    "sqrt square exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh "
    "arccosh arctanh abs where minimum maximum clip floor ceil trunc sign hypot copysign isnan isfinite isinf cbrt"
).split()
CACHE_LINE = 64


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

    def in_float32(self) -> "Workload":
        # NumPy's root of a constant is a float64, which would widen all that it meets.
        program = self.program.replace("sqrt(2", "math.sqrt(2")
        return replace(self, program=program, input_type="float32", output_type="float32")

    def assignments(self) -> list[tuple[str, ast.expr]]:
        """Each name and its expression, in which work on constants alone is already done."""
        statements = FoldConstants().visit(ast.parse(self.program)).body
        return [(ast.unparse(statement.targets[0]), statement.value) for statement in statements]

    def empty_outputs(self, arrays: Arrays) -> list[np.ndarray]:
        size = next(iter(arrays.values())).size
        samples = self.reference({name: array[:1] for name, array in arrays.items()})
        return [aligned(np.zeros(size, bool if sample.dtype == bool else self.output_type)) for sample in samples]

    def random_inputs(self, size: int) -> Arrays:
        generator = np.random.default_rng(1)

        def draw(low: float, high: float) -> np.ndarray:
            if self.input_type == "complex128":
                return generator.uniform(low, high, 2 * size).view(np.complex128)
            return generator.uniform(low, high, size).astype(self.input_type)

        return {name: aligned(draw(low, high)) for name, (low, high) in self.inputs.items()}

    def evaluate(self, names: dict[str, Any], arrays: Arrays) -> list[Any]:
        scope = {**self.scalars, **arrays}
        exec(self.bytecode, names, scope)
        return [scope[name] for name in self.outputs]

    def reference(self, arrays: Arrays) -> list[np.ndarray]:
        with np.errstate(all="ignore"):
            return self.evaluate(NUMPY_NAMES, arrays)


class FoldConstants(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        is_value = isinstance(node, ast.BinOp | ast.Call) or isinstance(node, ast.Name) and node.id == "pi"
        if is_value and names <= NUMPY_NAMES.keys():
            return ast.Constant(float(eval(ast.unparse(node), dict(NUMPY_NAMES))))
        return self.generic_visit(node)


def aligned(array: np.ndarray) -> np.ndarray:
    """A copy that starts a cache line, so that no vector of a peer straddles two."""
    room = np.empty(array.nbytes + CACHE_LINE, np.uint8)
    copy = room[-room.ctypes.data % CACHE_LINE :][: array.nbytes].view(array.dtype)
    copy[:] = array
    return copy


def names_in(module: ModuleType, erf: Callable[..., Any]) -> dict[str, Any]:
    return {name: getattr(module, name, None) for name in FUNCTIONS} | {"erf": erf, "pi": math.pi, "math": math}


def load(path: Path) -> list[Workload]:
    return [Workload(**entry) for entry in json.loads(path.read_text())]


NUMPY_NAMES = names_in(np, scipy.special.erf)
