"""Write the rows that compare.py saved into performance.md, as tables and a chart."""

import argparse
from collections import defaultdict
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from row import Row, load, mean_speed_up

START, END = "<!-- Written by cargo xtask bench peers. -->\n", "<!-- Up to here. -->\n"
ISAS = {"auto": "AVX-512", "avx2": "AVX2"}
COLUMNS = [(isa, dtype) for isa in ISAS for dtype in ("float64", "float32")]
HEADINGS = [f"{ISAS[isa]}, {dtype}" for isa, dtype in COLUMNS]

# For each count of threads and size, a list of rows for each column.
Settings = dict[tuple[int, int], list[list[Row]]]


def by_setting(rows: list[Row]) -> Settings:
    settings: Settings = defaultdict(lambda: [[] for _ in COLUMNS])
    for row in rows:
        settings[row.threads, row.size][COLUMNS.index((row.isa, row.dtype))].append(row)
    return dict(sorted(settings.items()))


def table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, ["---"] * len(header), *rows])


def summary(settings: Settings) -> str:
    def cell(rows: list[Row]) -> str:
        return f"**{mean_speed_up(rows):.2f}** ({min(row.speed_up() for row in rows):.2f})"

    lines = [[str(threads), f"{size:,}", *map(cell, columns)] for (threads, size), columns in settings.items()]
    return table(["Threads", "Elements", *HEADINGS], lines)


def details(size: int, columns: list[list[Row]]) -> str:
    def cell(row: Row) -> str:
        return f"{row.speed_up():.2f} {row.fastest_peer()}, {row.ours:.2f} ns"

    lines = [[f"`{rows[0].name}`", *map(cell, rows)] for rows in zip(*columns, strict=True)]
    return table([f"One thread, {size:,} elements", *HEADINGS], lines)


def compiling(columns: list[list[Row]]) -> str:
    def cell(row: Row) -> str:
        return f"{row.our_compile * 1e6:.0f} µs, {row.peer_compile / row.our_compile:.0f}x"

    chosen = [position for position, (_, dtype) in enumerate(COLUMNS) if dtype == "float64"]
    lines = [[f"`{rows[0].name}`", *(cell(rows[at]) for at in chosen)] for rows in zip(*columns, strict=True)]
    return table(["Compiling, beside the faster of Numba and JAX", *(HEADINGS[at] for at in chosen)], lines)


def chart(sizes: dict[int, list[list[Row]]], path: Path) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "surestep"})
    figure = Figure(figsize=(9, 5), layout="constrained")
    panels = figure.subplots(1, len(sizes), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (size, columns) in zip(panels, sizes.items()):
        for position, (label, rows) in enumerate(zip(HEADINGS, columns)):
            places = [index + 0.2 * (position - 1.5) for index in range(len(rows))]
            axes.barh(places, [row.speed_up() - 1 for row in rows], 0.2, left=1, label=label)
        axes.set(xscale="log", title=f"{size:,} elements", ylim=(len(rows) - 0.5, -0.5))
        axes.set_yticks(range(len(rows)), [row.name for row in rows])
        axes.set_xticks([0.5, 0.7, 1, 1.5, 2, 3], ["0.5x", "0.7x", "1x", "1.5x", "2x", "3x"])
        axes.minorticks_off()
        axes.axvline(1, color="black", linewidth=0.8)
    title = "Speed-up over the fastest of seven peers, on one thread"
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(COLUMNS), title=title)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path)
    parser.add_argument("docs", type=Path, help="the folder of performance.md")
    options = parser.parse_args()
    settings = by_setting(load(options.rows))
    sizes = {size: columns for (threads, size), columns in settings.items() if threads == 1}
    tables = [summary(settings), *(details(size, columns) for size, columns in sizes.items())]
    # At a large size, the first call of a peer also waits for page faults.
    tables.append(compiling(sizes[min(sizes)]))
    page = options.docs / "performance.md"
    before, rest = page.read_text().split(START)
    page.write_text("\n".join([before + START, *tables, END + rest.split(END)[1]]))
    chart(sizes, options.docs / "performance.svg")


if __name__ == "__main__":
    main()
