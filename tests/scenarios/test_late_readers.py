"""The options for readers that come late or fall behind, in each distribution mode."""

import pytest
from harness.job import fails

pytestmark = pytest.mark.usefixtures("ring")


def test_the_reserve_keeps_the_newest_steps(lab, mode):
    writer = lab.writer(ranks=2, ReserveQueueLimit=3, QueueLimit=1)
    writer.set_attribute(attribute="units", text="K")
    writer.write(steps=6)
    writer.write(shape=[7, 9])
    reader = lab.reader(ranks=2)
    assert reader.read(steps=3) == [4, 5, 6]
    assert reader.attributes() == {"units": "K"}
    writer.close()
    assert reader.read() == []
    assert writer.counts()["unread"] == 4


def test_only_all_to_all_reserves_steps_that_were_read(lab, mode):
    writer, first = lab.pair(ReserveQueueLimit=2, QueueLimit=0)
    writer.write(steps=3)
    assert first.read(steps=3) == [0, 1, 2]
    first.close()
    lab.observer().wait_for(readers=0)
    late = lab.reader()
    read = late.start("read")
    writer.write()
    writer.close()
    assert read.result() == ([1, 2, 3] if mode == "AllToAll" else [3])


def test_a_reserved_step_outlives_its_place_while_a_reader_holds_it(lab):
    writer = lab.writer(ReserveQueueLimit=1, QueueLimit=0)
    writer.write(steps=2)
    reader = lab.reader()
    assert reader.begin_step() == 1
    writer.write(steps=5)
    reader.check()


def test_every_reader_gets_the_precious_step_first(lab, mode):
    writer = lab.writer(ranks=2, FirstTimestepPrecious=True, QueueLimit=1)
    writer.set_attribute(attribute="phase", text="mesh")
    writer.write(shape=[8, 9])
    writer.set_attribute(attribute="phase", text="run")
    writer.write(steps=4)
    readers = [lab.reader(), lab.reader(ranks=2)]
    assert writer.write() == [5]  # Step 0 takes no room in the queue.
    for reader in readers:
        assert reader.read(steps=1) == [0]
        assert reader.attributes() == {"phase": "mesh"}
    reads = [reader.start("read") for reader in readers]
    writer.close()
    assert sorted(read.result() for read in reads) == [[5] if mode == "AllToAll" else [], [5]]


def test_readers_that_were_there_all_get_the_precious_step_once(lab, mode):
    writer = lab.writer(FirstTimestepPrecious=True)
    reads = [lab.reader().start("read") for _ in range(2)]
    writer.write()
    writer.close()
    assert [read.result() for read in reads] == [[0], [0]]


def test_the_precious_step_comes_before_the_reserve(lab, mode):
    writer = lab.writer(FirstTimestepPrecious=True, ReserveQueueLimit=2)
    writer.write(steps=6)
    assert lab.reader().read(steps=3) == [0, 4, 5]


def test_a_latest_only_reader_skips_and_never_blocks_the_writer(lab, mode):
    writer, reader = lab.pair(2, 2, AlwaysProvideLatestTimestep=True)
    writer.write(steps=5)
    assert reader.begin_step() == 4
    writer.set_attribute(attribute="units", text="K")
    writer.write(steps=20, shape=[30, 40])
    reader.check()
    reader.end_step()
    read = reader.start("read")
    writer.close()
    assert read.result() == [24]
    assert reader.attributes() == {"units": "K"}
    assert reader.counts()["skipped"] == writer.counts()["skipped"] == 23


def test_a_latest_only_reader_beside_one_that_wants_every_step(lab, mode):
    writer, thorough = lab.pair(QueueLimit=0)
    latest = lab.reader(AlwaysProvideLatestTimestep=True)
    writer.write(steps=6)
    assert latest.read(steps=1) == [5]
    read = thorough.start("read")
    writer.close()
    expected = {"AllToAll": range(6), "RoundRobin": range(0, 6, 2), "OnDemand": range(5)}
    assert read.result() == list(expected[mode])
    assert latest.read() == []


def test_a_latest_only_reader_takes_the_precious_step_and_the_reserves_newest(lab, mode):
    writer = lab.writer(FirstTimestepPrecious=True, ReserveQueueLimit=3)
    writer.write(steps=6)
    assert lab.reader(AlwaysProvideLatestTimestep=True).read(steps=2) == [0, 5]


def test_close_times_out_on_a_reader_of_kept_steps(lab, mode):
    writer = lab.writer(FirstTimestepPrecious=True, ReserveQueueLimit=2, CloseTimeoutSecs=0)
    writer.write(steps=4)
    reader = lab.reader(AlwaysProvideLatestTimestep=True)
    assert reader.begin_step() == 0
    writer.close()
    with fails("peer_lost"):
        reader.end_step()
        reader.read()


def test_another_readers_join_never_sends_a_latest_only_reader_backwards(lab, mode):
    writer, reader = lab.pair(ReserveQueueLimit=3, AlwaysProvideLatestTimestep=True)
    writer.write(steps=10)
    assert reader.read(steps=1) == [9]
    late = lab.reader(AlwaysProvideLatestTimestep=True)
    assert reader.begin_step(timeout=0) == "not_ready"
    assert late.read(steps=1) == [9 if mode == "AllToAll" else 8]
