"""Programs that know nothing of Sluice."""

import json
import signal
import sys

import pytest
from conftest import PROGRAMS, XML


def steps_in(output):
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def dump(site, file, variable):
    """Every element of every step, as bpls prints them."""
    text = site.start(site.bin / "bpls", "--dump", "--noindex", file, variable).output()
    lines = [line for line in text.splitlines() if not line.startswith(";")]
    return [float(word) for word in " ".join(lines).split()]


def fortran_field(step):
    return [[100 * step + 10 * i + j for i in (1, 2, 3)] for j in (1, 2)]


def test_engine_edges(site):
    command = (site.tests / "engine_test", "--gtest_filter=Engine.*")
    assert "[  PASSED  ]" in site.start(*command, env=site.replace_sst).output()


def test_the_default_queue_is_bounded_by_memory(serial):
    (serial.folder / "meminfo").write_text("MemTotal: 65536 kB\nMemAvailable: 65536 kB\n")
    pretend = ("unshare", "--mount", "sh", "-ec", 'mount --bind meminfo /proc/meminfo; exec "$@"')
    command = (serial.tests / "engine_test", "--gtest_filter=SmallHost.*")
    assert "[  PASSED  ] 2" in serial.start(*pretend, "-", *command, env=serial.preload).output()


def test_python_stream(site):
    writer = site.python("python_stream.py", "write", "s", env=site.by_xml)
    seen = steps_in(
        site.python("python_stream.py", "read", "s", "sluice", env=site.preload).output()
    )
    writer.output()
    assert seen == [
        {
            "engine": "SluiceReader",
            "names": ["field", "label", "step"],
            "field": [[first, first + 1, first + 2], [first + 3, first + 4, first + 5]],
            "corner": [[first + 4, first + 5]],
            "last block": [[first + 3, first + 4, first + 5]],
            "step": step,
            "label": "from Python",
            "units": "K",
        }
        for step, first in enumerate((0, 100, 200))
    ]


def test_sluices_tools_find_the_sst_name_and_list_no_statistics(serial, pytestconfig):
    measuring = '<engine type="sluice"><parameter key="StatsLevel" value="1"/></engine>'
    (serial.folder / "adios2.xml").write_text(XML.replace('<engine type="sluice"/>', measuring))
    writer = serial.python("python_stream.py", "write", "s.sst", env=serial.by_xml)
    prefix = pytestconfig.getoption("--sluice")
    command = (sys.executable, "-B", PROGRAMS / "sluice_reader.py", prefix / "bin/sluice", "s.sst")
    seen = steps_in(serial.start(*command, env={"PYTHONPATH": str(prefix / "lib/python")}).output())
    writer.output()
    names = ["field", "label", "step"]
    assert [step["python"] for step in seen] == [names] * 3
    assert [variable["name"] for variable in seen[0]["ls"]["variables"]] == names
    assert len(seen[0]["watch"]["readers"]) == 1


def test_a_dead_writer_does_not_end_pythons_loop_quietly(site):
    writer = site.python("python_stream.py", "die", "doomed", "sluice", env=site.preload)
    output = site.python("python_stream.py", "read", "doomed", env=site.by_xml).output(status=1)
    writer.output(status=-signal.SIGKILL)
    assert steps_in(output)[0]["step"] == 0
    assert "RuntimeError" in output
    assert "doomed" in output.splitlines()[-1]


def test_a_dead_writer_is_logged_where_a_loop_over_sst_just_ends(site):
    writer = site.python("python_stream.py", "die", "doomed", "SST", env=site.replace_sst)
    reader = site.python("python_stream.py", "count", "doomed", "SST", env=site.replace_sst)
    assert "sluice reader 'doomed': error: " in reader.output()
    writer.output(status=-signal.SIGKILL)


def test_a_put_that_fails_on_one_rank_discards_the_step_on_all(mpi):
    writer = mpi.python("refused_put.py", "write", ranks=2, env=mpi.by_xml)
    seen = steps_in(mpi.python("refused_put.py", "read", env=mpi.by_xml).output())
    assert seen == [{"a": [0, 0, 1, 1]}, {"a": [20, 20, 21, 21]}]
    assert writer.output().count("step 1 raised") == 2


def test_a_fortran_program_that_ignores_a_refused_put_publishes_no_hole(site):
    output = site.start(site.tests / "refused_put", env=site.replace_sst).output()
    assert [line for line in output.splitlines() if line.startswith("step")] == [
        "step 0: 0 1 2 3 4 5 6 7",
        "step 1: discarded",
        "step 2: discarded",
        "step 3: 300 301 302 303 304 305 306 307",
    ]
    assert "refused a Put of 'a' as another type" in output


@pytest.mark.parametrize(("writer_ends", "reader_ends"), [("omit", "close"), ("close", "omit")])
def test_a_job_that_omits_close_neither_hangs_nor_crashes(mpi, writer_ends, reader_ends):
    writer = mpi.python("omit_close.py", "write", writer_ends, ranks=2, env=mpi.by_xml)
    reader = mpi.python("omit_close.py", "read", reader_ends, ranks=2, env=mpi.by_xml)
    seen = reader.output()
    assert "raised:" not in writer.output()
    assert "EndOfStream" not in seen
    assert seen.count("raised:") == (2 if writer_ends == "omit" else 0)


def test_fortran_writer_and_python_reader(site):
    writer = site.start(site.tests / "fortran_writer", env=site.by_xml)
    seen = steps_in(site.python("python_stream.py", "read", "fortran", env=site.by_xml).output())
    writer.output()
    assert [(step["step"], step["field"], step["label"], step["units"]) for step in seen] == [
        (step, fortran_field(step), "from Fortran", "K") for step in range(3)
    ]


@pytest.mark.parametrize(("kind", "ranks"), [("serial", 1), ("mpi", 2)])
def test_reorganize_saves_a_stream_that_bpls_reads(request, kind, ranks):
    site = request.getfixturevalue(kind)
    program = site.bin / ("adios2_reorganize_mpi" if site.has_mpi else "adios2_reorganize")
    writer = site.start(site.tests / "fortran_writer", env=site.by_xml)
    arguments = ("fortran", "saved.bp", "sluice", "PeerTimeoutSecs=20", "BP5", "", ranks, 1)
    site.start(program, *arguments, ranks=ranks, env=site.preload).output()
    writer.output()
    expected = [element for step in range(3) for row in fortran_field(step) for element in row]
    assert dump(site, "saved.bp", "field") == expected
    assert dump(site, "saved.bp", "step") == [0, 1, 2]
    assert '"K"' in site.start(site.bin / "bpls", "-la", "saved.bp", "units").output()


def test_a_program_reads_a_recording_as_it_would_the_stream(serial, pytestconfig):
    writer = serial.python("python_stream.py", "write", "live", env=serial.by_xml)
    command = pytestconfig.getoption("--sluice") / "bin/sluice"
    serial.start(command, "record", "live", "tape").output()
    writer.output()
    seen = steps_in(serial.python("python_stream.py", "read", "tape", env=serial.by_xml).output())
    assert [(step["step"], step["corner"], step["units"]) for step in seen] == [
        (step, [[100 * step + 4, 100 * step + 5]], "K") for step in range(3)
    ]


def test_iotest(mpi):
    def start(application):
        arguments = ("-a", application, "-c", PROGRAMS / "iotest.txt", "-d", 2, 1, "-s")
        return mpi.start(
            mpi.bin / "adios2_iotest", *arguments, "-x", "adios2.xml", ranks=2, env=mpi.by_xml
        )

    for process in [start(1), start(2)]:
        process.output()
    assert not (mpi.folder / "stream").exists()
    # It fills a block with its rank, plus a tenth for each step.
    values = [rank + step / 10 for step in range(3) for rank in range(2)]
    assert dump(mpi, "saved.bp", "a") == [value for value in values for _ in range(12)]
    assert dump(mpi, "saved.bp", "b") == [value for value in values for _ in range(4)]


def test_openpmd_resizes_a_dataset_within_an_iteration(serial):
    writer = serial.python("openpmd_resize.py", "write", env=serial.replace_sst)
    seen = serial.python("openpmd_resize.py", "read", env=serial.replace_sst).output()
    writer.output()
    assert json.loads(seen.splitlines()[-1]) == list(range(20))


def test_openpmd_streams_a_thousand_iterations_in_flat_memory(serial):
    def start(side, engine=None, env=None):
        options = (
            {"adios2": {"engine": {"type": engine, "pretend_engine": "sst"}}} if engine else {}
        )
        return serial.python("openpmd_series.py", side, 1000, json.dumps(options), env=env)

    def growth_kib(process):
        resident = json.loads(process.output().splitlines()[-1])
        return resident[9] - resident[1]

    # The two ways to choose the engine give the stream different names, and must still meet.
    writer = start("write", env=serial.replace_sst)
    assert growth_kib(start("read", "sluice", serial.preload)) < 512
    # openPMD-api's writer keeps every iteration itself, even with an engine that does nothing.
    assert growth_kib(writer) - growth_kib(start("write", "nullcore")) < 512
