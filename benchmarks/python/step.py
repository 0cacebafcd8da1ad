"""One side of a stream of 64 MiB steps: step.py write|out|index|view NAME STEPS. See step.cpp."""

import sys
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sluice

ELEMENTS = 8 << 20
STAMP_EVERY = 512
WARM_UP_STEPS = 5


def write_steps(name: str, steps: int) -> None:
    field = np.ones(ELEMENTS)
    with sluice.Writer(name) as writer:
        for number in range(WARM_UP_STEPS + steps):
            field[::STAMP_EVERY] = number
            with writer.step() as step:
                step["field"] = field


def check(field: NDArray[Any], number: int) -> None:
    if (field[::STAMP_EVERY] != number).any():
        sys.exit("wrong bytes")


def read_steps(name: str, steps: int, how: str) -> None:
    out = np.zeros(ELEMENTS)
    fetch = {
        "out": lambda step: step["field"].read(out=out),
        "index": lambda step: step["field"][...],
        "view": lambda step: step.view("field"),
    }[how]
    with sluice.Reader(name) as reader:
        for step in reader:
            check(fetch(step), step.number)  # type: ignore[no-untyped-call]
            if step.number + 1 == WARM_UP_STEPS:
                began = time.perf_counter()
            if step.number + 1 == WARM_UP_STEPS + steps:
                print((time.perf_counter() - began) / steps)


if __name__ == "__main__":
    _, role, name, steps = sys.argv
    if role == "write":
        write_steps(name, int(steps))
    else:
        read_steps(name, int(steps), role)
