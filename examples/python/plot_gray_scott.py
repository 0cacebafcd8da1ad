#!/usr/bin/python3
"""Plots the middle slice of a running gray-scott-simulate: in a window, or into PNG files."""

import argparse
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from numpy.typing import NDArray

import sluice

# Each field's colour map, and its largest value.
FIELDS = {"U": ("viridis", 1.0), "V": ("magma", 0.5)}


class Plot:
    def __init__(self) -> None:
        self.figure, row = plt.subplots(1, len(FIELDS), figsize=(10, 4.5), layout="constrained")
        self._images = {}
        for axes, (name, (colours, top)) in zip(row, FIELDS.items(), strict=True):
            axes.set(title=name, xlabel="x", ylabel="y")
            self._images[name] = axes.imshow([[0]], cmap=colours, vmin=0, vmax=top, origin="lower")
            self.figure.colorbar(self._images[name])

    @property
    def has_window(self) -> bool:
        return self.figure.canvas.required_interactive_framework is not None

    def draw(self, step: sluice.ReaderStep) -> None:
        for name, image in self._images.items():
            field = step[name]
            middle: NDArray[Any] = field[len(field) // 2]  # only this slice is fetched
            image.set(data=middle, extent=(0, middle.shape[1], 0, middle.shape[0]))
        self.figure.suptitle(f"Gray-Scott, step {step.number}, time {step['time']:g}")
        step.end()  # The simulation need not wait while matplotlib renders.


def show(name: str, plot: Plot) -> None:
    """Skips to the newest step, so that a slow window never slows the run."""
    plt.show(block=False)
    with sluice.Reader(name, AlwaysProvideLatestTimestep=True) as reader:
        while not reader.finished and plt.fignum_exists(plot.figure.number):
            if step := reader.next_step(timeout=0.05):
                plot.draw(step)
                plot.figure.canvas.draw_idle()
            plot.figure.canvas.flush_events()
    plt.show()


def save(name: str, plot: Plot, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with sluice.Reader(name) as reader:
        for step in reader:
            plot.draw(step)
            path = folder / f"gray-scott-{step.number:04}.png"
            plot.figure.savefig(path)
            print(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="the stream's name")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FOLDER",
        help="write PNG files here (with no display, the default is the current folder)",
    )
    arguments = parser.parse_args()
    if arguments.output:
        plt.switch_backend("agg")
    plot = Plot()
    try:
        if plot.has_window:
            show(arguments.name, plot)
        else:
            save(arguments.name, plot, arguments.output or Path())
    except (sluice.Error, OSError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
