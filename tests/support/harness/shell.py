"""Runs commands as a user would type them, in a scratch folder and on loopback alone."""

import os
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from harness.lab import MPI_ENVIRONMENT, MPIEXEC

# Some commands are whole builds.
PATIENCE = 500
SOURCE = Path(__file__).resolve().parents[3]


class Command:
    def __init__(self, words, folder, env):
        self.words = [str(word) for word in words]
        self.process = subprocess.Popen(
            self.words,
            cwd=folder,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="backslashreplace",
            start_new_session=True,
        )

    def finish(self, status=0):
        """Waits for it to exit with `status`, and returns the rest of its stdout."""
        output, self.errors = self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == status, f"{self.words}\n{output}\n{self.errors}"
        return output

    def expect(self, line):
        if (found := self.process.stdout.readline()) != line + "\n":
            self.stop()
            pytest.fail(f"{self.words} printed {found!r} for {line!r}\n{self.errors}")

    def stop(self):
        if self.process.returncode is None:
            # Only mpiexec knows its ranks, so it gets the chance to end them.
            os.killpg(self.process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
            self.process.kill()
            self.errors = self.process.communicate()[1]


class Shell(ExitStack):
    def __init__(self, build):
        super().__init__()
        self.build = Path(build).resolve()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="sluice-")))
        foreign = ("SLUICE", "FABRIC", "PYTHONPATH", "LD_LIBRARY_PATH", "DISPLAY", "WAYLAND")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(foreign)}
        self.env |= MPI_ENVIRONMENT | {"SLUICE_OPTIONS": "NetworkInterface=lo"}

    def use_build(self):
        """Puts the build's programs and Python package on the paths."""
        self.env["PATH"] = f"{self.build}/bin:{self.env['PATH']}"
        self.env["PYTHONPATH"] = f"{self.build}/lib/python"

    def start(self, *words, **env):
        command = Command(words, self.folder, self.env | {k: str(v) for k, v in env.items()})
        self.callback(command.stop)
        return command

    def run(self, *words, **env):
        return self.start(*words, **env).finish()

    def mpiexec(self, ranks, *words, **env):
        # Launches that share a session folder race to make and remove it.
        session = tempfile.mkdtemp(dir=self.folder)
        return self.start(*MPIEXEC, "-n", ranks, *words, TMPDIR=session, **env)


@pytest.fixture
def shell(request, isolated):
    with Shell(request.config.getoption("build")) as shell:
        yield shell
