"""Opening, stepping, closing and failing."""

import os
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from harness.waiting import PATIENCE, until

import sluice


def test_two_threads_stream_through_a_short_queue(tmp_path, transport):
    """Each waits for the other, in every call that can, so neither may hold the GIL."""
    name = tmp_path / "heat"

    def write():
        with sluice.Writer(name, QueueLimit=1, DataTransport=transport) as writer:
            for number in range(20):
                with writer.step() as step:
                    step["T"] = np.full(1000, step.number + number)
        return writer.counts

    with ThreadPoolExecutor() as threads:
        counts = threads.submit(write)
        with sluice.Reader(name, DataTransport=transport) as reader:
            seen = [(step.number, step["T"][-1]) for step in reader]
    assert seen == [(number, 2 * number) for number in range(20)]
    assert counts.result() == sluice.StepCounts(queued=20, dropped=0, unread=0, skipped=0)
    assert reader.finished
    assert reader.closed
    assert not list(tmp_path.iterdir())


def test_an_exception_publishes_no_part_of_a_step(connect):
    writer, reader = connect()
    with pytest.raises(ZeroDivisionError), writer.step() as failed:
        failed["half"] = np.ones(3)
        raise ZeroDivisionError
    assert reader.next_step(timeout=0.05) is None
    with writer.step() as step:
        step["whole"] = 1
        with pytest.raises(sluice.Error, match="has ended"):
            failed["late"] = 1
    assert list(reader.next_step()) == ["whole"]


def test_a_writer_that_raised_is_no_end_of_stream(connect):
    writer, reader = connect()
    with pytest.raises(ZeroDivisionError), writer:
        raise ZeroDivisionError
    with pytest.raises(ConnectionError) as raised:
        list(reader)
    assert raised.value.code == "peer_lost"
    assert not reader.finished


def test_a_timeout_is_not_the_end_and_an_empty_step_is_a_step(connect):
    writer, reader = connect()
    assert reader.next_step(timeout=0) is None
    assert not reader.finished
    with writer.step():
        pass
    assert reader.next_step(timeout=float("inf"))
    for timeout in (-1, float("nan")):
        with pytest.raises(sluice.ArgumentError, match="timeout"):
            reader.next_step(timeout)


def test_dropped_steps_say_so(connect):
    writer, _ = connect(QueueLimit=1, queuefullpolicy="discard", FirstTimestepPrecious=False)
    dropped = []
    for _ in range(3):
        with writer.step() as step:
            step["n"] = 1
        dropped.append(step.dropped)
    assert dropped == [False, True, True]
    assert writer.counts.dropped == 2


def test_end_releases_a_step_early(connect):
    writer, reader = connect(QueueLimit=1)
    for number in range(3):
        with writer.step() as step:
            step["n"] = number
        step = reader.next_step()
        assert step["n"] == number
        step.end()


def test_errors_are_pythons_own_kinds_with_the_librarys_text(tmp_path, connect, shell):
    with pytest.raises(ValueError, match="QueueLimit") as raised:
        sluice.Writer(tmp_path / "s", QueueLimt=4)
    command = shell.start(shell.build / "bin/sluice", "ls", tmp_path / "s", "-o", "QueueLimt=4")
    command.finish(2)
    assert str(raised.value).partition("QueueLimt")[2] in command.errors
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.code, str(copy)) == ("invalid_option", str(raised.value))

    with pytest.raises(TimeoutError):
        sluice.Writer(tmp_path / "lonely", OpenTimeoutSecs=0.05)

    writer, reader = connect()
    with pytest.raises(sluice.Error) as raised:
        sluice.Writer(writer.name)
    assert raised.value.code == "name_in_use"
    with writer.step():
        pass
    with pytest.raises(KeyError, match="absent"):
        reader.next_step()["absent"]


def test_a_closed_stream_refuses_steps(connect):
    writer, reader = connect()
    for stream in (reader, reader, writer, writer):
        stream.close()
    for use in (reader.next_step, writer.step().__enter__):
        with pytest.raises(sluice.Error) as raised:
            use()
        assert raised.value.code == "invalid_state"


def test_threads_can_share_a_step(send):
    array = np.arange(64_000).reshape(64, -1)
    variable = send(a=array)["a"]
    with ThreadPoolExecutor(4) as threads:
        assert (np.array(list(threads.map(variable.read, range(64)))) == array).all()


def test_a_second_call_during_a_wait_is_refused_and_leaving_ends_the_wait(connect):
    _, reader = connect()

    def refusal():
        try:
            _ = reader.counts
        except sluice.Error as error:
            return str(error)

    with ThreadPoolExecutor() as threads:
        with pytest.raises(ZeroDivisionError), reader:
            wait = threads.submit(reader.next_step)
            assert "one thread at a time" in until(refusal, "the other thread's wait")
            raise ZeroDivisionError
        assert wait.exception(PATIENCE).code == "interrupted"


def is_in_use(reader):
    try:
        return not reader.counts
    except sluice.Error:
        return True


def test_leaving_a_reader_ends_another_threads_wait_and_is_a_clean_close(connect, capfd):
    writer, reader = connect()
    with ThreadPoolExecutor() as threads:
        with reader:
            wait = threads.submit(list, reader)
            until(lambda: is_in_use(reader), "the other thread's wait")
        assert "another thread has closed" in str(wait.exception(PATIENCE))
    writer.close()
    assert capfd.readouterr().err == ""


def test_leaving_a_reader_ends_another_threads_wait_for_data(python, tmp_path):
    name = tmp_path / "heat"
    writer = python(f"""
        import signal
        writer = sluice.Writer({str(name)!r}, DataTransport="sockets")
        with writer.step() as step:
            step["T"] = np.ones(1 << 20)
        signal.pause()
    """)
    reader = sluice.Reader(name, DataTransport="sockets", PeerTimeoutSecs=300)
    array = reader.next_step()["T"]
    writer.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, writer.process.pid, os.WSTOPPED)
    with ThreadPoolExecutor() as threads:
        with suppress(sluice.Error), reader:
            wait = threads.submit(array.read)
            until(lambda: is_in_use(reader), "the other thread's wait")
        assert wait.exception(PATIENCE).code == "interrupted"
    writer.process.kill()


def test_what_was_read_ahead_is_counted(connect):
    writer, reader = connect("sockets", ReadAhead=True)
    for number in range(20):
        with writer.step() as step:
            step["T"] = np.full(100 + number, number)
    for number in range(20):
        assert np.array_equal(reader.next_step()["T"][:], np.full(100 + number, number))
    assert reader.bytes_read_ahead > reader.routes[0].bytes / 2


def test_a_value_put_twice_reads_as_the_second(send):
    def put_twice(step):
        step["t"] = 1
        step["t"] = 2

    step = send(put_twice)
    assert (step["t"], step.value("t"), step.value("t", 0)) == (2, 2, 1)
