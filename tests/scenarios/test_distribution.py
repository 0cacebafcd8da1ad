"""Which reader gets which step, as reader jobs join and leave."""

import pytest
from harness.job import stream
from harness.waiting import until

pytestmark = pytest.mark.usefixtures("ring")


def test_the_writer_waits_for_its_rendezvous(lab):
    writer = lab.job("writer", 2)
    opening = writer.start_open(RendezvousReaderCount=2)
    lab.observer().wait_for(state="waiting for readers")
    first = lab.reader(ranks=2)
    assert opening.still_waits()
    second = lab.reader()
    opening.result()
    stream(writer, first, second)


def test_all_to_all_readers_join_and_leave(lab, plane, ring):
    writer, early = lab.pair(3, 2, QueueLimit=3)
    observer = lab.observer()
    writer.write(steps=3)
    assert early.read(steps=1) == [0]
    observer.wait_for(queue_depth=2)
    late = lab.reader()
    writer.write()
    assert late.read(steps=3) == [1, 2, 3]
    blocked = writer.start_waiting("write")
    early.close()
    assert blocked.result() == late.read(steps=1) == [4]
    observer.wait_for(readers=1, queue_depth=0)
    stream(writer, late, lab.reader(ranks=2))
    assert writer.warnings == []


def test_round_robin_takes_turns(lab):
    writer = lab.writer(ranks=2, StepDistributionMode="RoundRobin", QueueLimit=0)
    readers = [lab.reader(ranks=2), lab.reader()]
    writer.write(steps=4)
    assert [reader.read(steps=2) for reader in readers] == [[0, 2], [1, 3]]
    readers.append(lab.reader())
    writer.write(steps=6)
    turns = sorted(reader.read(steps=2) for reader in readers)
    assert turns == [[4, 7], [5, 8], [6, 9]]


def test_on_demand_serves_whoever_asks(lab):
    writer = lab.writer(ranks=2, StepDistributionMode="OnDemand", QueueLimit=0)
    slow, fast = lab.reader(), lab.reader(ranks=2)
    writer.write(steps=5)
    assert slow.begin_step() == 0
    assert fast.read(steps=3) == [1, 2, 3]
    slow.check()
    slow.end_step()
    assert slow.read(steps=1) == [4]


def test_timed_out_requests_take_one_step_at_most_and_close_hands_it_back(lab):
    writer = lab.writer(StepDistributionMode="OnDemand", QueueLimit=0)
    impatient, steady = lab.reader(ranks=2), lab.reader()
    for timeout in (0, 0.01, 0.02):
        assert impatient.begin_step(timeout=timeout) == "not_ready"
    writer.write(steps=3)
    read = steady.read(steps=2)
    impatient.close()
    assert sorted(read + steady.read(steps=1)) == [0, 1, 2]


def test_polling_gets_every_step(lab, mode):
    writer, reader = lab.pair(1, 2)
    for step in range(3):
        assert reader.begin_step(timeout=0) == "not_ready"
        writer.write()
        until(lambda step=step: reader.begin_step(timeout=0) == step, "the step")
        reader.end_step()


def test_a_leaving_readers_steps_go_to_another_before_the_end(lab, shared_mode):
    writer, leaving = lab.pair()
    staying = lab.reader()
    writer.set_attribute(attribute="phase", text="early")
    writer.write()
    assert leaving.begin_step() == 0
    writer.set_attribute(attribute="phase", text="late")
    writer.write(shape=[5, 5])
    assert staying.read(steps=1) == [1]
    closing = writer.start("close")
    waiting = staying.start_waiting("read", steps=1)
    leaving.close()
    assert waiting.result() == [0]
    assert staying.attributes() == {"phase": "early"}
    assert staying.begin_step() == "end_of_stream"
    closing.result()


def test_three_readers_share_the_steps(lab, shared_mode):
    writer = lab.writer(ranks=2, QueueLimit=4)
    reads = [lab.reader(ranks=ranks).start("read") for ranks in (1, 2, 1)]
    written = writer.write(steps=200)
    writer.close()
    assert sorted(step for read in reads for step in read.result()) == written


def test_the_survivor_of_two_required_readers_gets_every_step(lab, shared_mode):
    writer, survivor = lab.pair(RequiredReaderCount=2, FirstTimestepPrecious=True)
    lab.reader().kill()
    writer.wait_for_log("lost reader")  # A step that was dealt to the dead would come out of turn.
    stream(writer, survivor, steps=10)
