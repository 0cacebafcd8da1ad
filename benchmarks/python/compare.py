#!/usr/bin/python3
"""Times a 64 MiB step between two Python programs, and between two C++ programs, in one run."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent

# How Python reads, and the C++ that it is held against. C++ always reuses its buffer.
CASES = {"out": "out", "index": "out", "view": "view"}


def seconds_per_step(program: list[str], how: str, steps: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        stream = [f"{folder}/stream", str(steps)]
        with subprocess.Popen([*program, "write", *stream]) as writer:
            try:
                return float(subprocess.check_output([*program, how, *stream], timeout=600))
            except BaseException:
                writer.kill()
                raise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build/release")
    parser.add_argument("--planes", nargs="+", default=["shm", "sockets"])
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=5, help="the median of these is shown")
    arguments = parser.parse_args()
    cpp = [str(arguments.build / "benchmarks/bin/sluice_step_benchmark")]
    python = [sys.executable, str(HERE / "step.py")]
    os.environ["PYTHONPATH"] = str(arguments.build / "lib/python")

    print(f"{'plane':8} {'read':6} {'C++, ms':>8} {'Python, ms':>11} {'ratio':>6}")
    for plane in arguments.planes:
        os.environ["SLUICE_OPTIONS"] = f"NetworkInterface=lo DataTransport={plane}"
        for how, cpp_how in CASES.items():
            # In turns, so that a change in the machine's load falls on both.
            rounds = [
                (
                    seconds_per_step(cpp, cpp_how, arguments.steps),
                    seconds_per_step(python, how, arguments.steps),
                )
                for _ in range(arguments.rounds)
            ]
            base, own = (1e3 * statistics.median(times) for times in zip(*rounds, strict=True))
            print(f"{plane:8} {how:6} {base:8.2f} {own:11.2f} {own / base:6.2f}", flush=True)


if __name__ == "__main__":
    main()
