from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self, TypeAlias, final

from numpy.typing import ArrayLike, NDArray
from typing_extensions import disjoint_base

__all__ = [
    "FallbackWarning",
    "Jit",
    "NumExpr",
    "Refused",
    "__version__",
    "compiled_kernels",
    "evaluate",
    "get_num_threads",
    "instruction_sets",
    "re_evaluate",
    "set_num_threads",
    "validate",
]

_Order: TypeAlias = Literal["K", "A", "C", "F"]
_Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
_Nonfinite: TypeAlias = Literal["refuse", "outputs", "allow"]

__version__: str

class FallbackWarning(UserWarning): ...

@disjoint_base
class Jit:
    def __new__(
        cls, function: Callable[..., Any], nonfinite: _Nonfinite, replay: bool, strict: bool, threads: int | None
    ) -> Self: ...
    def __call__(self, *positional: Any, **keywords: Any) -> Any: ...
    def report(self, *positional: Any, **keywords: Any) -> str: ...

class Refused(FloatingPointError):
    element: tuple[int, ...]
    operation: str
    operands: tuple[float, ...]
    value: float
    file: str | None
    line: int | None

def evaluate(
    text: str,
    local_dict: Mapping[str, Any] | None = None,
    global_dict: Mapping[str, Any] | None = None,
    out: NDArray[Any] | None = None,
    order: _Order = "K",
    casting: _Casting = "same_kind",
    *,
    nonfinite: _Nonfinite = "allow",
    **names: ArrayLike,
) -> NDArray[Any]: ...
def validate(
    text: str,
    local_dict: Mapping[str, Any] | None = None,
    global_dict: Mapping[str, Any] | None = None,
    out: NDArray[Any] | None = None,
    order: _Order = "K",
    casting: _Casting = "same_kind",
    *,
    nonfinite: _Nonfinite = "allow",
    **names: ArrayLike,
) -> Exception | None: ...
def re_evaluate(
    local_dict: Mapping[str, Any] | None = None, global_dict: Mapping[str, Any] | None = None, **names: ArrayLike
) -> NDArray[Any]: ...

@final
class NumExpr:
    def __new__(cls, text: str, signature: Sequence[tuple[str, object]] | None = None) -> Self: ...
    @property
    def input_names(self) -> tuple[str, ...]: ...
    @property
    def run(self) -> Self: ...
    def __call__(
        self,
        *arguments: ArrayLike,
        out: NDArray[Any] | None = None,
        order: _Order = "K",
        casting: _Casting = "same_kind",
        nonfinite: _Nonfinite = "allow",
    ) -> NDArray[Any]: ...

def get_num_threads() -> int: ...
def set_num_threads(nthreads: int) -> int: ...
def instruction_sets() -> list[str]: ...
def compiled_kernels() -> int: ...
