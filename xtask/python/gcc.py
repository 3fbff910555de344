"""A workload as a C loop, built ahead of time on glibc's vector math (documented to 4 ulp). It may contract to fma."""

import ast
import ctypes
import subprocess
import tempfile
from typing import Any

import numpy as np
from workload import Arrays, Call, Workload

UNARY = "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh erf cbrt".split()
BINARY = ["pow", "atan2", "hypot"]
HELPERS = """
static inline real where(int c, real a, real b) { return c ? a : b; }
static inline real minimum(real a, real b) { return a < b ? a : b; }
static inline real maximum(real a, real b) { return a > b ? a : b; }
static inline real clip(real x, real a, real b) { return minimum(maximum(x, a), b); }
static inline real square(real x) { return x * x; }
static inline real modulo(real a, real b) { return a - b * floor(a / b); }
"""
C_TYPES = {"float64": "double", "float32": "float", "bool": "_Bool"}
OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.BitAnd: "&", ast.BitOr: "|", ast.Lt: "<",
    ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.USub: "-", ast.Invert: "!",
}  # fmt: skip
FLAGS = (
    "-O3 -fopenmp -fno-math-errno -fno-trapping-math -shared -fPIC "
    # Otherwise the sine and cosine of one argument become a `sincos`, which is not vectorized.
    "-fno-builtin-sin -fno-builtin-cos -fno-builtin-sinf -fno-builtin-cosf"
).split()
TARGETS = {"auto": ["-march=native", "-mprefer-vector-width=512"], "avx2": ["-march=x86-64-v3"]}


def expression(node: ast.expr, names: dict[str, str]) -> str:
    def emit(child: ast.expr) -> str:
        return expression(child, names)

    match node:
        case ast.Constant(int(value) | float(value)):
            return f"(real){float(value)!r}"
        case ast.Name(name):
            return names.get(name, name)
        case ast.UnaryOp(unary, operand):
            return f"({OPERATORS[type(unary)]}{emit(operand)})"
        case ast.BinOp(left, ast.Pow(), ast.Constant(int(power))) if 2 <= power <= 4:
            return "(" + "*".join([emit(left)] * power) + ")"
        case ast.BinOp(left, ast.Pow() | ast.Mod() as called, right):
            return f"{'pow' if isinstance(called, ast.Pow) else 'modulo'}({emit(left)}, {emit(right)})"
        case ast.BinOp(left, binary, right):
            return f"({emit(left)} {OPERATORS[type(binary)]} {emit(right)})"
        case ast.Compare(left, [relation], [right]):
            return f"({emit(left)} {OPERATORS[type(relation)]} {emit(right)})"
        case ast.Call(ast.Name(name), arguments):
            return f"{'fabs' if name == 'abs' else name.replace('arc', 'a')}({', '.join(map(emit, arguments))})"
    raise NotImplementedError(ast.dump(node))


def prelude(real: str) -> str:
    lines = ["#include <math.h>", f"typedef {real} real;"]
    suffix = "f" if real == "float" else ""
    for name in UNARY + BINARY:
        parameters = "real, real" if name in BINARY else "real"
        lines.append(f'__attribute__((const, simd("notinbranch"))) real {name}{suffix}({parameters});')
    if suffix:
        exact = ["sqrt", "fabs", "floor", "ceil", "trunc", "copysign"]
        lines += [f"#define {name} {name}f" for name in UNARY + BINARY + exact]
    return "\n".join(lines) + HELPERS


def with_gcc(workload: Workload, arrays: Arrays, threads: int, isa: str) -> Call:
    outputs = workload.empty_outputs(arrays)
    names = {name: f"in_{name}[i]" for name in arrays} | {name: f"scalar_{name}" for name in workload.scalars}
    body = []
    for line, (name, value) in enumerate(workload.assignments()):
        body.append(f"__auto_type t{line} = {expression(value, names)};")
        names[name] = f"t{line}"
    body += [f"out_{name}[i] = {names[name]};" for name in workload.outputs]
    parameters = [f"const real *restrict in_{name}" for name in arrays]
    parameters += [f"{C_TYPES[out.dtype.name]} *restrict out_{name}" for name, out in zip(workload.outputs, outputs)]
    parameters += [f"real scalar_{name}" for name in workload.scalars]
    pragma = f"omp parallel for simd num_threads({threads})" if threads > 1 else "omp simd"
    source = f"{prelude(C_TYPES[workload.input_type])}void kernel(long n, {', '.join(parameters)}) {{\n"
    source += f"#pragma {pragma}\nfor (long i = 0; i < n; i++) {{ {' '.join(body)} }} }}"
    with tempfile.TemporaryDirectory() as folder:
        command = ["gcc", *FLAGS, *TARGETS[isa], "-xc", "-", "-o", f"{folder}/kernel.so", "-lmvec", "-lm"]
        subprocess.run(command, input=source, text=True, check=True)
        kernel = ctypes.CDLL(f"{folder}/kernel.so").kernel
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (*arrays.values(), *outputs)]
    scalars = map(np.ctypeslib.as_ctypes_type(workload.input_type), workload.scalars.values())
    arguments = [ctypes.c_long(outputs[0].size), *pointers, *scalars]

    def call() -> list[Any]:
        kernel(*arguments)
        return outputs

    return call
