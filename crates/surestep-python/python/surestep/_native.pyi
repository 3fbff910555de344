from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self, TypeAlias, final, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import disjoint_base

__all__ = [
    "DeviceArray",
    "DeviceProgram",
    "FallbackWarning",
    "Jit",
    "NumExpr",
    "Refused",
    "__version__",
    "compiled_kernels",
    "describe",
    "evaluate",
    "get_num_threads",
    "instruction_sets",
    "re_evaluate",
    "set_num_threads",
    "to_device",
    "validate",
    "with_makers",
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

@overload
def evaluate(
    text: str,
    local_dict: Mapping[str, Any] | None = None,
    global_dict: Mapping[str, Any] | None = None,
    out: NDArray[Any] | None = None,
    order: _Order = "K",
    casting: _Casting = "same_kind",
    *,
    nonfinite: _Nonfinite = "allow",
    device: None = None,
    **names: ArrayLike,
) -> NDArray[Any]: ...
@overload
def evaluate(
    text: str,
    local_dict: Mapping[str, Any] | None = None,
    global_dict: Mapping[str, Any] | None = None,
    *,
    nonfinite: _Nonfinite = "allow",
    device: str,
    **names: Any,
) -> DeviceArray: ...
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

@final
class DeviceArray:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def device(self) -> str: ...
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]: ...
    def __float__(self) -> float: ...
    def __bool__(self) -> bool: ...
    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

@final
class DeviceProgram:
    def __new__(
        cls,
        text: str,
        inputs: Sequence[str],
        outputs: Sequence[str],
        device: str,
        nonfinite: str,
        places: Sequence[tuple[str, int]],
    ) -> Self: ...
    def run(self, values: Sequence[object]) -> list[Any]: ...

def to_device(array: object, device: str = "cuda") -> DeviceArray: ...
def describe(text: str, inputs: dict[str, Any], device: str) -> dict[str, tuple[tuple[int, ...], np.dtype[Any]]]: ...
def with_makers(makers: dict[str, Any], package: str, function: Callable[[], Any]) -> Any: ...
def get_num_threads() -> int: ...
def set_num_threads(nthreads: int) -> int: ...
def instruction_sets() -> list[str]: ...
def compiled_kernels() -> int: ...
