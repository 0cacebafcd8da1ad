import os
import sys
import textwrap

import pytest
from harness.shell import shell  # noqa: F401


def pytest_configure(config):
    sys.path.insert(0, os.path.abspath(config.getoption("build")) + "/lib/python")


@pytest.fixture(autouse=True)
def on_loopback(monkeypatch, isolated):
    monkeypatch.setenv("SLUICE_OPTIONS", "NetworkInterface=lo")


@pytest.fixture(params=["shm", "sockets"])
def transport(request):
    return request.param


@pytest.fixture
def connect(tmp_path):
    """Opens both ends of a stream in this thread. With no queue limit, neither has to wait."""
    import sluice

    opened = []

    def open_both(transport="shm", **options):
        name = tmp_path / f"stream{len(opened)}"
        options = {"RendezvousReaderCount": 0, "RequiredReaderCount": 1, "QueueLimit": 0} | options
        opened.append(sluice.Writer(name, DataTransport=transport, **options))
        opened.append(sluice.Reader(name, DataTransport=transport, **options))
        return opened[-2:]

    yield open_both
    for stream in reversed(opened):
        stream.__exit__(RuntimeError)


@pytest.fixture
def send(connect, transport):
    """Publishes a step of `variables` and of what `fill` puts, and returns it as it is read."""
    writer, reader = connect(transport)

    def one_step(fill=lambda step: None, **variables):
        with writer.step() as step:
            fill(step)
            for name, data in variables.items():
                step[name] = data
        return reader.next_step()

    return one_step


@pytest.fixture
def python(shell):  # noqa: F811
    """Starts a program in another interpreter, or in one for each of `ranks`."""
    shell.use_build()

    def start(program, ranks=None):
        program = "import numpy as np, sluice\n" + textwrap.dedent(program)
        if ranks is None:
            return shell.start(sys.executable, "-uc", program)
        program = "from mpi4py.MPI import COMM_WORLD as comm\n" + program
        return shell.mpiexec(ranks, sys.executable, "-um", "mpi4py", "-c", program)

    return start
