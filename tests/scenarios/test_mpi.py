"""Real MPI jobs, under MPI_THREAD_FUNNELED. The actor checks where and on what MPI is called."""

import pytest
from harness.job import fails, stream


@pytest.fixture(autouse=True)
def needs_mpi(lab):
    if not (lab.build / "tests/bin/sluice_mpi_actor").exists():
        pytest.skip("this build has no MPI")


@pytest.mark.parametrize(("writers", "readers"), [(1, 1), (3, 2), (2, 5)])
def test_every_element_arrives(lab, plane, writers, readers):
    [writer], [reader] = lab.mpiexec(writer=writers), lab.mpiexec(reader=readers)
    meeting = reader.start_open()
    writer.open(RendezvousReaderCount=1)
    meeting.result()

    # Some ranks have no block or want none, and the last shape takes several reads a block.
    for step, shape in enumerate([[61, 67], [61, 67], [1, 3], [9, 10, 11], [2100, 1001]]):
        writer.write(shape=shape, in_place=step % 2 == 1)
        assert reader.begin_step() == step
        assert reader.shapes() == {"field": shape, "step": []}
        reader.check()
        reader.check_views()
        reader.end_step()
    stream(writer, reader, steps=20)
    assert reader.planes() == [[plane] * writers] * readers


def test_a_job_that_is_large_enough_to_reduce(lab):
    [reader] = lab.mpiexec(reader=17)
    stream(lab.writer(), reader.open())


def test_one_launch_with_a_split_communicator(lab):
    writer, reader = lab.mpiexec(writer=3, reader=2)
    stream(writer.open(), reader.open())


def test_a_job_reads_one_stream_and_writes_another_on_one_communicator(lab):
    source = lab.writer("raw")
    [stage] = lab.mpiexec(reader=2)
    stage.open("raw")
    onward = stage.as_a("writer").open("reduced")
    sink = lab.reader("reduced")
    for step in range(3):
        source.write()
        assert stage.begin_step() == step
        onward.write()
        stage.check()
        stage.end_step()
        assert sink.read(steps=1) == [step]


def test_a_second_thread_streams_on_comm_self(lab):
    options = {"SLUICE_OPTIONS": "NetworkInterface=lo DataTransport=sockets"}
    [writer] = lab.mpiexec(env=options, writer=2)
    writer.start_side_stream()
    reads = [lab.reader(f"side{r}", DataTransport="sockets").start("read") for r in range(2)]
    stream(writer.open(), lab.reader(DataTransport="sockets"), steps=20)
    writer.join_side_stream()
    assert [read.result() for read in reads] == [list(range(10))] * 2


def test_the_communicator_may_be_freed_at_once(lab):
    [writer] = lab.mpiexec(writer=2)
    writer.use_cohort_of_freed_communicator()
    assert "Contact=" in writer.wait_for_log("orphan")


def test_streams_that_outlive_mpi_finalize(lab):
    writer, reader = lab.mpiexec(writer=2, reader=2)
    writer.open()
    reader.open()
    bystander = lab.reader()
    writer.write()
    assert reader.begin_step() == 0
    for finalizing in [job.start("mpi_finalize") for job in (writer, reader)]:
        finalizing.result()
    with fails("cohort", "MPI_Finalize"):
        reader.end_step()
    reader.destroy()
    writer.destroy()
    with fails("peer_lost"):
        bystander.read()
