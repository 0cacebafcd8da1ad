#!/usr/bin/python3
"""Draws the chart of docs/performance.md from the first table on that page."""

from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parent.parent / "docs"
TIMES = "\N{MULTIPLICATION SIGN}"
TICKS = [1, 2, 5, 10, 20, 50]
# The table's column, and a colour.
SERIES = {"Sluice's API": (3, "#1f6fb2"), "through ADIOS2": (5, "#e08a1e")}


def speed_table() -> list[list[str]]:
    section = (DOCS / "performance.md").read_text(encoding="utf-8").split("## On one host")[1]
    table = next(block for block in section.split("\n\n") if block.startswith("|"))
    return [[cell.strip(" *") for cell in row.split("|")[1:-1]] for row in table.splitlines()[2:]]


def main() -> None:
    rows = speed_table()
    figure = Figure(figsize=(7.5, 3.8), layout="constrained")
    axes = figure.subplots()
    for shift, (label, (column, colour)) in zip((-0.2, 0.2), SERIES.items(), strict=True):
        ratios = [float(row[column].rstrip(TIMES)) for row in rows]
        places = [number + shift for number in range(len(rows))]
        bars = axes.bar(places, [r - 1 for r in ratios], 0.4, bottom=1, color=colour, label=label)
        axes.bar_label(bars, [row[column] for row in rows], fontsize=9)
    axes.set_yscale("log")
    axes.set_yticks(TICKS, [f"{tick}{TIMES}" for tick in TICKS])
    axes.minorticks_off()
    axes.set_xticks(range(len(rows)), [row[0].strip("`") for row in rows])
    axes.set_ylabel("speed over the fastest SST")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
