"""The steps that are timed on a GPU: those of the CPU and two with matrix products, at a third size too."""

from dataclasses import dataclass

from step_programs import STEPS, Step

PRODUCTS = [
    Step(
        "causal_attention",
        "t = np.arange(q.shape[1]); s = np.where(t[:, None] >= t, q @ np.swapaxes(k, 1, 2)*0.125, -np.inf)\n"
        "e = np.exp(s - s.max(axis=-1, keepdims=True)); y = e/e.sum(axis=-1, keepdims=True) @ v",
        lambda n: {"q": (6, n, 64), "k": (6, n, 64), "v": (6, n, 64)},
        small=64,
        large=1024,
    ),
    Step("matrix_product", "y = a @ b", lambda n: {"a": (n, n), "b": (n, n)}, small=128, large=2048),
]
ALL_STEPS = [*STEPS, *PRODUCTS]
SIZES = ["small", "large", "huge"]
DTYPES = ["float64", "float32"]

GROWS_LINEARLY = {
    "layer_norm",
    "column_statistics",
    "unit_vectors",
    "bias_gelu",
    "nearest_centre",
    "mask_quality_flags",
}
"""The others have four times the elements at twice the size."""

BOUND_BY_MEMORY = {step.name for step in STEPS} - {"column_statistics", "jacobi_sweeps", "nearest_centre"}
"""Those that can be one trip through their inputs and outputs, with little arithmetic for each byte."""


@dataclass(frozen=True)
class Input:
    name: str
    dtype: str
    shape: tuple[int, ...]
    low: float
    high: float


def inputs_of(step: Step, size: str, dtype: str) -> list[Input]:
    """A huge step has four times the elements of a large one, of which much stays in an H100's cache."""
    n = {"small": step.small, "large": step.large, "huge": step.large * (4 if step.name in GROWS_LINEARLY else 2)}[size]
    inputs = []
    for name, shape in step.shapes(n).items():
        if name in step.integers:
            bound, integer_type = step.integers[name](n)
            inputs.append(Input(name, integer_type, shape, 0, bound))
        else:
            inputs.append(Input(name, dtype, shape, 0.1, 2))
    return inputs
