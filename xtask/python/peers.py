"""Each peer's best fair form of a workload: compiled once, outputs allocated ahead, no fast-math and no checks.

The peers size their pools from the affinity mask when they are imported, so each is imported where it is used.
"""

import ast
import ctypes
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from workload import FUNCTIONS, Arrays, Call, Workload, names_in


class NameConstants(ast.NodeTransformer):
    """Makes each literal a name for a float32, since Numba and numexpr would take it as a float64."""

    def __init__(self) -> None:
        self.values: dict[str, np.float32] = {}

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        name = f"constant_{len(self.values)}"
        self.values[name] = np.float32(ast.literal_eval(node))
        return ast.Name(name)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.Pow) and isinstance(node.right, ast.Constant):
            return ast.BinOp(self.visit(node.left), node.op, node.right)
        return self.generic_visit(node)


def typed_program(workload: Workload) -> tuple[list[tuple[str, str]], dict[str, Any], dict[str, Any]]:
    """Its assignments, constants and scalars. They are float32 if its results are."""
    constants, assignments, scalars = NameConstants(), workload.assignments(), dict[str, Any](workload.scalars)
    if workload.output_type == "float32":
        assignments = [(name, constants.visit(value)) for name, value in assignments]
        scalars = {name: np.float32(value) for name, value in scalars.items()}
    return [(name, ast.unparse(value)) for name, value in assignments], constants.values, scalars


def as_function(workload: Workload, names: dict[str, Any]) -> Callable[..., Any]:
    """The program as a function of its arrays, for the peers that trace."""
    lines = [f"{name} = {ast.unparse(value)}" for name, value in workload.assignments()]
    lines.append(f"return [{', '.join(workload.outputs)}]")
    scope: dict[str, Any] = names | workload.scalars
    exec(f"def step({', '.join(workload.inputs)}):\n " + "\n ".join(lines), scope)
    return scope["step"]


def with_numpy(workload: Workload, arrays: Arrays, _threads: int) -> Call:
    return lambda: workload.reference(arrays)


def with_numexpr(workload: Workload, arrays: Arrays, threads: int) -> Call:
    import numexpr

    numexpr.set_num_threads(threads)
    assignments, constants, scalars = typed_program(workload)
    scope, steps = constants | scalars | arrays, []
    for name, text in assignments:
        before = dict(scope)
        scope[name] = numexpr.evaluate(text, local_dict=before)
        steps.append((text, before, scope[name]))

    def call() -> list[Any]:
        for text, before, out in steps:
            numexpr.evaluate(text, local_dict=before, out=out)
        return [scope[name] for name in workload.outputs]

    return call


def with_numba(workload: Workload, arrays: Arrays, threads: int) -> Call:
    import numba

    numba.set_num_threads(threads)
    assignments, constants, scalars = typed_program(workload)
    parameters = [f"in_{name}" for name in arrays] + [f"out_{name}" for name in workload.outputs]
    parameters += [f"scalar_{name}" for name in scalars]
    body = [f"{name} = in_{name}[index]" for name in arrays] + [f"{name} = scalar_{name}" for name in scalars]
    body += [f"{name} = {text}" for name, text in assignments]
    body += [f"out_{name}[index] = {name}" for name in workload.outputs]
    source = f"def kernel({', '.join(parameters)}):\n for index in loop({parameters[0]}.size):\n  " + "\n  ".join(body)
    scope: dict[str, Any] = {
        **names_in(np, math.erf),
        **constants,
        "loop": numba.prange if threads > 1 else range,
        "where": numba.njit(lambda c, a, b: a if c else b, inline="always"),
        "clip": numba.njit(lambda x, a, b: min(max(x, a), b), inline="always"),
    }
    exec(source, scope)
    kernel = numba.njit(scope["kernel"], parallel=threads > 1, error_model="numpy")
    outputs = workload.empty_outputs(arrays)
    arguments = (*arrays.values(), *outputs, *scalars.values())

    def call() -> list[Any]:
        kernel(*arguments)
        return outputs

    return call


def with_jax(workload: Workload, arrays: Arrays, _threads: int) -> Call:
    import jax
    import jax.scipy.special

    jax.config.update("jax_enable_x64", True)
    step = as_function(workload, names_in(jax.numpy, jax.scipy.special.erf))
    kernel = jax.jit(lambda _, values: step(*values), donate_argnums=0, keep_unused=True)
    values = jax.device_put(list(arrays.values()))
    outputs = [jax.numpy.array(array) for array in workload.empty_outputs(arrays)]

    def call() -> list[Any]:
        outputs[:] = jax.block_until_ready(kernel(outputs, values))
        return outputs

    return call


def compile_with_torch(function: Callable[..., Any], threads: int) -> Callable[..., Any]:
    import torch
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    # Where its trial kernel does not load, as with conda's build unless libsleef is preloaded, it says nothing.
    assert pick_vec_isa(), "torch.compile would give scalar code"
    torch.set_num_threads(threads)
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, dynamic=False)


def with_torch(workload: Workload, arrays: Arrays, threads: int) -> Call:
    import torch

    values = [torch.from_numpy(array) for array in arrays.values()]
    outputs = [torch.from_numpy(array) for array in workload.empty_outputs(arrays)]
    dtype = values[0].dtype

    def on_tensors(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *xs: function(*(x if torch.is_tensor(x) else torch.tensor(x, dtype=dtype) for x in xs))

    functions = [name for name in [*FUNCTIONS, "erf"] if hasattr(torch, name)]
    step = as_function(workload, {name: on_tensors(getattr(torch, name)) for name in functions})

    def step_into(outputs: list[Any], values: list[Any]) -> list[Any]:
        for output, result in zip(outputs, step(*values)):
            output.copy_(result)
        return outputs

    kernel = compile_with_torch(step_into, threads)
    return lambda: kernel(outputs, values)


def with_drjit(workload: Workload, arrays: Arrays, threads: int, isa: str) -> Call:
    import drjit

    drjit.set_thread_count(threads)
    if isa == "avx2":
        # Only its C++ library can choose the target: `jit_llvm_set_target(cpu, features, lanes)`.
        core = ctypes.CDLL(str(Path(drjit.__file__).with_name("libdrjit-core.so")))
        core["_Z19jit_llvm_set_targetPKcS0_j"](b"znver3", b"+avx2,+fma", 8)
    names = {name: getattr(drjit, name.replace("arc", "a"), None) for name in [*FUNCTIONS, "erf"]}
    step = as_function(workload, names | {"where": drjit.select})
    array_type = drjit.llvm.Float if workload.input_type == "float32" else drjit.llvm.Float64
    values = [array_type(array) for array in arrays.values()]

    def call() -> list[Any]:
        outputs = step(*values)
        drjit.eval(outputs)
        drjit.sync_thread()
        return outputs

    return call
