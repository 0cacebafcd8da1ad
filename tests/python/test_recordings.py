"""Recordings and restarts, from Python."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import sluice

# Written by the release that brought format 1. Every later one must read it as this file says.
SAMPLE = Path(__file__).parents[1] / "samples/format-1"
PARTICLE = np.dtype([("id", "<u4"), ("x", "<f8")])


def field(number):
    return np.arange(90 * 100, dtype="<f8").reshape(90, 100) + number


def check_sample(reader):
    assert reader.writer_ranks == 2
    numbers = []
    for step in reader:
        n = step.number
        numbers.append(n)
        assert (step["time"], step["label"]) == (n / 2, f"step {n} \N{DEGREE SIGN}")
        assert [step.value("rank", block) for block in (0, 1)] == [0, 1]
        assert [*step.attrs["grid"]] == [90, 100] and step.attrs["phase"] == f"phase {n // 7}"
        particles = step["particles"].blocks
        assert [(b.writer_rank, b[:]["id"].tolist()) for b in particles] == [
            (rank, [*range(n + rank)]) for rank in (0, 1)
        ]
        assert particles[1][:].dtype == PARTICLE
        assert ("field" in step) == (n == 6)
        if n == 6:
            assert [b.start for b in step["field"].blocks] == [(0, 0), (85, 0)]
            assert np.array_equal(step["field"][:], field(n))
            assert np.array_equal(step["field"][::-7, 3::11], field(n)[::-7, 3::11])
    assert numbers == [5, 6, 7] and reader.attrs["verdict"] == "done"


def test_the_sample_of_format_1_opens_whole():
    with sluice.Reader(SAMPLE) as reader:
        assert reader.recorded_steps == [5, 6, 7]
        check_sample(reader)
        assert np.array_equal(reader.seek(6).view("field", 1), field(6)[85:])
        assert next(reader).number == 7
        for absent in (4, -1):
            with pytest.raises(sluice.NotFoundError):
                reader.seek(absent)


def test_the_sample_of_format_1_with_subsets_opens_whole():
    with sluice.Reader(SAMPLE.with_name("format-1-subsets")) as reader:
        found = [(step["n"], dict(step.attrs)) for step in reader]
    expected = [(n, {f"a{i}": i for i in range(20 * n + 20)}) for n in range(3)]
    del expected[2][1]["a7"]
    assert found == expected


def test_the_sample_can_be_recorded_again_and_replayed(request, tmp_path):
    command = Path(request.config.getoption("build")) / "bin/sluice"
    subprocess.run([command, "record", SAMPLE, tmp_path / "copy"], check=True, timeout=60)
    with subprocess.Popen([command, "replay", tmp_path / "copy", tmp_path / "live"]) as replay:
        try:
            with sluice.Reader(tmp_path / "live") as reader:
                assert reader.recorded_steps is None
                check_sample(reader)
            assert replay.wait(60) == 0
        finally:
            replay.kill()


def test_an_exception_in_the_analysis_loses_no_step(connect):
    writer, reader = connect(QueueLimit=2, RequiredReaderCount=1, CloseTimeoutSecs=60)
    reader.__exit__(RuntimeError)
    for number in range(5):
        with writer.step() as step:
            step["field"] = field(number)
    with sluice.Reader(writer.name) as reader:
        for number in range(5):
            assert np.array_equal(next(reader).view("field"), field(number))
    writer.close()
    assert writer.recording is None


def test_a_loop_goes_on_into_the_next_run(connect):
    writer, reader = connect("sockets", ReconnectTimeoutSecs=60)
    with writer.step() as step:
        step["field"] = field(0)
    step, first_run = next(reader), reader.run
    writer.__exit__(RuntimeError)
    with pytest.raises(sluice.PeerLostError):
        step["field"][:]
    options = {"RendezvousReaderCount": 0, "RequiredReaderCount": 1, "FirstStep": 9}
    with sluice.Writer(writer.name, **options) as writer:
        with writer.step() as step:
            step["field"] = field(9)
        step = next(reader)
        assert step.number == 9 and reader.run != first_run
        assert np.array_equal(step["field"][:], field(9))
        reader.close()


def test_the_next_run_is_found_after_a_change_of_folder(tmp_path, monkeypatch):
    options = {"RendezvousReaderCount": 0, "RequiredReaderCount": 1}
    monkeypatch.chdir(tmp_path)
    writer = sluice.Writer("s", **options)
    reader = sluice.Reader("s", ReconnectTimeoutSecs=20)
    monkeypatch.chdir("/")
    writer.__exit__(RuntimeError)
    with sluice.Writer(tmp_path / "s", FirstStep=9, **options) as writer:
        with writer.step() as step:
            step["n"] = 1
        assert next(reader).number == 9
        reader.close()
