"""A jitted function on a GPU. Each call is one step."""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import MethodType
from typing import Any

import numpy as np

from surestep._native import DeviceArray, DeviceProgram, to_device
from surestep._tracing import Trace, Traced, is_array

MOST_REPLAYS = 256


def rebuilt(value: Any, change: Callable[[Any], Any]) -> Any:
    """The same tuples, lists and dicts, with each other value changed."""
    if type(value) in (tuple, list):
        return type(value)([rebuilt(item, change) for item in value])
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make([rebuilt(item, change) for item in value])
    if type(value) is dict:
        return {key: rebuilt(item, change) for key, item in value.items()}
    return change(value)


@functools.lru_cache(maxsize=256)
def compiled(*arguments: Any) -> DeviceProgram:
    return DeviceProgram(*arguments)


@dataclass(frozen=True)
class Output:
    position: int


@dataclass(frozen=True)
class Argument:
    """One of the arrays among the arguments."""

    position: int


@dataclass(frozen=True)
class Recording:
    """What a function did with arguments of one form."""

    program: DeviceProgram | None
    constants: list[Any]
    """The program's inputs after the arguments."""
    changes: list[tuple[Argument, Output]]
    result: Any
    """With an `Output` or an `Argument` in the place of each array."""


def store(target: Any, value: DeviceArray) -> None:
    """Has an argument's own library copy its new elements in."""
    library = sys.modules[type(target).__module__.partition(".")[0]]
    target[...] = np.asarray(value) if isinstance(target, np.ndarray) else library.from_dlpack(value)


def can_be_stored_into(target: object) -> bool:
    if isinstance(target, np.ndarray):
        return target.flags.writeable
    return type(target).__module__.partition(".")[0] in ("cupy", "torch")


class OnDevice:
    """A function under `jit(device=...)`."""

    def __init__(self, function: Callable[..., Any], device: str, nonfinite: str, replay: bool) -> None:
        functools.update_wrapper(self, function)
        self._function, self._device, self._nonfinite = function, device, nonfinite
        self._replays: dict[object, Recording] | None = {} if replay else None

    def __call__(self, *positional: Any, **keywords: Any) -> Any:
        originals: list[Any] = []
        arrays: list[DeviceArray] = []
        positions: dict[int, int] = {}
        others: list[Any] = []

        def survey(value: Any) -> Any:
            if not is_array(value):
                others.append(value)
                return value
            if positions.setdefault(id(value), len(arrays)) == len(arrays):
                originals.append(value)
                arrays.append(to_device(value, self._device))
            return Argument(positions[id(value)])

        arguments = rebuilt((positional, keywords), survey)
        if any(isinstance(value, Traced) for value in others):
            # It is part of the call that its arguments belong to.
            return self._function(*positional, **keywords)
        if self._replays is None or not all(type(value) in (int, float, bool, str, type(None)) for value in others):
            return self._run(self._record(arguments, arrays), originals, arrays)
        form = (repr(arguments), *[(array.shape, array.dtype) for array in arrays])
        if (recording := self._replays.get(form)) is None:
            if len(self._replays) >= MOST_REPLAYS:
                self._replays.clear()
            recording = self._replays[form] = self._record(arguments, arrays)
        return self._run(recording, originals, arrays)

    def _record(self, arguments: Any, arrays: list[DeviceArray]) -> Recording:
        trace, names = Trace(self._device), [f"_argument{position}" for position in range(len(arrays))]
        # A refusal calls an input by its name.
        code = getattr(self._function, "__code__", None)
        parameters = zip(code.co_varnames[: code.co_argcount] if code else (), arguments[0], strict=False)
        for name, value in [*parameters, *arguments[1].items()]:
            if isinstance(value, Argument) and name.isidentifier() and not name.startswith("_") and name != "np":
                names[value.position] = name
        stand_ins = [Traced(trace, trace.add_input(array, name)) for array, name in zip(arrays, names, strict=True)]
        positional, keywords = rebuilt(arguments, lambda at: stand_ins[at.position] if isinstance(at, Argument) else at)
        outputs: dict[str, Output] = {}

        def output(name: str) -> Output:
            return outputs.setdefault(name, Output(len(outputs)))

        def mark(value: Any) -> Any:
            if not isinstance(value, Traced):
                return value
            name = trace.text(value)
            return Argument(names.index(name)) if name in names else output(name)

        result = rebuilt(trace.run(self._function, positional, keywords), mark)
        assigned = trace.assigned() if trace.has_stores else {}
        changes = [(Argument(position), output(name)) for position, name in enumerate(names) if name in assigned]
        settings = (tuple(trace.inputs), tuple(outputs), self._device, self._nonfinite, tuple(trace.places))
        program = compiled("\n".join(trace.lines), *settings) if trace.lines else None
        return Recording(program, list(trace.inputs.values())[len(arrays) :], changes, result)

    def _run(self, recording: Recording, originals: list[Any], arrays: list[DeviceArray]) -> Any:
        for argument, _ in recording.changes:
            if not can_be_stored_into(target := originals[argument.position]):
                raise ValueError(f"the function stores into a {type(target).__name__} that is read-only")
        outputs = recording.program.run(arrays + recording.constants) if recording.program else []
        for argument, output in recording.changes:
            store(originals[argument.position], outputs[output.position])

        def fill(value: Any) -> Any:
            if isinstance(value, Argument):
                return originals[value.position]
            return outputs[value.position] if isinstance(value, Output) else value

        return rebuilt(recording.result, fill)

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"surestep.jit({self._function!r}, device={self._device!r})"
