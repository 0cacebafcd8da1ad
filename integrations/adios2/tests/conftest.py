"""Starts programs with either build of the engine. ../test passes the options."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
TIME_LIMIT_S = 120

XML = """<adios-config>
  <operator name="sluice" type="plugin">
    <parameter key="PluginName" value="sluice"/>
    <parameter key="PluginLibrary" value="sluice_adios2"/>
  </operator>
  <io name="out"><engine type="sluice"/></io>
  <io name="in"><engine type="sluice"/></io>
</adios-config>
"""


def pytest_addoption(parser):
    for option in ("--sluice", "--builds", "--serial-adios2", "--mpi-adios2"):
        parser.addoption(option, type=Path, required=True)


class Process:
    def __init__(self, command, folder, environment):
        self.log = folder / f"{len(list(folder.glob('*.log')))}.log"
        with self.log.open("w") as log:
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                cwd=folder,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def output(self, status=0):
        """Waits for the end, and checks the exit status."""
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(TIME_LIMIT_S)
        text = self.log.read_text(errors="replace")
        assert self.popen.returncode == status, f"{self.popen.args}\n{text}"
        return text

    def stop(self):
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, signal.SIGTERM)
            self.popen.wait()


class Site:
    """An ADIOS2, the engine that was built for it, and a folder to run them in."""

    def __init__(self, config, kind, folder):
        self.has_mpi = kind == "mpi"
        self.bin = config.getoption(f"--{kind}-adios2") / "bin"
        self.tests = config.getoption("--builds") / kind / "tests"
        self.library = config.getoption("--builds") / kind / "installed/lib/libsluice_adios2.so"
        self.preload = {"LD_PRELOAD": str(self.library)}
        self.replace_sst = self.preload | {"SLUICE_REPLACE_SST": "1"}
        self.by_xml = {"ADIOS2_PLUGIN_PATH": str(self.library.parent)}
        self.folder = folder
        self.processes = []
        (folder / "adios2.xml").write_text(XML)

    def start(self, *command, ranks=1, env=None):
        if ranks > 1:
            launcher = (self.bin / "mpiexec", "-hosts", "127.0.0.1", "-iface", "lo", "-n", ranks)
            command = (*launcher, *command)
        loopback = {"ADIOS2_IP": "127.0.0.1", "MPIR_CVAR_CH4_NETMOD": "ofi"}
        self.processes.append(Process(command, self.folder, loopback | (env or {})))
        return self.processes[-1]

    def python(self, program, *arguments, **options):
        return self.start(self.bin / "python", PROGRAMS / program, *arguments, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.stop()


@pytest.fixture(scope="session")
def new_site(pytestconfig, tmp_path_factory):
    return lambda kind: Site(pytestconfig, kind, tmp_path_factory.mktemp(kind))


@pytest.fixture
def serial(new_site):
    with new_site("serial") as site:
        yield site


@pytest.fixture
def mpi(new_site):
    with new_site("mpi") as site:
        yield site


@pytest.fixture(params=["serial", "mpi"])
def site(request):
    return request.getfixturevalue(request.param)
