"""SIGKILL for the writer. PeerTimeoutSecs is 300, so only the closing sockets can tell."""

import random
import time

import pytest
from harness.job import SluiceError, fails

LARGE = [1000, 1000]  # too large to ride in an announcement


def between_steps(lab, writer):
    pass


def in_a_step(lab, writer):
    writer.begin_step()
    writer.put(shape=LARGE)


def half_way_through_end_step(lab, writer):
    in_a_step(lab, writer)
    writer[0].start_waiting("end_step")


def blocked_on_its_queue(lab, writer):
    writer.start("write", steps=3, shape=LARGE)
    lab.observer().wait_for(state="blocked")


def in_close(lab, writer):
    writer.write(shape=LARGE)
    writer.start("close")
    lab.observer().wait_for(state="closing")


POINTS = [between_steps, in_a_step, half_way_through_end_step, blocked_on_its_queue, in_close]


def running_pair(lab, writers=2, readers=2, **options):
    writer, reader = lab.pair(writers, readers, **options)
    writer.write(shape=LARGE)
    assert reader.read(steps=1) == [0]
    return writer, reader


def read_until_the_error(reader):
    """Ranks may meet the error in different calls, but the next collective tells them all."""
    while True:
        assert reader.begin_step() != "end_of_stream"
        reader.start("check").each()
        reader.end_step()


@pytest.mark.parametrize("reach", POINTS)
def test_at_any_point(lab, plane, reach):
    writer, reader = running_pair(lab)
    reach(lab, writer)
    writer.kill()
    with reader.within(2), fails("peer_lost", "heat"):
        read_until_the_error(reader)
    with fails("peer_lost"):
        reader.begin_step()
    reader.close()


def test_while_its_readers_wait(lab, ring, mode):
    writer, reader = lab.pair(2, 2)
    observer = lab.observer()
    waiting = reader.start_waiting("begin_step")
    writer.kill()
    with reader.within(2), fails("peer_lost", writer.ranks[0].pid):
        waiting.result()
    with fails("peer_lost"):
        observer.status()


@pytest.mark.parametrize("seed", range(2))
def test_in_full_flow(lab, plane, seed):
    writer, reader = running_pair(lab, readers=1)
    writer.start("write", steps=10**9, shape=LARGE, in_place=True)
    reading = reader.start("read")
    time.sleep(random.Random(seed).uniform(0.02, 0.2))
    writer.kill()
    with reader.within(2), fails("peer_lost"):
        reading.result()


def test_a_view_outlives_the_writer(lab, plane):
    writer, reader = lab.pair()
    writer.write(shape=LARGE)
    reader.begin_step()
    reader.keep_view()
    writer.kill()
    reader.check_kept_view(step=0)


@pytest.mark.parametrize("routed", [False, True], ids=["unrouted", "routed"])
def test_only_one_rank_dies(lab, plane, routed):
    writer, reader = running_pair(lab, readers=1) if routed else lab.pair(2, 1)
    writer.write(shape=[2000, 1000])  # in a region that the reader has not mapped
    reader.begin_step()
    writer[1].kill()
    with reader.within(2), fails(("peer_lost", "no_route"), "rank 1"):
        reader.check()
    with pytest.raises(SluiceError):
        reader.end_step()


def test_a_broken_job_is_an_error_though_its_first_rank_lives_on(lab, ring):
    writer, reader = lab.writer(ranks=2, PeerTimeoutSecs=2), lab.reader(ranks=2)
    waiting = reader.start("begin_step")
    writer[1].kill()
    with fails("cohort", "rank 1"):
        writer[0].write()
    with reader.within(2), fails("peer_lost"):
        waiting.result()


def test_a_writer_that_skips_close_is_no_clean_end(lab, plane):
    writer, reader = running_pair(lab)
    writer.write(shape=LARGE)
    writer[1].destroy()  # No destructor waits for another rank.
    writer[0].destroy()
    with reader.within(2), fails("peer_lost"):
        read_until_the_error(reader)
    assert not lab.contact_file.exists()
