"""The decorator. All that it does to a call is in the extension module."""

import functools
import sys
from collections.abc import Callable
from types import MethodType
from typing import TYPE_CHECKING, Any, Generic, Literal, ParamSpec, Self, TypeVar, overload

from surestep._device import OnDevice
from surestep._native import Jit

P = ParamSpec("P")
R = TypeVar("R")
Nonfinite = Literal["refuse", "outputs", "allow"]


class Report(str):
    """Text that a prompt shows as it is."""

    __repr__ = str.__str__


def _is_pickled_by_value() -> bool:
    """Whether cloudpickle is at work, which sends a script's functions whole, since a worker does not have the script."""
    return str(sys._getframe(2).f_globals.get("__name__")).rpartition(".")[2].startswith("cloudpickle")


class Jitted(Jit, Generic[P, R]):
    """A function under `jit`."""

    __wrapped__: Callable[P, R]

    if TYPE_CHECKING:

        def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...

    def __init__(
        self, function: Callable[P, R], nonfinite: Nonfinite, replay: bool, strict: bool, threads: int | None
    ) -> None:
        functools.update_wrapper(self, function)
        self._options = (nonfinite, replay, strict, threads)

    def explain(self, *args: P.args, **kwargs: P.kwargs) -> str:
        """Runs the function and tells its kernels, its memory, where it asked for values and what it left to NumPy.

        The arguments stay as they were.
        """
        return Report(self.report(*args, **kwargs))

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., R]: ...
    def __get__(self, instance: object, owner: type | None = None) -> Self | Callable[..., R]:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        # A decorated function has lost its name to this object, so pickle would refuse to store that function by name.
        name = getattr(self, "__qualname__", "")
        holder: object = sys.modules.get(self.__module__)
        for part in name.split("."):
            holder = getattr(holder, part, None)
        if holder is self and (self.__module__ != "__main__" or not _is_pickled_by_value()):
            return name
        return Jitted, (self.__wrapped__, *self._options)

    def __dask_tokenize__(self) -> tuple[object, ...]:
        from dask.base import normalize_token

        return "surestep.jit", normalize_token(self.__wrapped__), self._options

    def __repr__(self) -> str:
        return f"surestep.jit({self.__wrapped__!r})"


@overload
def jit(
    function: Callable[P, R],
    *,
    nonfinite: Nonfinite = "refuse",
    replay: bool = False,
    strict: bool = False,
    threads: int | None = None,
) -> Jitted[P, R]: ...
@overload
def jit(
    *, nonfinite: Nonfinite = "refuse", replay: bool = False, strict: bool = False, threads: int | None = None
) -> Callable[[Callable[P, R]], Jitted[P, R]]: ...
@overload
def jit(
    function: Callable[..., Any], *, device: str, nonfinite: Nonfinite = "refuse", replay: bool = False
) -> OnDevice: ...
@overload
def jit(
    *, device: str, nonfinite: Nonfinite = "refuse", replay: bool = False
) -> Callable[[Callable[..., Any]], OnDevice]: ...
def jit(
    function: Callable[P, R] | None = None,
    *,
    nonfinite: Nonfinite = "refuse",
    replay: bool = False,
    strict: bool = False,
    threads: int | None = None,
    device: str | None = None,
) -> Jitted[P, R] | OnDevice | Callable[[Callable[P, R]], Jitted[P, R] | OnDevice]:
    """Runs an ordinary NumPy function as fused native code. A call that goes NaN or raises changes no argument.

    nonfinite: "refuse" raises `Refused` if a result comes from a NaN, an infinity or an integer overflow. "outputs"
        does only if a result is NaN or infinite, and "allow" never does.
    replay: Your word that the function depends on its arguments alone, so that later calls can skip its Python.
    strict: Makes it an error, and not a warning, to call something that Surestep has to leave to NumPy.
    threads: The most threads that a call uses. By default that is `get_num_threads()`.
    device: "cuda" or "cuda:N" runs each call as one step on that GPU, and returns `DeviceArray`s. Nothing is then left
        to NumPy, and the function cannot look at the values of its arrays.
    """

    def decorate(function: Callable[P, R]) -> Jitted[P, R] | OnDevice:
        if not callable(function):
            raise TypeError(f"jit needs a function, not {type(function).__name__}")
        if device is not None:
            return OnDevice(function, device, nonfinite, replay)
        return Jitted(function, nonfinite, replay, strict, threads)

    return decorate if function is None else decorate(function)
