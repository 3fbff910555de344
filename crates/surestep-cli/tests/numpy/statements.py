"""Writes one random statement on the arrays of a scope. NumPy may well refuse it."""

import random
from typing import Any

import numpy as np


class Writer:
    def __init__(self, chance: random.Random, scope: dict[str, Any], new_name: str) -> None:
        self.chance, self.scope, self.new_name = chance, scope, new_name
        self.read: set[str] = set()
        """The names whose values the statement uses."""

    def statement(self) -> str:
        kinds = [self.view, self.arithmetic, self.join, self.gather, self.reduction]
        if self.chance.random() < 0.55:
            return f"{self.new_name} = {self.chance.choice(kinds)(self.operand())}"
        return self.chance.choice([self.store, self.store, self.scatter, self.masked, self.loop])(self.name())

    def pick(self, *texts: Any) -> str:
        return str(self.chance.choice(texts))

    def shape(self, name: str) -> tuple[int, ...]:
        return np.shape(self.scope[name])

    def name(self) -> str:
        """An array with elements, most often a recent one."""
        names = [name for name in self.scope if name != "i" and self.shape(name) and np.size(self.scope[name])]
        return self.chance.choices(names, [1 + place for place in range(len(names))])[0]

    def operand(self) -> str:
        name = self.name()
        self.read.add(name)
        return name

    def partner(self, name: str, shape: tuple[int, ...]) -> str:
        """A value that broadcasts to `shape`, and that can be stored in `name` without losing a NaN."""
        other = self.name()
        is_lossy = self.scope[name].dtype.kind != "f" and self.scope[other].dtype.kind == "f"
        if is_lossy or self.chance.random() < 0.15:
            return self.pick(0, 1, -2, 3)
        self.read.add(other)
        cuts = []
        for wanted, present in zip(shape[::-1], self.shape(other)[::-1], strict=False):
            length = wanted if wanted <= present else 1
            start = self.chance.randint(0, present - length)
            cuts.append("::-1" if length == present and self.chance.random() < 0.3 else f"{start}:{start + length}")
        cuts += ["0"] * (len(self.shape(other)) - len(cuts))
        return f"{other}[{', '.join(cuts[::-1])}]"

    def axis(self, name: str) -> int:
        return self.chance.randrange(-len(self.shape(name)), len(self.shape(name)))

    def subscript(self, name: str) -> str:
        def one(extent: int) -> str:
            low, high = sorted(self.chance.randint(0, extent) for _ in range(2))
            whole = self.chance.randrange(-extent, extent)
            return self.pick(":", ":", "1:", ":-1", "1:-1", "::2", "1::3", "::-1", f"{low}:{high}", whole, whole)

        return ", ".join(one(extent) for extent in self.shape(name)[: self.chance.randint(1, 3)])

    def indices(self, name: str) -> str:
        """A subscript with an array in it."""
        shape = self.shape(name)
        forms = [f"i % {shape[0]}", f"..., i % {shape[-1]} - {shape[-1]}", f"[{shape[0] - 1}, 0, 0]"]
        if len(shape) > 1:
            forms += [f"i % {shape[0]}, i[::-1] % {shape[1]}", f"i[:3, None] % {shape[0]}, ..., i % {shape[-1]}"]
        return self.pick(*forms)

    def selected(self, name: str, subscript: str) -> tuple[int, ...]:
        return np.shape(eval(f"{name}[{subscript}]", {}, self.scope))

    def condition(self, name: str) -> str:
        """A mask of the shape of `name`, which is not tainted."""
        x, bound = name, self.chance.randint(-2, 2)
        guarded = [f"np.isnan({x})", f"np.isfinite({x}) & ({x} > {bound})", f"np.nan_to_num({x}) < {bound}"]
        return self.pick(*guarded, f"np.arange({x}.size).reshape({x}.shape) % 3 == 1")

    def view(self, x: str) -> str:
        divisors = [count for count in range(1, 9) if np.size(self.scope[x]) % count == 0]
        cuts = [f"{x}[{self.subscript(x)}]" for _ in range(4)]
        reshapes = [f"{x}.reshape({self.pick(*divisors)}, -1)", f"{x}.reshape(-1, {self.pick(*divisors)})"]
        turns = [
            f"{x}.T",
            f"np.moveaxis({x}, 0, -1)",
            f"np.flip({x}, {self.axis(x)})",
            f"{x}[:, None]",
            f"{x}.squeeze()",
        ]
        return self.pick(*cuts, *reshapes, *turns, x, f"{x}.copy()", f"{x}.ravel()", f"{x}.flatten()")

    def arithmetic(self, x: str) -> str:
        if self.chance.random() < 0.25:
            return self.pick(f"abs({x})", f"-{x}", f"{x}*0.5", f"np.nan_to_num({x})", f"{x}.astype(np.float32)")
        z = self.partner(x, self.shape(x))
        chosen = f"np.where({self.condition(x)}, {z}, {x})"
        return self.pick(f"{x} + {z}", f"{z} - {x}", f"{x}*{z}", f"np.maximum({x}, {z})", f"2*{x} - {z}", chosen)

    def join(self, x: str) -> str:
        axis, mode = self.axis(x), self.pick("constant", "edge", "wrap", "reflect", "symmetric")
        widths = [(self.chance.randint(0, 2), self.chance.randint(0, 3)) for _ in self.shape(x)]
        return self.pick(
            f"np.concatenate([{x}, np.flip({x}) + 1, {x}], axis={axis})",
            f"np.stack([{x}, -{x}], axis={axis})",
            f"np.roll({x}, {self.chance.randint(-5, 5)}, {self.pick(axis, axis, None)})",
            f"np.roll({x}, 1, {axis}) + np.roll({x}, -1, {axis})",
            f"np.pad({x}, {widths}, mode='{mode}')",
            f"np.repeat({x}, 2, axis={axis})",
            f"np.tile({x}, (2, 1))",
            f"np.diff({x}, axis={axis})",
            f"np.triu({x}, {self.chance.randint(-1, 1)})",
            f"np.lib.stride_tricks.sliding_window_view({x}, 2, axis={axis}).sum(axis=-1)",
        )

    def gather(self, x: str) -> str:
        axis = self.axis(x)
        best = f"np.take_along_axis({x}, np.nan_to_num({x}).argmax({axis}, keepdims=True), {axis})"
        return self.pick(*[f"{x}[{self.indices(x)}]"] * 3, f"np.take({x}, i % {self.shape(x)[axis]}, {axis})", best)

    def reduction(self, x: str) -> str:
        axis = self.pick(self.axis(x), self.axis(x), None)
        function = self.pick("sum", "sum", "max", "min", "nansum")
        return self.pick(
            *[f"np.{function}({x}, axis={axis}, keepdims={self.pick(True, False)})"] * 3,
            f"{x} - np.{function}({x}, axis={axis}, keepdims=True)",
            f"np.cumsum({x}, axis={axis})",
            f"np.{self.pick('minimum', 'maximum')}.accumulate({x}, axis={self.axis(x)})",
            f"{x}[{self.condition(x)}].sum()",
            f"np.count_nonzero({self.condition(x)}, axis={axis})",
        )

    def store(self, x: str) -> str:
        subscript = self.subscript(x)
        shape = self.selected(x, subscript)
        # Along one axis NumPy does not read all of an overlapping value first, if the strides differ. `+` copies it.
        return f"{x}[{subscript}] {self.pick('=', '=', '+=', '-=')} {'+' * (len(shape) == 1)}{self.partner(x, shape)}"

    def scatter(self, x: str) -> str:
        if self.chance.random() < 0.3:
            subscript = f"i % {self.shape(x)[0]}"
            value = f"np.broadcast_to({self.partner(x, self.selected(x, subscript))}, {self.selected(x, subscript)})"
            return f"np.add.at({x}, {subscript}, {value}.astype({x}.dtype))"
        subscript = self.indices(x)
        # Where an index repeats, NumPy's order follows the layout of the values. In C order the last one wins.
        value = f"np.array({self.partner(x, self.selected(x, subscript))}).copy()"
        return f"{x}[{subscript}] {self.pick('=', '+=')} {value}"

    def masked(self, x: str) -> str:
        mask = self.new_name
        store = self.pick(f"= {self.chance.randint(-2, 2)}", "+= 1", f"= 1 - {x}[{mask}]", f"*= {x}[{mask}]")
        return f"{mask} = {self.condition(x)}; {x}[{mask}] {store}"

    def loop(self, x: str) -> str:
        shape, rounds, new = self.shape(x), self.pick(0, 1, 2, 3, 5, 8), self.new_name
        counted = [
            f"{x}[n % {shape[0]}] += n",
            f"{x}[..., n % {shape[-1]}] = {x}[..., (n + 1) % {shape[-1]}]",
            f"{x}[1:-1] = np.maximum({x}[2:], {x}[:-2]) - 1",
            f"{x}[:n] = np.flip({x}[:n])",
            f"{x}[...] = np.roll({x}, n)",
        ]
        carried = [f"{new} = np.roll({new}, 1, -1) - {x}", f"{new} += {x}", f"{new} = np.minimum({new}, {x}.max())"]
        body = [self.pick(*counted, self.store(x), self.store(self.name())) for _ in range(self.chance.randint(1, 2))]
        # The text above was written for some stores that were not chosen.
        self.read.clear()
        body.insert(self.chance.randint(0, len(body)), self.pick(*carried))
        return f"{new} = np.zeros_like({x})\nfor n in range({rounds}):\n    " + "\n    ".join(body)
