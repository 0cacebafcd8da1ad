"""Runs the project's programs in the lab's folder, as a user would."""

import json
import os
import pty
import select
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.lab import MPI_ENVIRONMENT, MPIEXEC
from harness.waiting import PATIENCE, until


class Run:
    """A program that has been started."""

    def __init__(self, lab, command, env, **streams):
        folder = Path(tempfile.mkdtemp(dir=lab.folder))
        self.out_file, self.err_file = folder / "out", folder / "err"
        narrowing = ("SLUICE", "FABRIC", "FI_")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(narrowing)}
        own = {"SLUICE_OPTIONS": "NetworkInterface=lo", "TMPDIR": folder, "TERM": "xterm"}
        with self.out_file.open("w") as out, self.err_file.open("w") as err:
            self.process = subprocess.Popen(
                command,
                cwd=lab.folder,
                env=inherited | own | env,
                **{"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err, **streams},
            )
        lab.cleanup.callback(self.stop)

    def stop(self):
        self.process.terminate()  # mpiexec passes it on
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    @property
    def out(self):
        return self.out_file.read_text(encoding="utf-8")

    @property
    def err(self):
        return self.err_file.read_text(encoding="utf-8")

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.split("\n")[:-1]]

    def ends(self, status=0):
        assert self.process.wait(PATIENCE) == status, self.out + self.err
        return self

    def json(self, status=0):
        (only,) = self.ends(status).objects
        assert only.get("ok", True) == (status == 0)
        return only


class Shell:
    """Words are split at spaces. `env` adds to the environment."""

    def __init__(self, lab):
        self.lab = lab
        self.env = {}

    def words(self, line):
        program, *arguments = line.split()
        built = self.lab.build / "bin" / program
        return [built if built.exists() else program, *arguments]

    def __call__(self, line, env=None, **streams):
        return Run(self.lab, self.words(line), self.env | (env or {}), **streams)

    def mpiexec(self, *programs):
        """Each program is a number of ranks and a command line."""
        if not self("sluice --version --json").json()["mpi"]:
            pytest.skip("this build has no MPI")
        command = [word for n, line in programs for word in [":", "-n", str(n), *self.words(line)]]
        return Run(self.lab, [*MPIEXEC, *command[1:]], self.env | MPI_ENVIRONMENT)

    def on_terminal(self, line):
        """All that a command which succeeds writes to its terminal."""
        ours, theirs = pty.openpty()
        run = self(line, stdout=theirs, stderr=theirs)
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal:
            try:
                while select.select([terminal], [], [], PATIENCE)[0]:
                    shown += terminal.read(65536)
            except OSError:  # The command has closed its end.
                pass
        run.ends()
        return shown.decode()

    def listener(self, options=""):
        run = self(f"sluice conntest listen heat --max-size 64KiB --json {options}")
        until(self.lab.contact_file.exists, "the contact file")
        return run


@pytest.fixture
def sh(lab):
    return Shell(lab)


@pytest.fixture
def unruly(lab, sh):
    """Installs the plane of unruly_plane.c, and gives its file."""
    sh.env["SLUICE_PLUGIN_PATH"] = lab.build / "tests/unruly"
    return lab.build / "tests/unruly/libsluice_plane_unruly.so"
