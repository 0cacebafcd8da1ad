"""The example and the benchmark, which also stream between C++ and Python."""

import sys

import matplotlib.image
import pytest
from harness.shell import SOURCE


def test_the_example_draws_each_step_of_gray_scott_without_a_display(shell):
    if not (shell.build / "bin/gray-scott-simulate").exists():
        pytest.skip("this build has no Gray-Scott example")
    shell.use_build()
    simulation = shell.mpiexec(2, "gray-scott-simulate", "gs", "--shape", 16, 32, 32, "--steps", 2)
    printed = shell.run(sys.executable, SOURCE / "examples/python/plot_gray_scott.py", "gs")
    simulation.finish()
    assert printed.split() == ["gray-scott-0000.png", "gray-scott-0001.png"]
    first, second = (matplotlib.image.imread(shell.folder / name) for name in printed.split())
    left_panel = (slice(100, 350), slice(100, 350))
    assert (first[left_panel] != second[left_panel]).mean() > 0.01


def test_the_benchmark_reports_each_way_of_reading(shell):
    compare = SOURCE / "benchmarks/python/compare.py"
    brief = ["--planes", "shm", "--steps", 1, "--rounds", 1]
    table = shell.run(sys.executable, compare, "--build", shell.build, *brief)
    assert [row.split()[1] for row in table.splitlines()[1:]] == ["out", "index", "view"]


def test_cpp_reads_what_python_writes(shell):
    shell.use_build()
    writer = shell.start(sys.executable, SOURCE / "benchmarks/python/step.py", "write", "s", 1)
    assert float(shell.run(shell.build / "benchmarks/bin/sluice_step_benchmark", "out", "s", 1)) > 0
    writer.finish()


def test_what_another_writer_keeps_to_itself_or_cannot_share(shell, python):
    writer = shell.start(shell.build / "tests/bin/sluice_odd_writer")
    writer.expect("ready")
    python("""
        with sluice.Reader("odd") as reader:
            step = reader.next_step()
            assert len(step) == 3 and "bookkeeping" not in step
            assert step.attrs["small"] == -3
            try:
                step.attrs["foreign"]
                raise AssertionError("another machine's long double was read")
            except sluice.ElementTypeError as error:
                assert "106-bit" in str(error)
    """).finish()
    writer.finish()
