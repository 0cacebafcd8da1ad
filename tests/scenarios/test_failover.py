"""Planes that fail while the peer lives. The plane `flaky` is tests/support/flaky_plane.cpp."""

import re

import pytest
from harness.job import fails, stream

LARGE = [2000, 1000]  # 16 MB, which takes several reads


@pytest.fixture
def flaky(lab):
    def open_job(side, ranks, fault=None, wraps="sockets", **options):
        env = {"SLUICE_PLUGIN_PATH": lab.build / "tests/flaky", "FLAKY_WRAPS": wraps}
        job = lab.job(side, ranks, env=env)
        faults = {"flaky.Fault": fault, "flaky.After": 6_000_000}
        return job.open(**{"DataTransport": "flaky,sockets", **faults, **options})

    return open_job


@pytest.mark.parametrize("fault", ["fail", "refuse", "break", "silent"])
def test_a_route_that_fails_in_mid_step_loses_nothing(flaky, fault):
    writer = flaky("writer", 1)
    reader = flaky("reader", 1, fault, PeerTimeoutSecs=4 if fault == "silent" else 300)
    writer.write()
    assert reader.read(steps=1) == [0]
    assert reader.planes() == [["flaky"]]
    stream(writer, reader, steps=3, shape=LARGE)
    assert reader.planes() == [["sockets"]]
    [warning] = reader.warnings
    assert "flaky" in warning and "sockets" in warning


def test_every_pair_of_ranks_fails_over(flaky):
    writer, reader = flaky("writer", 3), flaky("reader", 2, "fail")
    stream(writer, reader, steps=3, shape=LARGE)
    assert reader.planes() == [["sockets"] * 3] * 2


def test_a_long_silence_is_not_taken_for_a_plane_that_hangs(flaky):
    """Each link is given up after over 5 s, with reads of two regions pending."""
    writer = flaky("writer", 2)
    reader = flaky("reader", 1, "silent", PeerTimeoutSecs=11, **{"flaky.After": 1000})
    stream(writer, reader, steps=1, shape=LARGE, blocks=2)
    assert ["no answer" in warning for warning in reader.warnings] == [True, True]


def test_a_silent_plane_costs_its_timeout_once_and_not_for_each_writer_rank(flaky):
    writer = flaky("writer", 2)
    reader = flaky("reader", 1, "silent", PeerTimeoutSecs=5, **{"flaky.After": 0})
    writer.write(shape=[2, 10])
    reader.begin_step()
    for rank in range(2):
        reader.check(start=[rank, 0], count=[1, 10])
    waits = [int(re.search(r"no answer for (\d+)", warning)[1]) for warning in reader.warnings]
    assert waits == [2, 1]


@pytest.mark.parametrize("fault", ["silent", "sleepless"])
def test_a_view_outlives_the_failure_of_reads_on_its_plane(flaky, fault):
    """A plane may map some regions and read others, and disconnecting it unmaps."""
    writer = flaky("writer", 1, wraps="shm")
    reader = flaky("reader", 1, fault, wraps="shm", PeerTimeoutSecs=4)
    writer.begin_step()
    writer.put(shape=[1000])
    writer.put(variable="large", shape=LARGE)
    writer.end_step()
    reader.begin_step()
    reader.keep_view()
    assert reader.planes() == [["flaky"]]
    reader.check(variable="large")
    assert reader.planes() == [["sockets"]]
    reader.check_kept_view(step=0)


def test_a_read_that_asks_to_be_retried_keeps_its_route(flaky):
    writer, reader = flaky("writer", 1), flaky("reader", 1, "retry")
    stream(writer, reader, steps=2, shape=LARGE)
    assert reader.planes() == [["flaky"]]
    assert reader.warnings == []


@pytest.mark.parametrize("fault", ["register", "break"])
def test_a_writers_plane_that_fails_loses_nothing(flaky, fault):
    writer, reader = flaky("writer", 1, fault), flaky("reader", 1)
    writer.write()
    assert reader.read(steps=1) == [0]
    stream(writer, reader, steps=3, shape=LARGE)
    assert "cable was pulled" in writer.warnings[0]


def test_the_last_planes_failure_reaches_every_rank_and_releases_nothing(lab, flaky):
    writer = flaky("writer", 1, RequiredReaderCount=1)
    reader = flaky("reader", 2, "fail", DataTransport="flaky")
    writer.write(shape=LARGE)
    assert reader.begin_step() == 0
    with fails("peer_lost", "cable was pulled"):
        reader[1].check()
    with fails("peer_lost", "cable was pulled"):
        reader.end_step()
    reader.close()
    assert lab.reader(DataTransport="sockets").read(steps=1) == [0]
