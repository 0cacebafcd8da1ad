"""Programs that are compiled as docs/fortran.md says, from the module's source."""

import shutil
from pathlib import Path

import pytest
from harness.shell import Shell

HERE = Path(__file__).parent
STRICT = ["-std=f2018", "-Wall", "-Wextra", "-Werror"]


@pytest.fixture(scope="module")
def programs(request):
    for compiler in ("gfortran", "mpifort.openmpi", "mpifort.mpich"):
        if not shutil.which(compiler):
            pytest.skip(f"{compiler} is not installed")
    with Shell(request.config.getoption("build")) as shell:
        sources, lib = shell.build / "share/sluice/fortran", shell.build / "lib"
        link = ["sluice.o", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lsluice"]
        shell.run("gfortran", *STRICT, "-fcheck=bounds,pointer", "-c", sources / "sluice.F90")
        # Optimised, as that is when a compiler relies on what a call cannot change.
        shell.run("gfortran", "-O2", HERE / "calls.f90", "-o", "calls", *link)
        for mpi in ("openmpi", "mpich"):
            files = [sources / "sluice_mpi.F90", HERE / "ranks.f90"]
            shell.run(f"mpifort.{mpi}", *STRICT, *files, "-o", mpi, *link)
        yield shell.folder


@pytest.mark.parametrize(
    "case", ["types", "sections", "aliases", "blocks", "values", "steps", "mistakes"]
)
def test_calls(programs, shell, case):
    assert shell.run(programs / "calls", case) == f"{case}\n"


def test_recordings(programs, shell):
    (shell.folder / "tape").symlink_to(HERE.parents[1] / "samples/format-1")
    assert shell.run(programs / "calls", "recording") == "recording\n"


def test_an_error_without_stat_stops_the_program_with_its_message(programs, shell):
    program = shell.start(programs / "calls", "stop", GFORTRAN_ERROR_BACKTRACE=0)
    assert program.finish(1) == ""
    assert "sluice writer 's': 'u': the start (0) has an entry below 1" in program.errors


# A cohort's reduction is used only beyond 16 ranks.
def test_fortran_writes_to_c(programs, shell):
    writer = shell.mpiexec(17, programs / "openmpi", "write")
    assert shell.run(shell.build / "tests/bin/sluice_c_ranks", "read") == "3 steps from 17\n"
    writer.finish()


def test_c_over_open_mpi_writes_to_fortran_over_mpich(programs, shell):
    writer = shell.mpiexec(17, shell.build / "tests/bin/sluice_c_ranks", "write")
    launch = ["mpiexec.mpich", "-launcher", "fork", "-localhost", "127.0.0.1", "-n", 2]
    local = {"UCX_TLS": "self,sm", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
    assert shell.run(*launch, programs / "mpich", "read", **local) == "3 steps from 17\n"
    writer.finish()
