"""Timings as a Markdown table and a chart."""

import statistics
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


@dataclass
class Row:
    """Nanoseconds an element, and seconds to compile."""

    name: str
    size: int
    ours: float
    peers: dict[str, float]
    our_compile: float
    peer_compile: float

    def over_jit(self) -> float:
        return min(time for name, time in self.peers.items() if name != "gcc") / self.ours

    def over_gcc(self) -> float:
        return self.peers["gcc"] / self.ours

    def over_all(self) -> float:
        return min(self.over_jit(), self.over_gcc())


def by_size(rows: list[Row]) -> list[tuple[int, list[Row]]]:
    return [(size, list(group)) for size, group in groupby(rows, lambda row: row.size)]


def table(rows: list[Row], peers: list[str]) -> str:
    lines = []
    for size, group in by_size(rows):
        header = [f"{size:,} elements", "Surestep", *peers, "Over JITs", "Over all", "Compile, µs", "Over JITs"]
        cells = [header, ["---"] * len(header)]
        for row in group:
            times = [f"{row.peers[name]:.2f}" if name in row.peers else "" for name in peers]
            ratios = [f"{row.over_jit():.2f}x", f"{row.over_all():.2f}x"]
            compiling = [f"{row.our_compile * 1e6:.0f}", f"{row.peer_compile / row.our_compile:.0f}x"]
            cells.append([f"`{row.name}`", f"{row.ours:.2f}", *times, *ratios, *compiling])
        means = [f"**{statistics.geometric_mean(map(ratio, group)):.2f}x**" for ratio in (Row.over_jit, Row.over_all)]
        cells.append(["Geometric mean", *[""] * (1 + len(peers)), *means, "", ""])
        lines += ["| " + " | ".join(line) + " |" for line in cells] + [""]
    return "\n".join(lines)


def chart(rows: list[Row], path: Path) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "surestep"})
    groups = by_size(rows)
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    for axes, (size, group) in zip(figure.subplots(1, len(groups), sharex=True, sharey=True, squeeze=False)[0], groups):
        series = (("fastest of NumPy, numexpr, Numba and JAX", Row.over_jit), ("gcc -O3, vector libm", Row.over_gcc))
        for shift, (label, ratio) in zip((-0.2, 0.2), series):
            places = [index + shift for index in range(len(group))]
            axes.barh(places, [ratio(row) - 1 for row in group], 0.4, left=1, label=label)
        axes.set(xscale="log", title=f"{size:,} elements", ylim=(len(group) - 0.5, -0.5))
        axes.set_yticks(range(len(group)), [row.name for row in group])
        axes.set_xticks([0.5, 1, 2, 4, 8, 16, 32], ["0.5x", "1x", "2x", "4x", "8x", "16x", "32x"])
        axes.minorticks_off()
        axes.axvline(1, color="black", linewidth=0.8)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, title="Speed-up over")
    figure.savefig(path, metadata={"Date": None})
