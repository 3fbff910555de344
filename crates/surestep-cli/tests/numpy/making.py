"""Functions that make, join and shift arrays, with random options. Each must give NumPy's bits, or an error as it does."""

import re
from collections.abc import Callable
from random import Random

import numpy as np
from engines import Case, in_numpy
from judge import ONLY, SEED, Judge

CASES_OF_EACH = 60
TYPES = "float64 float32 float16 int64 int8 uint64 bool complex64".split()
random = Random(SEED)

# Each word in capitals is drawn anew, and `<a|b>` is one of its alternatives.
TEMPLATES = """
y = np.arange(<NUMBER|NUMBER, NUMBER|NUMBER, NUMBER, NUMBER>DTYPE)
y = np.arange(NUMBER, 9, FRACTION<|, dtype=np.float32|, dtype=np.float16>)
y = np.linspace(NUMBER, <NUMBER|s>, WIDTH, <True|False>DTYPE)
y, y2 = np.linspace(x.real, <NUMBER|z.real>, SMALL, retstep=True)
y = np.linspace(0, SMALL*5e-324, WIDTH)
y = np.mgrid[<SLICE|SLICE,|SLICE, SLICE>]
y, y2 = np.ogrid[SLICE, SLICE]
y, y2 = np.meshgrid(x, z, indexing=<'xy'|'ij'>, sparse=<True|False>)
y = np.<eye|tri>(WIDTH, <None|WIDTH>, SHIFT DTYPE)
y = np.<tril|triu|diag>(x, AXIS)
y = x.diagonal(AXIS, AXIS, AXIS)
y = np.full((SMALL, SMALL), <NUMBER|s|True>DTYPE)
y = np.<ones|zeros>_like(<x|2|[1.0, 2]>DTYPE, shape=<None|SMALL>)
y = np.pad(x, WIDTHS, <'constant'|'edge'|'wrap'|'reflect'|'symmetric'>)
y = np.pad(x, (WIDTH, WIDTH), <'wrap'|'reflect'|'symmetric'>)
y = np.pad(x, SMALL, constant_values=<FRACTION|(1, 2)|((1, 2), (3, 4))>)
y = np.roll(x, <SHIFT|(SHIFT, SHIFT)>, <None|AXIS|(AXIS, AXIS)>)
y = np.tile(x, <SMALL|(SMALL, SMALL)|(SMALL, 1, SMALL, 2)>)
y = x[None].repeat(<SMALL|[SMALL, SMALL]>, <None|AXIS>)
y = np.diff(x, SMALL, AXIS<|, prepend=0|, append=x|, prepend=z, append=1.5>)
y = np.lib.stride_tricks.sliding_window_view(x, <SMALL|(SMALL, SMALL)>, <None|AXIS|(AXIS, AXIS)>)
y = np.<concatenate|stack>(<(x, z)|[x, z, x]|x|([1], x)>, <AXIS|None>DTYPE)
y = np.<hstack|vstack|dstack|column_stack>(<(x, z)|(x, 1)|[x]>)
y = np.append(x, <z|1|[1, 2]>, <None|AXIS>)
p = np.<split|array_split>(x, <SMALL|(SHIFT, SHIFT)>, AXIS); y = p[0]; p[-1][...] = 1; y2 = x
y = x[None].squeeze(<None|AXIS|(0, AXIS)>)
y = np.<swapaxes|moveaxis>(x, AXIS, AXIS)
y = np.<fliplr|flipud>(x); y[:1].fill(<SMALL|s>); y2 = x
y = np.broadcast_to(x, (SMALL, SMALL))
y = np.<array|asarray>(<x|[x, z]|[[1, 2], [3, s]]|[]>DTYPE); y[...] = 1; y2 = x
y = <x.flatten()|x.squeeze()|np.roll(x, 0)|np.pad(x, 0)|np.tile(x, 1)|np.diff(x, 0)|np.diag(x)>; y += y; y2 = x
""".strip().splitlines()

WORDS: dict[str, Callable[[], object]] = {
    "NUMBER": lambda: random.choice(
        [random.randint(-9, 9), round(random.uniform(-5, 5), 1), random.uniform(-3, 3), -0.0]
    ),
    "FRACTION": lambda: random.uniform(0.05, 1),
    "SMALL": lambda: random.randint(0, 3),
    "WIDTH": lambda: random.choice([0, 1, 2, random.randint(0, 14)]),
    "WIDTHS": lambda: "<WIDTH|(WIDTH,)|((WIDTH,), (WIDTH,))|((WIDTH, WIDTH), (WIDTH, WIDTH))>",
    "SHIFT": lambda: random.randint(-6, 6),
    "AXIS": lambda: random.randint(-3, 2),
    "SLICE": lambda: "<:NUMBER|NUMBER:NUMBER|AXIS:WIDTH:AXIS|NUMBER:9:FRACTION|NUMBER:NUMBER:WIDTHj>",
    "DTYPE": lambda: "<||, dtype=np.float32|, dtype=np.float16|, dtype=np.int32>",
}


def program_of(template: str) -> str:
    program = re.sub(r"<(.*?)>", lambda found: random.choice(found[1].split("|")), template)
    # The longer of two words that start alike comes first.
    program = re.sub("|".join(sorted(WORDS, reverse=True)), lambda found: str(WORDS[found[0]]()), program)
    return program if program == template else program_of(program)


def draw_shape() -> list[int]:
    return [random.choice([0, 1, 1, 2, 2, 3, 4, 5]) for _ in range(random.randint(0, 3))]


def draw_array(shape: list[int]) -> np.ndarray:
    dtype = random.choice(TYPES)
    numbers = np.array([random.randint(0, 60) for _ in np.ndindex(*shape)]).reshape(shape)
    return np.array(numbers % 2 if dtype == "bool" else numbers * (1 + 2j) if "complex" in dtype else numbers, dtype)


def main() -> None:
    judge = Judge()
    for template in TEMPLATES * CASES_OF_EACH:
        program, shape = program_of(template), draw_shape()
        available = {"x": draw_array(shape), "z": draw_array(random.choice([shape, shape, draw_shape()])), "s": 0.3}
        names = set(re.findall(r"\w+", program))
        inputs = {name: value for name, value in available.items() if name in names}
        case = Case(program, inputs, tuple(sorted(names & {"y", "y2"})))
        if ONLY in program:
            judge.expect(case, in_numpy(case))
    judge.finish()


if __name__ == "__main__":
    main()
