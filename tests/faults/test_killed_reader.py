"""SIGKILL for a reader. PeerTimeoutSecs is 300, so only the closing sockets can tell."""

import pytest
from harness.job import stream
from harness.waiting import until

LARGE = [1000, 1000]


def test_its_steps_are_freed(lab, plane):
    writer, victim = lab.pair(2, 2)
    writer.write(steps=2, shape=LARGE)
    victim.begin_step()
    victim.check()
    blocked = writer.start_waiting("write")
    victim.kill()
    assert blocked.result() == [2]
    writer.write()
    assert writer.staged_bytes() == 0
    assert writer.counts()["unread"] == 4
    assert str(victim.ranks[0].pid) in writer.warnings[0]
    stream(writer, lab.reader(ranks=2), shape=LARGE)


def test_in_full_flow_beside_another_reader(lab, plane):
    writer, steady = lab.pair(2, 1)
    victim = lab.reader()
    journal = lab.folder / "journal"
    victim.start("read", journal=str(journal))
    reading = steady.start("read")
    writing = writer.start("write", steps=20, shape=LARGE, in_place=True)
    until(lambda: journal.exists() and journal.read_text(), "the victim's first step")
    victim.kill()
    assert writing.result() == list(range(20))
    writer.close()
    assert reading.result() == list(range(20))


def test_a_required_readers_successor_gets_every_unreleased_step(lab, plane, mode):
    writer, victim = lab.pair(RequiredReaderCount=1, QueueLimit=4)
    observer = lab.observer()
    writer.write(steps=3)
    assert victim.read(steps=1) == [0]
    assert victim.begin_step() == 1
    victim.check()
    observer.wait_for(queue_depth=2)
    victim.kill()
    observer.wait_for(readers=0)
    writer.write()
    closing = writer.start("close")
    assert lab.reader(ranks=2).read() == [1, 2, 3]
    closing.result()
    assert writer.counts()["unread"] == 0


def test_its_steps_go_to_another_reader(lab, shared_mode, ring):
    writer, victim = lab.pair(2, 2, QueueLimit=0)
    heir = lab.reader()
    writer.write(steps=4)
    assert victim.begin_step() == 0
    first = heir.read(steps=2)
    closing = writer.start("close")
    reading = heir.start_waiting("read")
    victim.kill()
    assert sorted(first + reading.result()) == [0, 1, 2, 3]
    closing.result()
    assert writer.counts()["unread"] == 0


def test_a_dead_readers_open_request_loses_no_step(lab, ring):
    writer, victim = lab.pair(StepDistributionMode="OnDemand")
    victim.start_waiting("begin_step")
    heir = lab.reader()
    victim.kill()
    reading = heir.start("read")
    written = writer.write(steps=5)
    writer.close()
    assert sorted(reading.result()) == written


@pytest.mark.parametrize("end", ["kill", "destroy"])
def test_close_does_not_wait_for_the_dead(lab, ring, end):
    writer, victim = lab.pair(2, 2)
    writer.write()
    victim.begin_step()
    closing = writer.start_waiting("close")
    getattr(victim, end)()
    closing.result()
    assert writer.counts()["unread"] == 1
    lost, unread = writer.warnings
    assert "lost reader 1" in lost
    assert "1 of 1 steps went unread" in unread


def test_a_broken_job_gives_up_its_steps_though_its_first_rank_lives_on(lab, ring):
    writer, reader = lab.writer(), lab.reader(ranks=2, PeerTimeoutSecs=2)
    writer.write()
    reader.begin_step()
    reader[1].kill()
    assert reader[0].start("end_step").each()[0].code == "cohort"
    writer.close()
    assert writer.counts()["unread"] == 1
