"""Writes a NumPy function out as a program, by running it on stand-ins for its arrays.

The language of programs is Python with NumPy's meaning. So each operation becomes one line, much as it was written, and
all rules for types, shapes and shared elements stay with the language.
"""

import functools
import math
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from surestep._native import DeviceArray, describe, to_device, with_makers

STORES = {"at", "fill", "fill_diagonal", "put_along_axis", "copyto"}
"""Functions and methods that change their first argument, and return nothing."""
GIVE_SEVERAL = {"split", "array_split", "meshgrid", "divmod"}
MAKERS = ["arange", "empty", "eye", "full", "identity", "linspace", "ones", "tri", "zeros"]
CONVERTERS = ["array", "asanyarray", "asarray", "ascontiguousarray"]
MOST_ITEMS = 64
"""The language takes no longer list."""


def is_array(value: object) -> bool:
    return isinstance(value, np.generic) or hasattr(value, "__dlpack__") and not isinstance(value, type)


def has_traced(value: object) -> bool:
    return any(map(has_traced, value)) if isinstance(value, list | tuple) else isinstance(value, Traced)


def is_literal_exponent(exponent: float) -> bool:
    """A literal one can give other bits, so this is the rule of `jit` on the host."""
    return abs(exponent) <= 64 and 12 * exponent == int(12 * exponent)


class Trace:
    """A program so far."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.inputs: dict[str, Any] = {}
        self.lines: list[str] = []
        self.places: list[tuple[str, int]] = []
        self.has_stores = False
        self._forms: dict[str, tuple[tuple[int, ...], np.dtype[Any]]] = {}

    def run(self, function: Callable[..., Any], positional: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Calls a function of the user's. No protocol of NumPy's reaches `np.zeros` and its kin, so they are replaced."""
        makers = {name: functools.partial(self._make, name) for name in MAKERS + CONVERTERS}
        package = str(getattr(function, "__module__", "")).partition(".")[0]
        return with_makers(makers, package, functools.partial(function, *positional, **keywords))

    def _make(self, name: str, /, *positional: Any, **keywords: Any) -> Any:
        if name in CONVERTERS and positional and not has_traced(positional[0]):
            array = getattr(np, name)(*positional, **keywords)
            is_new = isinstance(positional[0], list | tuple)
            return self.call("np.array", (array,), {}) if is_new else array
        name = "asarray" if name in CONVERTERS[1:] else name
        return self.call(f"np.{name}", positional, keywords)

    def add_input(self, value: object, name: str | None = None) -> str:
        name = name or f"_input{len(self.inputs)}"
        self.inputs[name] = value
        return name

    def write(self, statement: str) -> None:
        frame: FrameType = sys._getframe(1)
        while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in ("surestep", "numpy"):
            frame = frame.f_back
        self.lines.append(statement)
        self.places.append((frame.f_code.co_filename, frame.f_lineno))

    def assign(self, expression: str) -> "Traced":
        name = f"_{len(self.lines)}"
        self.write(f"{name} = {expression}")
        return Traced(self, name)

    def store(self, statement: str) -> None:
        self.write(statement)
        self.has_stores = True

    def assigned(self) -> dict[str, tuple[tuple[int, ...], np.dtype[Any]]]:
        """The shape and type of each name that has been assigned or changed."""
        self._forms = describe("\n".join(self.lines), self.inputs, self.device)
        return self._forms

    def form(self, name: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
        if isinstance(array := self.inputs.get(name), DeviceArray):
            return array.shape, array.dtype
        return self._forms.get(name) or self.assigned()[name]

    def text(self, value: Any, is_exponent: bool = False) -> str:
        """A value as the program has it. A float is an input, so that another one compiles nothing."""
        if isinstance(value, Traced):
            if value._trace is not self:
                raise RuntimeError("this array belongs to another call, which has not returned it")
            return value._name
        if is_array(value):
            return self.add_input(to_device(value, self.device))
        if isinstance(value, float) and not math.isfinite(value):
            return "np.nan" if math.isnan(value) else "np.inf" if value > 0 else "(-np.inf)"
        if value is None or isinstance(value, bool) or value is ...:
            return "..." if value is ... else str(value)
        if is_exponent and isinstance(value, int | float) and not is_literal_exponent(value):
            return self.add_input(value)
        if isinstance(value, int) or isinstance(value, float) and is_exponent:
            return f"({int(value) if isinstance(value, int) else float(value)!r})"
        if isinstance(value, float | complex):
            return self.add_input(value)
        if isinstance(value, tuple | list | range):
            if len(value) > MOST_ITEMS:
                return self.text(np.asarray(value))
            items = "".join(f"{self.text(item)}, " for item in value)
            return f"({items})" if isinstance(value, tuple) else f"[{items}]"
        if isinstance(value, type | np.dtype):
            return f"np.{np.dtype(value).name}"
        if isinstance(value, str) and value.isprintable() and not {"'", "\\"} & set(value):
            return f"'{value}'"
        raise TypeError(f"a function on a device cannot compute with a {type(value).__name__}")

    def subscript(self, key: object) -> str:
        def entry(item: object) -> str:
            if not isinstance(item, slice):
                return self.text(item.item() if isinstance(item, np.integer) else item)
            return ":".join("" if part is None else entry(part) for part in (item.start, item.stop, item.step))

        return (", ".join(map(entry, key)) or "()") if isinstance(key, tuple) else entry(key)

    def call(self, function: str, positional: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        name, out = function.rpartition(".")[2], keywords.get("out")
        if isinstance(out, tuple):
            [out] = out
            keywords = {**keywords, "out": out}
        target = out if out is not None else positional[0] if name in STORES and function.startswith("np.") else None
        if target is not None and not isinstance(target, Traced):
            raise TypeError("a function on a device cannot store into an array that is not an argument or its own")
        arguments = [self.text(value, name.endswith("power") and at == 1) for at, value in enumerate(positional)]
        arguments += [f"{keyword}={self.text(value)}" for keyword, value in keywords.items() if keyword.isidentifier()]
        expression = f"{function}({', '.join(arguments)})"
        if out is not None or name in STORES:
            self.store(expression)
            return out
        result = self.assign(expression)
        if name not in GIVE_SEVERAL:
            return result
        [count] = self.assign(f"np.zeros(len({result._name}))").shape
        return tuple(self.assign(f"{result._name}[{position}]") for position in range(count))


def prefix(symbol: str) -> Any:
    return lambda self: self._trace.assign(f"{symbol}({self._name})")


def infix(symbol: str) -> Any:
    return lambda self, other: self._trace.assign(f"{self._name} {symbol} {self._trace.text(other, symbol == '**')}")


def all_forms(symbol: str) -> tuple[Any, Any, Any]:
    """An operator's plain, reflected and in-place methods."""

    def reflected(self: "Traced", other: object) -> "Traced":
        return self._trace.assign(f"{self._trace.text(other)} {symbol} {self._name}")

    def in_place(self: "Traced", other: object) -> "Traced":
        # An array is changed through its new name too. A scalar is replaced, and the old name keeps its value.
        result = self._trace.assign(self._name)
        self._trace.store(f"{result._name} {symbol}= {self._trace.text(other, symbol == '**')}")
        return result

    return infix(symbol), reflected, in_place


class Traced:
    """Stands for an array or a NumPy scalar while a function is written out. It has a shape and a type, but no values."""

    __slots__ = ("_name", "_trace")
    __hash__ = None  # type: ignore[assignment]

    __add__, __radd__, __iadd__ = all_forms("+")
    __sub__, __rsub__, __isub__ = all_forms("-")
    __mul__, __rmul__, __imul__ = all_forms("*")
    __truediv__, __rtruediv__, __itruediv__ = all_forms("/")
    __floordiv__, __rfloordiv__, __ifloordiv__ = all_forms("//")
    __mod__, __rmod__, __imod__ = all_forms("%")
    __pow__, __rpow__, __ipow__ = all_forms("**")
    __matmul__, __rmatmul__, __imatmul__ = all_forms("@")
    __and__, __rand__, __iand__ = all_forms("&")
    __or__, __ror__, __ior__ = all_forms("|")
    __xor__, __rxor__, __ixor__ = all_forms("^")
    __lshift__, __rlshift__, __ilshift__ = all_forms("<<")
    __rshift__, __rrshift__, __irshift__ = all_forms(">>")
    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = map(infix, ["<", "<=", ">", ">=", "==", "!="])
    __neg__, __pos__, __invert__, __abs__ = map(prefix, ["-", "+", "~", "np.abs"])

    def __init__(self, trace: Trace, name: str) -> None:
        self._trace, self._name = trace, name

    @property
    def shape(self) -> tuple[int, ...]:
        return self._trace.form(self._name)[0]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._trace.form(self._name)[1]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator["Traced"]:
        return (self[row] for row in range(len(self)))

    def __getattr__(self, name: str) -> Any:
        if name in ("T", "mT", "real", "imag"):
            return self._trace.assign(f"{self._name}.{name}")
        if name.startswith("_") or not callable(getattr(np.ndarray, name, None)):
            raise AttributeError(f"an array in a function on a device has no attribute {name!r}")
        if name in ("item", "tolist"):
            return self._has_no_value
        return lambda *positional, **keywords: self._trace.call(f"{self._name}.{name}", positional, keywords)

    def __getitem__(self, key: object) -> "Traced":
        return self._trace.assign(f"{self._name}[{self._trace.subscript(key)}]")

    def __setitem__(self, key: object, value: object) -> None:
        self._trace.store(f"{self._name}[{self._trace.subscript(key)}] = {self._trace.text(value)}")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **keywords: object) -> Any:
        function = f"np.{ufunc.__name__}" + ("" if method == "__call__" else f".{method}")
        return self._trace.call(function, inputs, keywords)

    def __array_function__(
        self, function: Callable[..., Any], types: object, positional: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        if function in (np.shape, np.ndim) or function is np.size and len(positional) + len(keywords) == 1:
            return getattr(self, function.__name__)
        prefix = "np.linalg" if function.__module__ == "numpy.linalg" else "np"
        if function.__module__ not in ("numpy", "numpy.linalg", "numpy.lib.stride_tricks"):
            raise NotImplementedError(f"{function.__module__}.{function.__name__} cannot run on a device")
        return self._trace.call(f"{prefix}.{function.__name__}", positional, keywords)

    def _has_no_value(self, *positional: object, **keywords: object) -> NoReturn:
        raise TypeError(
            "a function on a device is one step, so Python cannot look at the values of its arrays. Return the value, "
            "or choose with `np.where`"
        )

    __array__ = __bool__ = __float__ = __int__ = __index__ = __complex__ = _has_no_value

    def __repr__(self) -> str:
        return f"<array of {self.dtype} {self.shape} in a function on {self._trace.device}>"
