"""Each program under `jit` beside NumPy, and replayed beside its ports to JAX and Numba."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import surestep
from benches.timing import duration, median_seconds, print_row, seconds_once, summarize
from programs.program import Arguments, Program, assert_agree, leaves, outcome

SIZES = {"10ms": 1, "1s": 2}


@dataclass(frozen=True)
class Timing:
    first: float
    later: float


@dataclass
class Ratios:
    """Speed-ups, by program and size."""

    of_arrays: dict[str, float] = field(default_factory=dict)
    of_all: dict[str, float] = field(default_factory=dict)
    replayed: dict[str, float] = field(default_factory=dict)
    first_call: dict[str, float] = field(default_factory=dict)


class Case:
    """A program at one size. Every call starts from the same values."""

    def __init__(self, program: Program, size: int) -> None:
        self.original, self.working = program.arguments(size), program.arguments(size)
        self.expected = outcome(program.function, program.arguments(size))

    def restored(self) -> Arguments:
        for working, original in zip(self.working, self.original, strict=True):
            if isinstance(working, np.ndarray):
                np.copyto(working, original)
        return self.working

    def time(self, function: Callable[..., Any]) -> Timing:
        first = seconds_once(function, *self.restored())
        assert_agree(outcome(function, self.restored()), self.expected)
        return Timing(first, median_seconds(function, self.restored))

    def time_jax(self, name: str) -> Timing:
        """The arguments are JAX's own arrays before the clock starts."""
        import jax

        from programs.ports.with_jax import PORTS

        port = PORTS[name]
        arrays = [at for at, argument in enumerate(self.original) if isinstance(argument, np.ndarray)]
        placed = list(self.original)

        def prepare() -> Arguments:
            for at in arrays:
                if at in port.changes or placed[at] is self.original[at]:
                    placed[at] = jax.numpy.array(self.original[at]).block_until_ready()
            return tuple(placed)

        def call(*arguments: Any) -> Any:
            return jax.block_until_ready(port.function(*arguments))

        first = seconds_once(call, *prepare())
        results = leaves(call(*prepare()))
        changed = {at: results.pop() for at in reversed(port.changes)}
        assert_agree(results + [changed.get(at, self.original[at]) for at in arrays], self.expected)
        return Timing(first, median_seconds(call, prepare))


def warm_ports() -> dict[str, Callable[..., Any]]:
    """Numba's ports, once both compilers have started up, so that no program is charged for that."""
    import jax

    from programs.ports import with_numba

    jax.jit(lambda x: x + 1)(np.ones(2))
    with_numba.compiled(lambda x: x + 1)(np.ones(2))
    return with_numba.PORTS


def report(programs: list[Program], only_size: str | None, *, has_ports: bool) -> None:
    ports, ratios = warm_ports() if has_ports else {}, Ratios()
    labels = [only_size] if only_size else list(SIZES)
    print_row("", "NumPy", "jit", "speed-up", "replay", "JAX", "Numba", "speed-up", "first call", "theirs")
    for program in programs:
        for label in labels:
            row, case = f"{program.name} {label}", Case(program, program.sizes[SIZES[label]])
            port = ports.get(program.name)
            # It goes first, to find no kernel compiled.
            replay = case.time(surestep.jit(program.function, replay=True)) if port else None
            numpy = median_seconds(program.function, case.restored)
            jit = case.time(surestep.jit(program.function)).later
            ratios.of_all[row] = numpy / jit
            if program.kind != "other":
                ratios.of_arrays[row] = numpy / jit
            cells = [duration(numpy), duration(jit), f"{numpy / jit:.2f}"]
            if port and replay:
                jax, numba = case.time_jax(program.name), case.time(port)
                ratios.replayed[row] = min(jax.later, numba.later) / replay.later
                cells += [*(duration(each.later) for each in (replay, jax, numba)), f"{ratios.replayed[row]:.2f}"]
                if label == labels[0]:
                    theirs = min(jax.first, numba.first)
                    ratios.first_call[row] = theirs / replay.first
                    cells += [duration(replay.first), duration(theirs)]
            print_row(row, *cells)
    summarize("Elementwise, stencil and reduction programs beside NumPy", ratios.of_arrays)
    summarize("All programs beside NumPy", ratios.of_all)
    summarize("Replayed, beside the faster port", ratios.replayed)
    summarize("The first call, beside the sooner port", ratios.first_call)
