"""One rank dies, freezes or leaves, and its launcher lets the rest of the job run on."""

import time

import pytest
from harness.job import Job, Pending, fails, stream

TIMEOUT = 2
GRACE = 1  # for the error to travel


def without(job, rank):
    return Job([r for r in job.ranks if r.number != rank], job.side, job.log_file, job.options)


def all_name(pending, rank):
    for outcome in pending.each():
        assert getattr(outcome, "code", None) == "cohort", outcome
        assert f"rank {rank} of this job" in outcome.text, outcome


@pytest.mark.parametrize(("fault", "rank"), [("kill", 0), ("freeze", 1), ("kill", 6)])
def test_every_writer_rank_names_it_and_readers_are_freed(lab, fault, rank):
    writer, reader = lab.writer(ranks=7, PeerTimeoutSecs=TIMEOUT), lab.reader()
    waiting = reader.start("begin_step")
    getattr(writer[rank], fault)()
    others = without(writer, rank)
    with others.within(TIMEOUT + GRACE):
        all_name(others.start("write"), rank)
        with fails("peer_lost", *([f"rank {rank}"] if rank else [])):
            waiting.result()
    all_name(others.start("write"), rank)
    others.close()
    writer[rank].kill()


def test_a_writer_whose_rank_0_computes_frees_its_readers(lab):
    writer, reader = lab.writer(ranks=2, PeerTimeoutSecs=TIMEOUT), lab.reader()
    writer[1].freeze()
    with writer.within(TIMEOUT + GRACE), fails("peer_lost", "rank 1"):
        reader.begin_step()
    assert "rank 1 of this job" in writer.wait_for_log("warning")
    writer.thaw()
    all_name(writer.start("write"), 1)  # even the one that was stopped
    assert len(writer.warnings) == 1


@pytest.mark.parametrize("fault", ["freeze", "destroy"])
def test_a_reader_whose_rank_0_computes_frees_the_writer(lab, fault):
    writer, reader = lab.writer(), lab.reader(ranks=3, PeerTimeoutSecs=TIMEOUT)
    writer.write()
    assert reader.begin_step() == 0
    getattr(reader[2], fault)()
    with reader.within(TIMEOUT + GRACE):
        writer.write(steps=5)
    all_name(without(reader, 2).start("end_step"), 2)
    reader.thaw()
    stream(writer, lab.reader())


def test_it_ends_a_wait_for_the_other_job(lab):
    blocked, _holding = lab.writer("a", ranks=3, PeerTimeoutSecs=TIMEOUT), lab.reader("a")
    _idle, starved = lab.writer("b"), lab.reader("b", ranks=3, PeerTimeoutSecs=TIMEOUT)
    blocked.start("write", steps=3)
    lab.observer("a").wait_for(state="blocked")
    starved.start_waiting("begin_step")
    for job in (blocked, starved):
        job[1].kill()
    for job in (blocked, starved):
        all_name(Pending(without(job, 1).ranks), 1)


def test_a_rank_that_drops_its_stream_is_missed_at_once(lab):
    writer = lab.writer(ranks=7)  # with a timeout that no test waits for
    writer[5].destroy()
    all_name(without(writer, 5).start("write"), 5)


def test_ranks_may_compute_and_the_whole_job_may_be_suspended(lab):
    writer, reader = lab.writer(ranks=6, PeerTimeoutSecs=TIMEOUT), lab.reader()
    writing = without(writer, 5).start("write")
    time.sleep(1.5 * TIMEOUT)
    for rank in writer.ranks:
        rank.freeze()
        time.sleep(0.05)
    time.sleep(1.5 * TIMEOUT)
    writer.thaw()
    assert writer[5].write() == writing.result() == reader.read(steps=1) == [0]
    stream(writer, reader)
    assert writer.log == ""


@pytest.mark.parametrize(("fault", "rank"), [("kill", 0), ("kill", 2), ("freeze", 1)])
def test_under_mpi(lab, fault, rank):
    if not (lab.build / "tests/bin/sluice_mpi_actor").exists():
        pytest.skip("this build has no MPI")
    writer = lab.writer()
    [reader] = lab.mpiexec(flags=["--enable-recovery"], reader=3)
    reader.open(PeerTimeoutSecs=TIMEOUT)
    assert writer.write() == reader.read(steps=1)
    getattr(reader[rank], fault)()
    others = without(reader, rank)
    reading = others.start("read")
    with others.within(TIMEOUT + GRACE):
        writer.write(steps=5)
        all_name(reading, rank)
    reader.kill()  # MPI_Finalize would wait for the lost rank.
