"""A workload as a C loop, built ahead of time on glibc's vector math (documented to 4 ulp)."""

import ast
import ctypes
import subprocess
import tempfile
from typing import Any

from peers import Call, assignments, empty_outputs
from workload import Arrays, Workload

VECTOR = '__attribute__((const, simd("notinbranch"))) double'
UNARY = [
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
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "erf",
    "cbrt",
]
PRELUDE = "\n".join(
    [
        "#include <math.h>",
        *(f"{VECTOR} {name}(double);" for name in UNARY),
        *(f"{VECTOR} {name}(double, double);" for name in ("pow", "atan2", "hypot")),
        "static inline double where(long c, double a, double b) { return c ? a : b; }",
        "static inline double minimum(double a, double b) { return a < b ? a : b; }",
        "static inline double maximum(double a, double b) { return a > b ? a : b; }",
        "static inline double clip(double x, double a, double b) { return minimum(maximum(x, a), b); }",
        "static inline double square(double x) { return x * x; }",
        "static inline double modulo(double a, double b) { return a - b * floor(a / b); }",
        "static const double pi = M_PI;\n",
    ]
)
OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.BitAnd: "&", ast.BitOr: "|", ast.Lt: "<",
    ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.USub: "-", ast.Invert: "!",
}  # fmt: skip
FLAGS = [
    "-O3",
    "-fopenmp",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-ffp-contract=off",
    "-fno-builtin-sin",
    "-fno-builtin-cos",
    "-shared",
    "-fPIC",
]
TARGETS = {"auto": ["-march=native", "-mprefer-vector-width=512"], "avx2": ["-march=x86-64-v3"]}


def expression(node: ast.expr, names: dict[str, str]) -> str:
    def emit(child: ast.expr) -> str:
        return expression(child, names)

    match node:
        case ast.Constant(int(value) | float(value)):
            return repr(float(value))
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


def with_gcc(workload: Workload, arrays: Arrays, threads: int, isa: str) -> Call:
    names = {name: f"in_{name}[i]" for name in arrays} | {name: f"scalar_{name}" for name in workload.scalars}
    body = []
    for line, (name, value) in enumerate(assignments(workload)):
        body.append(f"__auto_type t{line} = {expression(value, names)};")
        names[name] = f"t{line}"
    body += [f"out_{name}[i] = {names[name]};" for name in workload.outputs]
    parameters = [f"const double *restrict in_{name}" for name in arrays]
    parameters += [f"double *restrict out_{name}" for name in workload.outputs]
    parameters += [f"double scalar_{name}" for name in workload.scalars]
    pragma = f"omp parallel for simd num_threads({threads})" if threads > 1 else "omp simd"
    source = f"{PRELUDE}void kernel(long n, {', '.join(parameters)}) {{\n#pragma {pragma}\n"
    source += f"for (long i = 0; i < n; i++) {{ {' '.join(body)} }} }}"
    with tempfile.TemporaryDirectory() as folder:
        command = ["gcc", *FLAGS, *TARGETS[isa], "-xc", "-", "-o", f"{folder}/kernel.so", "-lmvec", "-lm"]
        subprocess.run(command, input=source, text=True, check=True)
        kernel = ctypes.CDLL(f"{folder}/kernel.so").kernel
    outputs = empty_outputs(workload, arrays)
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (*arrays.values(), *outputs)]
    arguments = [ctypes.c_long(outputs[0].size), *pointers, *map(ctypes.c_double, workload.scalars.values())]

    def call() -> list[Any]:
        kernel(*arguments)
        return outputs

    return call
