"""The ways into the engine, and what a build for another ADIOS2 does."""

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


def test_preloading_leaves_other_programs_alone(site):
    assert site.start("sh", "-c", "echo alone", env=site.preload).output() == "alone\n"


RELEASES = {"serial": "2.10", "mpi": "2.11"}


@pytest.mark.parametrize(
    ("kind", "other", "program", "way"),
    [
        ("serial", "mpi", "fortran", "preload"),
        ("serial", "mpi", "fortran", "by_xml"),
        ("serial", "mpi", "python", "preload"),
        ("mpi", "serial", "fortran", "preload"),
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
    assert "Engine type sluice is not valid" in output
