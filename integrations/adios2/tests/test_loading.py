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


@pytest.mark.parametrize("way", ["preload", "by_xml"])
@pytest.mark.parametrize("program", ["fortran", "python"])
def test_an_engine_for_another_release_is_an_error(serial, mpi, way, program):
    for site, other, message in [
        (serial, mpi, "built for ADIOS2 2.11, but this program uses 2.10"),
        (mpi, serial, "built for ADIOS2 2.10, but this program uses 2.11"),
    ]:
        env = other.by_xml | getattr(other, way)
        if program == "fortran":
            process = site.start(site.tests / "fortran_writer", env=env)
        else:
            engine = ["sluice"] if way == "preload" else []
            process = site.python("python_stream.py", "write", "s", *engine, env=env)
        assert message in process.output(status=1)
