"""The ways into the engine, and what a build for another ADIOS2 does."""

import shutil
import subprocess

import pytest
from test_programs import steps_in


@pytest.mark.parametrize(
    ("engine", "replace", "opened"),
    [
        ("SST", "1", "SluiceReader"),
        ("InSituAnalysis", "1", "SluiceReader"),
        ("SST", "0", "SstReader"),
    ],
)
def test_sst_is_replaced_only_on_request(site, engine, replace, opened):
    env = site.preload | {"SLUICE_REPLACE_SST": replace}
    writer = site.python("python_stream.py", "write", "s", engine, env=env)
    seen = steps_in(site.python("python_stream.py", "read", "s", engine, env=env).output())
    writer.output()
    assert [step["engine"] for step in seen] == [opened] * 3


def test_preloading_brings_no_library_into_a_program_without_adios2(site):
    def files_mapped(env):
        lines = site.start("cat", "/proc/self/maps", env=env).output().splitlines()
        return {line.split()[-1] for line in lines if " /" in line}

    assert files_mapped(site.replace_sst) - files_mapped({}) == {str(site.library.resolve())}


def test_a_late_adios2_finds_the_engine_after_a_change_of_directory(site):
    (site.folder / "lib").symlink_to(site.library.parent)
    (site.folder / "elsewhere").mkdir()
    program = """import os; os.chdir("elsewhere")
import adios2
io = (adios := adios2.Adios()).declare_io("out")
io.set_engine("SST")
io.set_parameter("RendezvousReaderCount", "0")
with adios2.Stream(io, "s", "w") as stream: print(stream.engine.impl.Type())"""
    env = site.replace_sst | {"LD_PRELOAD": f"lib/{site.library.name}"}
    assert "SluiceWriter" in site.start(site.bin / "python", "-c", program, env=env).output()


def test_under_address_sanitizer_sst_is_replaced_and_values_are_read_in_bounds(site):
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    env = site.replace_sst | {
        "LD_PRELOAD": f"{runtime}:{site.library}",
        "ASAN_OPTIONS": "detect_leaks=0",
        "SLUICE_OPTIONS": "Verbose=1",
    }
    output = site.start(site.tests / "value_blocks", env=env).output()
    assert "sluice writer 'values'" in output
    assert "values: 7 2.5 x" in output


@pytest.mark.parametrize("fault", ["no engine", "another release"])
def test_sst_does_not_open_if_it_cannot_be_replaced(serial, mpi, fault):
    library = shutil.copy(serial.library, serial.folder) if fault == "no engine" else mpi.library

    def start(engine, replace):
        env = {"LD_PRELOAD": str(library), "SLUICE_REPLACE_SST": replace}
        return serial.start(serial.tests / "open_writer", engine, env=env)

    assert "cannot replace SST" in start("SST", "1").output(status=1)
    assert "opened BP5Writer" in start("BP5", "1").output()
    assert "opened SstWriter" in start("SST", "0").output()


RELEASES = {"serial": "2.10", "mpi": "2.11"}


@pytest.mark.parametrize(
    ("kind", "other", "program", "way"),
    [
        ("serial", "mpi", "fortran", "preload"),
        ("serial", "mpi", "fortran", "by_xml"),
        ("serial", "mpi", "python", "preload"),
        ("mpi", "serial", "fortran", "preload"),
        ("mpi", "serial", "python", "preload"),
        ("mpi", "serial", "python", "by_xml"),
    ],
)
def test_an_engine_for_another_release_is_an_error(request, kind, other, program, way):
    site, foreign = request.getfixturevalue(kind), request.getfixturevalue(other)
    env = foreign.by_xml | getattr(foreign, way)
    if program == "fortran":
        process = site.start(site.tests / "fortran_writer", env=env)
    else:
        engine = ["sluice"] if way == "preload" else []
        process = site.python("python_stream.py", "write", "s", *engine, env=env)
    output = process.output(status=1)
    assert f"built for ADIOS2 {RELEASES[other]}, but this program uses {RELEASES[kind]}" in output
    assert output.count("there is no engine named sluice") >= 2, "once at load, and once from Open"
