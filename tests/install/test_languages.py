"""Projects in C alone and in Fortran alone, against the installed tree."""

import shutil

import numpy as np
import pytest
from harness.shell import SOURCE


def build(user, shell, project):
    prefix = user.install(shell.build)
    shell.run("cmake", "-G", "Ninja", "-S", project, "-B", "app", f"-DCMAKE_PREFIX_PATH={prefix}")
    shell.run("cmake", "--build", "app")
    return prefix


def solve_heat():
    """The example's plate at each step, with its edges."""
    plate = np.zeros((98, 66))
    plate[11:31, 17:41] = 100
    inner = plate[1:-1, 1:-1]
    for sweep in range(1, 501):
        around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        inner += 0.2 * (around - 4 * inner)
        if sweep % 50 == 0:
            yield sweep, plate.copy()


def test_c(user, shell):
    (shell.folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(app C)
        find_package(sluice REQUIRED)
        add_executable(app "{SOURCE}/tests/bindings/calls.c")
        target_link_libraries(app PRIVATE sluice::sluice)
    """)
    build(user, shell, ".")
    assert shell.run("app/app", "arrays") == "arrays\n"


def test_python_follows_the_fortran_heat_solver(user, shell):
    if not shutil.which("mpifort"):
        pytest.skip("there is no Fortran compiler with MPI")
    python = user.needs_python()
    prefix = build(user, shell, SOURCE / "examples/heat")
    solver = shell.mpiexec(3, "app/heat")
    table = shell.run(python, SOURCE / "examples/heat/follow.py", PYTHONPATH=prefix / "lib/python")
    solver.finish()
    rows = np.loadtxt(table.splitlines()[1:])
    for (*row, i, j), (sweep, plate) in zip(rows, solve_heat(), strict=True):
        np.testing.assert_allclose(row, [sweep, plate[1:-1, 1:-1].mean(), plate.max()], atol=1e-6)
        assert plate[int(i), int(j)] == pytest.approx(plate.max(), abs=1e-9)

    solver = shell.mpiexec(3, "app/heat")
    shell.run(prefix / "bin/sluice", "record", "heat", "tape")
    solver.finish()
    show = "import xarray; T = xarray.open_dataset('tape')['T'][0]; print(*T.dims, *T.shape)"
    sizes = shell.run(python, "-c", show, PYTHONPATH=prefix / "lib/python")
    assert sizes == f"y x {plate.shape[1] - 2} {plate.shape[0] - 2}\n"

    search = prefix / user.settings["CMAKE_INSTALL_LIBDIR"] / "pkgconfig"
    folder = shell.run("pkg-config", "--variable=fortrandir", "sluice", PKG_CONFIG_PATH=search)
    assert (shell.folder / folder.strip().replace("\\ ", " ") / "sluice.F90").exists()
