"""Spills ten times the queue's memory, beside a plain sequential write to the same folder.

PYTHONPATH=build/release/lib/python python3 benchmarks/python/spill.py FOLDER
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

import sluice

STEP = 32 << 20
MEMORY = 4 * STEP
STEPS = 10 * MEMORY // STEP
ROUNDS = 7
DATA = np.random.default_rng(1).integers(0, 256, STEP, dtype=np.uint8)


def plain(folder: Path, durable: bool) -> float:
    with (folder / "plain").open("wb", buffering=0) as file:
        start = time.perf_counter()
        for _ in range(STEPS):
            file.write(DATA.data)
        if durable:
            os.sync()
        return time.perf_counter() - start


def spilled(folder: Path, durable: bool) -> float:
    options = {"NetworkInterface": "lo", "QueueFullPolicy": "Spill", "SpillLimit": "4G"}
    name = folder / "spill"
    with (
        sluice.Writer(
            name, None, RendezvousReaderCount=0, QueueLimit=0, QueueMemoryLimit=MEMORY, **options
        ) as writer,
        sluice.Reader(name, None, **options),
    ):

        def write(steps: int) -> None:
            for _ in range(steps):
                with writer.step() as step:
                    step["data"] = DATA

        write(MEMORY // STEP + 1)
        start = time.perf_counter()
        write(STEPS)
        if durable:
            os.sync()
        seconds = time.perf_counter() - start
    return seconds


def main() -> None:
    for durable in (False, True):
        times: dict[str, list[float]] = {"plain": [], "spilled": []}
        for _ in range(ROUNDS):
            for way in (plain, spilled):
                os.sync()
                with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder:
                    times[way.__name__].append(way(Path(folder), durable))
        bare, ours = (STEPS * STEP / median(each) / 1e9 for each in times.values())
        goal = "the disk" if durable else "the page cache"
        print(f"to {goal}: plain {bare:.2f} GB/s, spilled {ours:.2f} GB/s, {ours / bare:.0%}")


if __name__ == "__main__":
    main()
