"""A scratch folder and the jobs that run in it.

with Lab(build) as lab:
    writer = lab.writer(ranks=3, QueueLimit=4)
    reader = lab.reader(ranks=2)
    writer.write(steps=2)
    assert reader.read(steps=2) == [0, 1]  # every element is checked
    writer.kill()
    with fails("peer_lost"):
        reader.begin_step()
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness.job import Job
from harness.rank import Rank
from harness.waiting import PATIENCE

# With these timeouts, an error that arrives within PATIENCE was not caused by one.
OPTIONS = {
    "DataTransport": "shm",
    "FabricProvider": "tcp;ofi_rxm",
    "NetworkInterface": "lo",
    "RendezvousReaderCount": 0,
    "OpenTimeoutSecs": 300,
    "PeerTimeoutSecs": 300,
}

MPIEXEC = ["mpiexec", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
MPI_ENVIRONMENT = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "HWLOC_COMPONENTS": "-gl",  # It would look for X servers.
    "LSAN_OPTIONS": "detect_leaks=0",  # Open MPI leaks, from modules that it has unloaded.
}


class Lab:
    def __init__(self, build):
        self.build = Path(build).resolve()
        self.options = dict(OPTIONS)
        self.folder = Path(tempfile.mkdtemp(prefix="sluice-"))
        self.contact_file = self.folder / "heat.sluice"
        self.launches = []  # each a process, and the ranks that it is or has started
        self.cleanup = ExitStack()
        self.cleanup.callback(shutil.rmtree, self.folder)
        self.directors = 0

    def __enter__(self):
        return self

    def __exit__(self, kind, error, trace):
        with self.cleanup:
            if error is None:
                self.dismiss()
            else:
                self.show_logs()

    def show_logs(self):
        for log in sorted(self.folder.glob("*.log")):
            if text := log.read_text(errors="backslashreplace"):
                print(f"--- {log.name}\n{text[-6000:]}", file=sys.stderr)

    def writer(self, name="heat", ranks=1, **options):
        return self.job("writer", ranks).open(name, **options)

    def reader(self, name="heat", ranks=1, **options):
        return self.job("reader", ranks).open(name, **options)

    def observer(self, name="heat"):
        return self.job("observer").open(name)

    def pair(self, writers=1, readers=1, **options):
        return self.writer(ranks=writers, **options), self.reader(ranks=readers, **options)

    def contact(self):
        return json.loads(self.contact_file.read_text())

    def control_address(self):
        address, port = self.contact()["endpoints"][0].removeprefix("tcp://").rsplit(":", 1)
        return address, int(port)

    def job(self, side, ranks=1, env=None, prefix=()):
        """Starts the processes of a job that has no MPI, and opens nothing.

        `prefix` goes before each command. It may be a function of the rank.
        """
        director, log = self._director(side)
        pairs = [socket.socketpair() for _ in range(ranks - 1)]
        processes = []
        for rank in range(ranks):
            ends = [root for root, _ in pairs] if rank == 0 else [pairs[rank - 1][1]]
            links = [end.fileno() for end in ends]
            actor = [self.build / "tests/bin/sluice_actor", director.getsockname(), rank, ranks]
            before = prefix(rank) if callable(prefix) else prefix
            processes.append(self._spawn([*before, *actor, *links], log, env or {}, links))
            for end in ends:
                end.close()
        job = Job(self._admit(director, ranks), side, log, self.options)
        self.launches += [
            (process, [rank]) for process, rank in zip(processes, job.ranks, strict=True)
        ]
        return job

    def mpiexec(self, env=None, flags=(), **ranks_by_side):
        """One launch, with a program for each side. Returns their jobs."""
        command, directors = [], {}
        for side, ranks in ranks_by_side.items():
            directors[side], log = self._director(side)
            actor = [self.build / "tests/bin/sluice_mpi_actor", directors[side].getsockname()]
            command += [":", "-n", ranks, *actor]
        # Launches that share a session folder race to make and remove it.
        session = tempfile.mkdtemp(dir=self.folder)
        own = {"TMPDIR": session, "OMPI_MCA_btl_vader_backing_directory": session}
        command = [*MPIEXEC, *flags, *command[1:]]
        process = self._spawn(command, log, MPI_ENVIRONMENT | own | (env or {}))
        jobs = [
            Job(self._admit(directors[side], ranks), side, log, self.options)
            for side, ranks in ranks_by_side.items()
        ]
        self.launches.append((process, [rank for job in jobs for rank in job.ranks]))
        return jobs

    def remove(self, job):
        """Kills a job, and frees what the lab holds for it."""
        job.kill()
        for process, ranks in [launch for launch in self.launches if launch[1][0] in job.ranks]:
            self.launches.remove((process, ranks))
            process.wait()
        for rank in job.ranks:
            rank.discard()

    def dismiss(self):
        """Every process that was not killed must exit cleanly, whatever it still has open."""
        for _, ranks in self.launches:
            for rank in ranks:
                if rank.busy or rank.killed:
                    rank.kill()
                else:
                    rank.hang_up()
        for process, ranks in self.launches:
            status = process.wait(PATIENCE)
            if status != 0 and not any(rank.killed for rank in ranks):
                self.show_logs()
                raise AssertionError(f"{process.args}: exit {status}")
        stdout = self.folder / "stdout"
        assert not stdout.exists() or stdout.read_text() == "", stdout.read_text()

    def _director(self, side):
        self.directors += 1
        stem = self.folder / f"{self.directors:02}-{side}"
        director = self.cleanup.enter_context(socket.socket(socket.AF_UNIX))
        director.bind(str(stem))
        director.listen()
        director.settimeout(PATIENCE)
        return director, stem.with_suffix(".log")

    def _spawn(self, command, log, env, links=()):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SLUICE", "FABRIC"))}
        with log.open("a") as stderr, (self.folder / "stdout").open("a") as stdout:
            process = subprocess.Popen(
                [str(word) for word in command],
                cwd=self.folder,
                env=inherited | {key: str(value) for key, value in env.items()},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                pass_fds=links,
            )
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)
        return process

    def _admit(self, director, count):
        ranks = []
        with director:
            for _ in range(count):
                ranks.append(Rank(director.accept()[0]))
                self.cleanup.callback(ranks[-1].discard)
        return sorted(ranks, key=lambda rank: rank.number)
