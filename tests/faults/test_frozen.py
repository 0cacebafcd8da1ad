"""SIGSTOP, which closes no socket, and signals that only interrupt."""

import time

import pytest
from harness.job import fails, stream

TIMEOUT = 2
GRACE = 1  # for the error to travel
LARGE = [1000, 1000]


def test_a_frozen_writer_ends_both_kinds_of_wait(lab, plane):
    writer = lab.writer(ranks=2)
    waiting, fetching = [lab.reader(PeerTimeoutSecs=TIMEOUT) for _ in range(2)]
    writer.write(shape=LARGE)
    assert waiting.read(steps=1) == fetching.read(steps=1) == [0]
    writer.write(shape=[2000, 1000])  # in a region that no reader has mapped
    assert waiting.read(steps=1) == [fetching.begin_step()]
    writer.freeze()
    calls = [waiting.start("begin_step"), fetching.start("check")]
    with waiting.within(TIMEOUT + GRACE), fetching.within(TIMEOUT + GRACE):
        for call in calls:
            with fails("peer_lost", "PeerTimeoutSecs"):
                call.result()
    fetching.close()
    writer.thaw()
    writer.close()


def test_one_frozen_rank_costs_one_timeout_however_many_planes_there_are(lab, all_planes):
    writer, reader = lab.writer(ranks=2), lab.reader(PeerTimeoutSecs=TIMEOUT)
    writer.write(shape=LARGE)
    reader.begin_step()
    writer[1].freeze()
    with reader.within(TIMEOUT + GRACE), fails(("peer_lost", "no_route"), "rank 1"):
        reader.check()
    writer.thaw()


def test_an_evicted_reader_wakes_to_an_error_and_never_to_recycled_bytes(lab, plane):
    writer = lab.writer(PeerTimeoutSecs=TIMEOUT, QueueLimit=1)
    viewing, fetching = lab.reader(), lab.reader()
    for step in range(3):  # Now they know the regions that the writer would reuse.
        writer.write(shape=LARGE)
        assert viewing.read(steps=1) == fetching.read(steps=1) == [step]
    writer.write(shape=LARGE)
    assert viewing.begin_step() == fetching.begin_step() == 3
    viewing.keep_view()
    viewing.freeze()
    fetching.freeze()
    with writer.within(TIMEOUT + GRACE):
        writer.write(shape=LARGE)
    assert "PeerTimeoutSecs" in writer.warnings[0]
    writer.write(steps=6, shape=LARGE)

    viewing.thaw()
    fetching.thaw()
    viewing.check_kept_view(step=3)
    fetching.start("check").each()  # Its own step's bytes, or an error.
    for reader in (viewing, fetching):
        with fails("peer_lost"):
            reader.end_step()
            reader.begin_step()
    stream(writer, lab.reader(), shape=LARGE)


def test_a_frozen_readers_steps_go_to_another(lab, shared_mode):
    writer = lab.writer(PeerTimeoutSecs=TIMEOUT)
    frozen, heir = lab.reader(), lab.reader()
    writer.write()
    assert frozen.begin_step() == 0
    frozen.freeze()
    closing = writer.start("close")
    assert heir.read() == [0]
    closing.result()
    frozen.thaw()


def test_a_busy_peer_is_not_a_frozen_one(lab, plane):
    writer, holding = lab.pair(2, 2, PeerTimeoutSecs=TIMEOUT)
    waiting = lab.reader(PeerTimeoutSecs=TIMEOUT)
    writer.write(shape=LARGE)
    assert waiting.read(steps=1) == [holding.begin_step()]
    holding.check()
    next_step = waiting.start("read", steps=1)
    time.sleep(1.5 * TIMEOUT)  # Nobody but `waiting` is inside Sluice.
    holding.check()
    holding.end_step()
    assert writer.write() == next_step.result() == holding.read(steps=1) == [1]
    assert writer.warnings == holding.warnings == waiting.warnings == []


@pytest.mark.parametrize("first", ["writer", "reader"])
def test_suspending_both_jobs_one_after_the_other_loses_nothing(lab, ring, first):
    writer, reader = lab.pair(PeerTimeoutSecs=TIMEOUT)
    writer.write(steps=2)
    assert reader.read(steps=1) == [0]
    jobs = (writer, reader) if first == "writer" else (reader, writer)
    for job, pause in zip(jobs, (TIMEOUT / 3, 1.5 * TIMEOUT), strict=True):
        job.freeze()
        time.sleep(pause)
    for job in reversed(jobs):
        job.thaw()
        time.sleep(TIMEOUT / 6)
    assert reader.read(steps=1) == [1]
    stream(writer, reader)
    assert writer.warnings == reader.warnings == []


def test_suspending_both_jobs_in_mid_read_loses_nothing(lab, plane):
    writer, reader = lab.pair(2, 2, PeerTimeoutSecs=TIMEOUT, ReadAhead=True)
    writer.write(shape=LARGE)
    assert reader.read(steps=1) == [0]
    writer.write(shape=[2000, 1000])  # in a region that no reader has mapped
    writer.freeze()
    reading = reader.start_waiting("read", steps=1)
    reader.freeze()
    time.sleep(1.5 * TIMEOUT)
    reader.thaw()
    assert reading.still_waits()
    writer.thaw()
    assert reading.result() == [1]
    stream(writer, reader, shape=LARGE)
    assert writer.warnings == reader.warnings == []


def test_a_suspension_does_not_use_up_the_time_to_open(lab):
    writer, reader = lab.job("writer"), lab.job("reader")
    openings = [
        writer.start_open(RendezvousReaderCount=1, OpenTimeoutSecs=TIMEOUT),
        reader.start_open("other", OpenTimeoutSecs=TIMEOUT),
    ]
    latecomers = lab.job("reader"), lab.job("writer")
    assert all(opening.still_waits() for opening in openings)
    for job in (writer, reader):
        job.freeze()
    time.sleep(1.2 * TIMEOUT)
    for job in (writer, reader):
        job.thaw()
    assert all(opening.still_waits() for opening in openings)
    for opening in (*openings, latecomers[0].start_open(), latecomers[1].start_open("other")):
        opening.result()


def test_a_short_stop_changes_nothing(lab, plane):
    writer, reader = lab.pair(2, 2)
    writing = writer.start("write", steps=30, shape=[500, 500])
    reading = reader.start("read", steps=30)
    for rank in 3 * (writer.ranks + reader.ranks):
        rank.freeze()
        rank.thaw()
    assert writing.result() == reading.result() == list(range(30))


@pytest.mark.usefixtures("plane")
def test_signals_that_interrupt_system_calls_change_nothing(lab):
    writer, reader = lab.job("writer", 2), lab.job("reader", 2)
    writer.start_alarms()
    reader.start_alarms()
    opening = reader.start_open()
    assert opening.still_waits()
    writer.open(RendezvousReaderCount=1)
    opening.result()
    start = time.monotonic()
    assert reader.begin_step(timeout=0.2) == "not_ready"
    assert time.monotonic() - start >= 0.2
    stream(writer, reader, steps=10, shape=LARGE)
    assert min(writer.start("stop_alarms").each() + reader.start("stop_alarms").each()) > 0
    assert writer.warnings == reader.warnings == []
