"""Which plane carries each pair of ranks."""

import socket

from harness.fixtures import use_plane
from harness.job import fails, stream

NO_HARDWARE = {"FI_PROVIDER": "tcp,ofi_rxm"}


def open_by_rank(job, *transports):
    for opening in [job[rank].start_open(DataTransport=t) for rank, t in enumerate(transports)]:
        opening.result()
    return job


def test_each_reader_takes_its_best_plane(lab, all_planes):
    writer = lab.writer(ranks=2)
    readers = [lab.reader(DataTransport=t) for t in (None, "rdma,sockets", "sockets")]
    stream(writer, *readers)
    assert [r.planes() for r in readers] == [[[p, p]] for p in ("shm", "rdma", "sockets")]
    assert [r.warnings for r in (writer, *readers)] == [[]] * 4


def test_the_ranks_of_both_jobs_may_differ(lab, all_planes):
    writer = open_by_rank(lab.job("writer", 3), "shm,sockets", "rdma,sockets", "sockets")
    reader = open_by_rank(lab.job("reader", 2), None, "sockets")
    stream(writer, reader)
    assert reader.planes() == [["shm", "rdma", "sockets"], ["sockets"] * 3]
    assert [name for name, _ in reader[0].routes()[2]["passed_over"]] == ["shm", "rdma"]


def test_a_software_provider_is_not_used_unless_named(lab, all_planes):
    lab.options |= {"DataTransport": "rdma,sockets", "FabricProvider": None}
    writer, reader = lab.job("writer", env=NO_HARDWARE).open(), lab.reader()
    stream(writer, reader)
    assert reader.planes() == [["sockets"]]


def test_the_failure_of_the_only_plane_is_an_error(lab, all_planes):
    with fails("no_route", "rdma", "no RDMA device"):
        lab.job("writer", 2, env=NO_HARDWARE).open(DataTransport="rdma", FabricProvider=None)


def test_a_reader_contacts_only_the_ranks_that_it_needs(lab, plane):
    writer, reader = lab.pair(3, 1)
    writer.write(shape=[3000, 1000])
    reader.begin_step()
    reader.check(start=[1500, 0], count=[1, 1000])
    assert [(route["writer_rank"], route["bytes"]) for route in reader.routes()] == [(1, 8000)]


def test_no_plane_in_common_lists_what_each_side_had(lab):
    writer = lab.writer(ranks=2, DataTransport="shm", RequiredReaderCount=1)
    writer.write()
    with fails("no_route", "shm", "sockets"):
        lab.reader(ranks=2, DataTransport="sockets").read()
    assert lab.reader().read(steps=1) == [0]


def has_libfabric(job):
    return ["libfabric" in (rank.proc / "maps").read_text() for rank in job.ranks]


def test_a_stream_of_one_host_does_not_load_libfabric(lab, all_planes):
    writer, reader = lab.pair(2, 1, FabricProvider=None)
    writer.write(shape=[600, 700])
    reader.read(steps=1)
    assert has_libfabric(writer) + has_libfabric(reader) == [False] * 3


def test_a_rank_exposes_its_steps_on_the_fabric_once_a_reader_asks(lab, all_planes):
    """The steps are older than the request, and a stranger's knocks before it change nothing."""
    lab.options |= {"FabricProvider": None, "RequiredReaderCount": 1}
    software = {"FABRIC_PROVIDER": "tcp;ofi_rxm"}
    writer = lab.job("writer", 2, env=software).open()
    writer.write(steps=2, shape=[600, 700])
    for address in writer.ranks[1].listening():
        with socket.create_connection(address) as stranger:
            stranger.sendall(b"rdma" * 30)
    assert has_libfabric(writer) == [False, False]
    reader = lab.job("reader", env=software).open(DataTransport="rdma")
    reader.begin_step()
    reader.check(start=[0, 0], count=[300, 700])
    assert has_libfabric(writer) == [True, False]
    reader.end_step()
    assert reader.read(steps=1) == [1]
    stream(writer, reader, shape=[900, 700])
    assert reader.planes() == [["rdma", "rdma"]]
    assert writer.warnings == reader.warnings == []


def test_a_writer_on_the_fabric_gives_back_the_memory_that_it_outgrows(lab):
    use_plane(lab, "rdma")
    writer, reader = lab.pair(QueueLimit=1)
    reading = reader.start("read", count=[1, 512], start=[0, 0])
    for step in range(40):
        writer.write(shape=[int(256 * 1.07**step), 512], in_place=True)
    largest = int(256 * 1.07**39) * 512 * 8
    assert writer.ranks[0].memory("RssShmem") < 8 * largest  # It maps each page twice.
    writer.close()
    assert len(reading.result()) == 40
