"""Random functions on arrays that alias each other do under `jit` what they do without."""

import random

import numpy as np
import pytest

import surestep

pytestmark = pytest.mark.filterwarnings("ignore::surestep.FallbackWarning")

SIDE = 6
NAMES = ["a", "b", "c", "d"]
# Each gives a square of the same size. The values stay small whole numbers, so every order of a sum gives the same.
VIEWS = ["{x}", "{x}.T", "{x}[::-1]", "{x}[:, ::-1]", "np.flip({x})", "{x}[...]", "{x}.reshape(-1).reshape(SIDE, SIDE)"]
VALUES = [
    *VIEWS,
    "{x}.copy()",
    "({x} + {y}) % 7",
    "{x} * k % 5",
    "({x} @ {y}) % 7",
    "np.where({x} > {y}, {x}, 1)",
    "np.roll({x}, {i}, axis=1)",
    "{x}[order]",
    "np.sort({x}, axis=0)",
    "np.cumsum({x}, axis=1) % 7",
    "np.zeros_like({x}) + {y}[{i}]",
    "np.ones((SIDE, SIDE)) * {x}[{i}, {j}]",
    "np.maximum({x}, {y}.max(axis=0) - 2)",
    "np.concatenate([{x}[{i}:], {y}[:{i}]])",
    "{x}.astype(np.int32) + 0",
    "np.asfortranarray({x} + 0)",
]
STATEMENTS = [
    "{x} = {value}",
    "{x} = {value}",
    "{x}[...] = {value}",
    "{x}[1:] = {y}[:-1]",
    "{x}[1:-1, 1:-1] = ({y}[2:, 1:-1] + {x}[1:-1, :-2]) % 7",
    # Without the copy, NumPy may overwrite an element before it reads it.
    "{x}[{i}] = {y}[:, {j}].copy()",
    "{x}[{i}, {j}] = {y}[{j}, {i}] + 1",
    "{x}[:, {i}] += 1",
    "{x}[::2] *= -1",
    "{x}[{y} > 2] = 1",
    "{x}[{x} > 3] = {x}[{x} > 3] - 2",
    "mask = {x} > 1; {x}[{i}] = 0; {y}[mask] = {x}[mask]",
    "kept = {x}[{x} > 1]; {x}[{i}] = 5; total += kept.sum()",
    "{x}[order[:3], order[-3:]] = {i}",
    "np.negative({x}, out={x})",
    "total += {x}.sum()",
    "total = total % 100 + {x}[{i}, {j}]",
    "if {x}.sum() > {y}.sum(): {x}, {y} = {y}, {x}",
    "for row in range(1, SIDE): {x}[row] = ({x}[row - 1] + {y}[row]) % 7",
    "for _ in range(11): {x} = ({x} + {y}.T) % 7",
    "for row in {x}: row[{i}] = row[{j}]",
]


def random_source(rng):
    def fill(template, **more):
        x, y = rng.choices(NAMES, k=2)
        return template.format(x=x, y=y, i=rng.randrange(SIDE), j=rng.randrange(SIDE), **more)

    lines = ["total = 0", "d = a + b"]
    lines += [fill(rng.choice(STATEMENTS), value=fill(rng.choice(VALUES))) for _ in range(rng.randint(1, 10))]
    return "\n    ".join(["def function(a, b, c, order, k):", *lines, "return a, b, c, d, total"])


def outcome(function, layouts, seed):
    """The results and the memory behind the arguments, after a call on views that may overlap."""
    rng = np.random.default_rng(seed)
    memory = rng.integers(0, 7, (3, 2 * SIDE, SIDE)).astype(float)
    arguments = [
        memory[which][rows].T if is_transposed else memory[which][rows] for which, rows, is_transposed in layouts
    ]
    return [*function(*arguments, rng.permutation(SIDE), float(seed + 2)), memory]


@pytest.mark.parametrize("replay", [False, True])
@pytest.mark.parametrize("seed", range(100))
def test_a_random_function_does_what_numpy_does(seed, replay):
    rng, names = random.Random(seed), {"np": np, "SIDE": SIDE, "__name__": "generated"}
    source = random_source(rng)
    exec(source, names)
    rows = [slice(0, SIDE), slice(2, SIDE + 2), slice(None, None, 2), slice(SIDE - 1, None, -1)]
    layouts = [(rng.randrange(3), rng.choice(rows), rng.random() < 0.3) for _ in range(3)]
    jitted = surestep.jit(names["function"], replay=replay)
    for data in range(2):
        expected, actual = (outcome(function, layouts, data) for function in (names["function"], jitted))
        for own, theirs in zip(actual, expected, strict=True):
            np.testing.assert_array_equal(own, theirs, err_msg=source, strict=True)
