"""Each peer's best fair form of a workload: compiled once, outputs allocated ahead, no fast-math and no checks."""

import ast
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.scipy.special
import numba
import numexpr
import numpy as np
from workload import Arrays, Workload, names_in

Call = Callable[[], list[Any]]

jax.config.update("jax_enable_x64", True)


def assignments(workload: Workload) -> list[tuple[str, ast.expr]]:
    statements = [statement for statement in ast.parse(workload.program).body if isinstance(statement, ast.Assign)]
    return [(ast.unparse(statement.targets[0]), statement.value) for statement in statements]


def empty_outputs(workload: Workload, arrays: Arrays) -> list[np.ndarray]:
    return [np.empty_like(next(iter(arrays.values())), workload.output_type) for _ in workload.outputs]


def with_numpy(workload: Workload, arrays: Arrays, _threads: int) -> Call:
    return lambda: workload.reference(arrays)


def with_numexpr(workload: Workload, arrays: Arrays, threads: int) -> Call:
    numexpr.set_num_threads(threads)
    scope: dict[str, Any] = {"pi": math.pi, **workload.scalars, **arrays}
    steps = []
    for name, value in assignments(workload):
        text, before = ast.unparse(value), dict(scope)
        scope[name] = numexpr.evaluate(text, local_dict=before)
        if name in workload.outputs and workload.output_type == "float32":
            scope[name] = scope[name].astype(np.float32)
        steps.append((text, before, scope[name]))

    def call() -> list[Any]:
        for text, before, out in steps:
            numexpr.evaluate(text, local_dict=before, out=out, casting="same_kind")
        return [scope[name] for name in workload.outputs]

    return call


def with_numba(workload: Workload, arrays: Arrays, threads: int) -> Call:
    numba.set_num_threads(threads)
    parameters = [f"in_{name}" for name in arrays] + [f"out_{name}" for name in workload.outputs]
    parameters += [f"scalar_{name}" for name in workload.scalars]
    body = [f"{name} = in_{name}[index]" for name in arrays] + [f"{name} = scalar_{name}" for name in workload.scalars]
    body += workload.program.splitlines() + [f"out_{name}[index] = {name}" for name in workload.outputs]
    source = f"def kernel({', '.join(parameters)}):\n for index in loop({parameters[0]}.size):\n  " + "\n  ".join(body)
    scope: dict[str, Any] = names_in(np, math.erf) | {
        "loop": numba.prange if threads > 1 else range,
        "where": numba.njit(lambda c, a, b: a if c else b, inline="always"),
        "clip": numba.njit(lambda x, a, b: min(max(x, a), b), inline="always"),
    }
    exec(source, scope)
    kernel = numba.njit(scope["kernel"], parallel=threads > 1, error_model="numpy")
    outputs = empty_outputs(workload, arrays)
    arguments = (*arrays.values(), *outputs, *workload.scalars.values())

    def call() -> list[Any]:
        kernel(*arguments)
        return outputs

    return call


def with_jax(workload: Workload, arrays: Arrays, _threads: int) -> Call:
    """XLA sizes its pool from the affinity mask, which the caller has set."""
    names = names_in(jax.numpy, jax.scipy.special.erf)
    kernel = jax.jit(lambda _, values: workload.evaluate(names, values), donate_argnums=0, keep_unused=True)
    values = {name: jax.device_put(array) for name, array in arrays.items()}
    outputs = [jax.numpy.array(array) for array in empty_outputs(workload, arrays)]

    def call() -> list[Any]:
        outputs[:] = jax.block_until_ready(kernel(outputs, values))
        return outputs

    return call
