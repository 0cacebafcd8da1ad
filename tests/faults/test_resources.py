"""Out of memory, descriptors or threads, on one rank. tests/netns runs out of ports."""

import resource
import socket

import pytest
from harness.job import SluiceError, fails, stream

GIB = [1 << 14, 1 << 13]


def test_a_put_without_memory_fails_the_step_on_every_rank(lab, plane):
    writer, reader = lab.pair(2, 1)
    writer.ranks[1].cap_memory(256 << 20)
    writer.begin_step()
    writer[0].put()
    with fails("resource_exhausted", "memory", "ulimit -v"):
        writer[1].put(shape=GIB, in_place=True)
    assert writer.start("step_is_spoiled").each() == [False, True]
    with fails("resource_exhausted", "memory", "ulimit -v", "rank 1"):
        writer.end_step()
    assert not writer.step_is_spoiled()
    stream(writer, reader)


def test_a_put_larger_than_the_machine_is_an_error_and_no_kill(lab):
    writer, reader = lab.pair()
    writer.begin_step()
    with fails("resource_exhausted", "memory"):
        writer.put(shape=[1 << 20, 1 << 20], in_place=True)
    writer.cancel_step()
    stream(writer, reader)


def test_a_put_past_the_file_size_limit_raises_no_signal(lab):
    writer, reader = lab.pair()
    writer.ranks[0].limit(resource.RLIMIT_FSIZE, 64 << 20)
    writer.begin_step()
    with fails("resource_exhausted", "ulimit -f"):
        writer.put(shape=GIB, in_place=True)
    writer.cancel_step()
    stream(writer, reader)


def test_a_put_that_the_system_forbids_on_one_rank_leaves_no_rank_waiting(lab):
    writer, reader = lab.pair(2, 1)
    writer[1].forbid_memfds()
    writer.begin_step()
    writer[0].put()
    with fails("internal", "not permitted"):
        writer[1].put(shape=[2000, 1000])
    with fails("internal", "not permitted", "rank 1"):
        writer.end_step()
    with fails("peer_lost", "not permitted"):
        reader.begin_step()


def refusals(job, kind, limits):
    """Opens under each limit in turn until that works, and gives each error with its limit."""
    errors = {}
    for limit in limits:
        usual = job.ranks[0].limit(kind, limit)
        try:
            job.open()
            return errors
        except SluiceError as error:
            assert error.code == "resource_exhausted", str(error)
            errors[limit] = error.text
        finally:
            job.ranks[0].limit(kind, usual)
    job.open()
    return errors


@pytest.fixture(params=["writer", "reader"])
def scarce(request, lab):
    """Gives a job of one side to open. Whatever happened to it, a stream must work afterwards."""
    writer, reader = lab.job("writer", 2), lab.job("reader", 2)
    stream(writer.open(), reader.open())  # This loads the planes.
    if request.param == "reader":
        writer.open()
    yield writer if request.param == "writer" else reader
    if request.param == "writer":
        reader.open()
    stream(writer, reader)


def test_out_of_descriptors_at_each_point_of_open(lab, plane, scarce):
    first = max(scarce.ranks[0].descriptors()) + 1
    errors = refusals(scarce, resource.RLIMIT_NOFILE, range(first, first + 100))
    assert errors
    for limit, text in errors.items():
        assert "descriptors" in text and "ulimit -n" in text and str(limit) in text, text


def test_out_of_threads_at_each_point_of_open(lab, scarce):
    scarce.drop_privileges()
    errors = refusals(scarce, resource.RLIMIT_NPROC, range(1, 12))
    assert errors
    for limit, text in errors.items():
        assert "thread" in text and "ulimit -u" in text and str(limit) in text, text


def exhaust_descriptors(rank):
    taken = rank.descriptors()
    return rank.limit(resource.RLIMIT_NOFILE, min(set(range(len(taken) + 1)) - set(taken)))


def test_a_writer_rank_runs_out_of_descriptors_in_mid_stream(lab):
    writer, reader = lab.pair(2, 1)
    usual = exhaust_descriptors(writer.ranks[1])
    writer.begin_step()
    writer.start("put", shape=[2000, 1000]).each()
    with fails("resource_exhausted", "descriptors", "ulimit -n"):
        writer.end_step()
    writer.ranks[1].limit(resource.RLIMIT_NOFILE, usual)
    stream(writer, reader)


def test_a_reader_rank_runs_out_of_descriptors_in_mid_stream(lab, plane):
    writer, reader = lab.pair(1, 2)
    writer.write(shape=[2000, 1000])
    reader.begin_step()
    usual = exhaust_descriptors(reader.ranks[1])
    reader.start("check").each()
    with fails("resource_exhausted", "descriptors", "ulimit -n"):
        reader.end_step()
    reader.ranks[1].limit(resource.RLIMIT_NOFILE, usual)


def test_a_writer_without_descriptors_admits_a_reader_once_it_has_some(lab):
    writer = lab.writer()
    usual = exhaust_descriptors(writer.ranks[0])
    reader = lab.job("reader")
    opening = reader.start_open()
    assert opening.still_waits()
    writer.ranks[0].limit(resource.RLIMIT_NOFILE, usual)
    opening.result()
    stream(writer, reader)


def leave_descriptors(rank, count):
    rank.limit(resource.RLIMIT_NOFILE, max(rank.descriptors()) + 1 + count)


def test_readers_past_a_writers_descriptors_are_told_why_and_the_rest_are_served(lab, plane, ring):
    writer = lab.writer(QueueLimit=4)
    leave_descriptors(writer.ranks[0], 36)
    readers = [lab.job("reader") for _ in range(20)]
    outcomes = [opening.each()[0] for opening in [reader.start_open() for reader in readers]]
    admitted = [reader for reader, error in zip(readers, outcomes, strict=True) if error is None]
    assert 0 < len(admitted) < len(readers)
    for error in filter(None, outcomes):
        assert error.code == "resource_exhausted", str(error)
        assert "another reader" in error.text and "ulimit -n" in error.text
    assert ["turned a reader away" in warning for warning in writer.warnings] == [True]
    stream(writer, *admitted, shape=[1000, 1000])


@pytest.mark.parametrize("transport", ["shm", "sockets"])
def test_reader_ranks_past_a_writer_ranks_descriptors_never_fail_its_put(lab, transport):
    lab.options["DataTransport"] = transport
    writer, reader = lab.writer(ranks=2, QueueLimit=4), lab.reader(ranks=16)
    writer.write()
    leave_descriptors(writer.ranks[1], 12)
    reader.begin_step()
    errors = [error for error in reader.start("check").each() if error]
    assert 0 < len(errors) < 16
    assert all("ulimit -n" in error.text for error in errors)
    assert writer.write(steps=2, shape=[2000, 1000]) == [1, 2]


def test_a_reader_with_fewer_descriptors_than_the_writer_has_ranks_reads_them_all(lab):
    lab.options |= {"DataTransport": "sockets", "ControlRing": False}
    writer, reader = lab.writer(ranks=16), lab.reader()
    leave_descriptors(reader.ranks[0], 5)
    stream(writer, reader, shape=[1000, 100])
    assert len(reader.planes()[0]) == 16
    assert writer.warnings == reader.warnings == []


def test_silent_connections_never_fail_a_put(lab):
    writer, reader = lab.pair(QueueLimit=4)
    leave_descriptors(writer.ranks[0], 40)
    for _ in range(200):
        lab.cleanup.enter_context(socket.create_connection(lab.control_address()))
    assert writer.write(steps=3, shape=[2000, 1000]) == [0, 1, 2]
    assert reader.begin_step() == 0
