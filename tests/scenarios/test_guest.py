"""Sluice leaves its process as it found it. The lab also checks that stdout stays empty."""

import os
import signal
import time

from harness.job import stream
from harness.waiting import until


def test_signal_handlers_and_the_environment_are_unchanged(lab, plane):
    writer, reader = lab.job("writer"), lab.job("reader")
    before = [(job.signal_handlers(), job.environment()) for job in (writer, reader)]
    stream(writer.open(Verbose=2), reader.open(Verbose=2))
    assert [(job.signal_handlers(), job.environment()) for job in (writer, reader)] == before


def test_its_threads_take_no_signals_and_its_descriptors_close_on_exec(lab, plane):
    writer, reader = lab.job("writer"), lab.job("reader")
    ranks = writer.ranks + reader.ranks
    inherited = [set(rank.descriptors()) for rank in ranks]
    writer.open().write()
    reader.open()
    writer.write()
    reader.read(steps=1)
    for rank, own in zip(ranks, inherited, strict=True):
        callers, *others = [int(mask, 16) for mask in rank.of_threads("SigBlk")]
        assert callers == 0
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGALRM):
            assert all(mask >> (number - 1) & 1 for mask in others)
        for fd, target in rank.descriptors().items():
            try:
                flags = int((rank.proc / f"fdinfo/{fd}").read_text().split()[3], 8)
            except FileNotFoundError:
                continue  # The connection that lost the race between addresses has just closed.
            # libfabric's providers open their sockets themselves.
            assert fd in own or plane == "rdma" or flags & os.O_CLOEXEC, target


def test_closed_streams_leave_no_thread_descriptor_or_file(lab, plane):
    writer, reader = lab.job("writer", 2), lab.job("reader", 2)

    def holdings():
        ranks = writer.ranks + reader.ranks
        memfds = [(rank.proc / "maps").read_text().count("/memfd:") for rank in ranks]
        return [(len(r.descriptors()), len(r.of_threads("State"))) for r in ranks], memfds

    files = set(lab.folder.iterdir())
    before = holdings()
    for _ in range(2):
        stream(writer.open(), reader.open())
        until(lambda: holdings() == before, "the streams' resources to be freed")
    assert set(lab.folder.iterdir()) == files


def test_waiting_sleeps(lab, plane):
    writer, reader = lab.pair(2, 2)
    writer.write()
    reader.read(steps=1)
    reader.start("begin_step")
    writer.begin_step()
    writer[1].start("end_step")  # Rank 0 is still computing.
    ranks = writer.ranks + reader.ranks
    before = [rank.cpu_seconds() for rank in ranks]
    time.sleep(1)
    assert max(rank.cpu_seconds() - used for rank, used in zip(ranks, before, strict=True)) < 0.1
