"""A reader with ReconnectTimeoutSecs outlives its writer."""

import pytest
from harness.job import SluiceError, fails, stream


def restart(lab, first_step, ranks=1):
    return lab.writer(ranks=ranks, FirstStep=first_step, RequiredReaderCount=1)


@pytest.mark.parametrize("ending", ["killed", "closed"])
def test_it_joins_the_next_run_and_can_tell(lab, plane, ending):
    writer, reader = lab.pair(2, 2, ReconnectTimeoutSecs=300)
    writer.write(steps=1)
    assert reader.begin_step() == 0
    reader.check()
    first_run = reader.run()
    closing = writer.kill() if ending == "killed" else writer.start("close")
    reader.end_step()
    assert reader.begin_step(timeout=0.05) == "not_ready"
    reading = reader.start("read", steps=2)
    if closing:
        closing.result()
    writer = restart(lab, 100, ranks=3)
    assert writer.write(steps=2) == reading.result() == [100, 101]
    assert reader.run() != first_run
    reader.close()
    writer.close()


@pytest.mark.parametrize("calls_end_step", [True, False])
def test_a_death_in_mid_step_costs_only_that_step(lab, calls_end_step):
    writer, reader = lab.pair(1, 2, DataTransport="sockets", ReconnectTimeoutSecs=300)
    writer.write()
    assert reader.begin_step() == 0
    writer.kill()
    with fails("peer_lost"):
        reader[1].check()
    ending = reader[0].start("end_step")
    if calls_end_step:
        with fails("peer_lost"):
            reader[1].end_step()
    second = reader[1].start("begin_step")
    assert isinstance(ending.each()[0], SluiceError)
    lab.writer(DataTransport="sockets", FirstStep=7, RequiredReaderCount=1).write()
    assert reader[0].begin_step() == second.result() == 7
    reader.check()


def test_with_no_next_run_it_ends_as_it_would_have(lab):
    writer, reader = lab.pair(1, 2, ReconnectTimeoutSecs=0.3)
    writer.close()
    assert reader.begin_step() == "end_of_stream"
    writer, reader = lab.pair(1, 2, ReconnectTimeoutSecs=0.3)
    writer.kill()
    for _ in range(2):
        with fails("peer_lost", "no new run began within ReconnectTimeoutSecs=0.3"):
            reader.begin_step()
    reader.close()


def test_the_first_step_of_a_restart_is_the_precious_one(lab):
    writer = lab.writer(FirstStep=40, FirstTimestepPrecious=True)
    assert writer.write(steps=3) == [40, 41, 42]
    assert lab.reader().read(steps=1) == [40]


def test_rank_0s_first_step_counts(lab):
    writer = lab.job("writer", 2)
    for opening in [writer[0].start_open(FirstStep=5), writer[1].start_open()]:
        opening.result()
    stream(writer, lab.reader(), steps=8)
