"""`sluice run` and `sluice build-engine`."""

import json
import shlex
import time

import pytest
from conftest import PROGRAMS, TIME_LIMIT_S
from test_programs import steps_in

STREAM = PROGRAMS / "python_stream.py"


@pytest.fixture
def sluice(pytestconfig, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("SLUICE_OPTIONS", "NetworkInterface=lo")
    return pytestconfig.getoption("--sluice") / "bin/sluice"


def test_it_says_the_command_that_builds_the_engine(sluice, serial):
    run = (sluice, "run", "--", serial.tests / "open_writer", "SST")
    _, *advice = shlex.split(serial.start(*run).output(status=1).partition("with: ")[2])
    serial.start(sluice, *advice, env={"CMAKE_BUILD_TYPE": "Unoptimised"}).output()
    assert "opened SluiceWriter" in serial.start(*run).output()


def test_python_and_its_scripts_stream(sluice, serial):
    script = serial.folder / "script"
    script.write_text(f"#!/usr/bin/env python\n{STREAM.read_text()}")
    script.chmod(0o700)
    env = serial.by_xml | {"PATH": f"{serial.bin}:/usr/bin:/bin"}
    writer = serial.start(sluice, "run", "--", script, "write", "s", "SST", env=env)
    reader = serial.start(sluice, "run", "--", "python", STREAM, "read", "s", "SST", env=env)
    assert [step["engine"] for step in steps_in(reader.output())] == ["SluiceReader"] * 3
    writer.output()


def test_under_mpiexec_it_picks_the_engine_that_matches(sluice, serial, mpi):
    env = {"ADIOS2_PLUGIN_PATH": f"{serial.library.parent}:{mpi.library.parent}"}
    program = """from mpi4py import MPI
import adios2
io = (adios := adios2.Adios(MPI.COMM_WORLD)).declare_io("out")
io.set_engine("SST")
with adios2.Stream(io, "s", "w", MPI.COMM_WORLD) as stream:
    print(stream.engine.impl.Type() + f" of {MPI.COMM_WORLD.size}")"""
    run = (sluice, "run", "-o", "RendezvousReaderCount=0", "--", mpi.bin / "python", "-c", program)
    assert mpi.start(*run, ranks=2, env=env).output().count("SluiceWriter of 2") == 2


def test_the_program_gets_its_words_and_variables_and_gives_its_status(sluice, serial):
    words = ["[a,b]", "ls", "--", "--json", "", "it's $HOME"]
    script = 'printf "%s\\n" "$LD_PRELOAD" "$SLUICE_OPTIONS" "$@"; exit 7'
    flags = ["-o", "DataTransport=shm, sockets", "--adios2", serial.bin.parent]
    command = ["--", "sh", "-c", script, "sh", *words]
    env = serial.by_xml | {"LD_PRELOAD": "libm.so.6"}
    expected = [f"libm.so.6:{serial.library}", 'DataTransport="shm, sockets" NetworkInterface=lo']
    output = serial.start(sluice, "run", *flags, *command, env=env).output(status=7)
    assert output.splitlines() == expected + words

    printed = serial.start(sluice, "run", "--dry-run", *flags, *command, env=env).output()
    assert serial.start("sh", "-c", printed).output(status=7) == output
    report = serial.start(sluice, "run", "--dry-run", "--json", *flags, *command, env=env).output()
    assert json.loads(report)["engine"] == str(serial.library)


def test_a_reader_names_an_sst_writer(sluice, serial):
    serial.python("python_stream.py", "write", "s", "SST")
    deadline = time.monotonic() + TIME_LIMIT_S
    while not (serial.folder / "s.sst").exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    run = (sluice, "run", "-o", "OpenTimeoutSecs=0", "--", serial.bin / "python", STREAM)
    output = serial.start(*run, "read", "s", "SST", env=serial.by_xml).output(status=1)
    assert "s.sst is the contact file of an ADIOS2 SST writer" in output
    output = serial.start(*run, "write", "t", "SST", env=serial.by_xml).output(status=1)
    assert "an ADIOS2 reader sees it only if it is started with `sluice run`" in output
