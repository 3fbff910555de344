"""What is known of each program, and how the outcomes of two runs are compared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arguments = tuple[Any, ...]
Random = np.random.Generator
Kind = Literal["elementwise", "stencil", "reduction", "other"]


@dataclass(frozen=True)
class Program:
    function: Callable[..., Any]
    initializer: Callable[[Random, int], Arguments]
    kind: Kind
    # One for tests, then those at which NumPy takes about 10 ms and 1 s.
    sizes: tuple[int, int, int]

    @property
    def name(self) -> str:
        return self.function.__name__

    def arguments(self, size: int, seed: int = 0) -> Arguments:
        return self.initializer(np.random.default_rng(seed), size)


def leaves(result: Any) -> list[Any]:
    if result is None:
        return []
    if isinstance(result, tuple | list):
        return [leaf for item in result for leaf in leaves(item)]
    return [result]


def outcome(function: Callable[..., Any], arguments: Arguments) -> list[Any]:
    """What a call returns, followed by its array arguments as it leaves them."""
    return leaves(function(*arguments)) + [argument for argument in arguments if isinstance(argument, np.ndarray)]


def assert_agree(actual: Sequence[Any], expected: Sequence[Any]) -> None:
    """Shapes, types and integers must be equal. Floats may differ by what another order of sums can explain."""
    for got, wanted in zip(map(np.asarray, actual), map(np.asarray, expected), strict=True):
        if np.issubdtype(wanted.dtype, np.inexact):
            tolerance = 1e-4 if np.finfo(wanted.dtype).bits == 32 else 1e-9
            scale = np.abs(wanted).max(initial=0)
            np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * scale, strict=True)
        else:
            np.testing.assert_array_equal(got, wanted, strict=True)
