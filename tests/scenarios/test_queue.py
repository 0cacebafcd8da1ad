"""How many steps the writer keeps, and what it does when they are too many."""

import time

import pytest
from harness.job import fails

MIB = [1024, 128]  # the shape of a step of 1 MiB
VALUE = 8  # the bytes of each step's one value


def counts(queued=0, dropped=0, unread=0, skipped=0):
    return {"queued": queued, "dropped": dropped, "unread": unread, "skipped": skipped}


@pytest.mark.parametrize(("option", "limit"), [(None, 2), (1, 1), (5, 5)])
def test_a_full_queue_blocks_until_a_step_is_released(lab, ring, option, limit):
    writer, reader = lab.pair(2, 2, QueueLimit=option)
    writer.write(steps=limit)
    blocked = writer.start("write")
    lab.observer().wait_for(state="blocked", queue_depth=limit)
    assert reader.begin_step() == 0
    reader.check()
    assert blocked.still_waits()
    reader.end_step()
    assert blocked.result() == [limit]
    assert reader.read(steps=limit) == list(range(1, limit + 1))


def test_no_limit(lab, ring):
    writer, reader = lab.pair(QueueLimit=0)
    steps = writer.write(steps=3000, shape=[2, 2])  # more than a ring or a socket holds
    assert reader.read(steps=3000) == steps


def test_the_memory_limit_counts_the_largest_ranks_share(lab, mode):
    writer, reader = lab.pair(2, 1, QueueLimit=0, QueueMemoryLimit="3.2MB")
    lopsided = [1, 128 * 1024]  # One rank has all of it.
    writer.write(steps=3, shape=lopsided)
    assert max(writer.start("staged_bytes").each()) == 3 * ((1 << 20) + VALUE)
    blocked = writer.start_waiting("write", shape=lopsided)
    assert reader.read(steps=1) == [0]
    assert blocked.result() == [3]


def test_an_empty_queue_admits_any_step(lab):
    writer, reader = lab.pair(QueueMemoryLimit="1kB", QueueFullPolicy="Discard")
    assert writer.write(steps=2, shape=MIB) == [0]
    assert reader.read(steps=1) == [0]


def test_both_sides_count_the_dropped_steps(lab, mode, ring):
    writer, reader = lab.pair(2, 2, QueueFullPolicy="Discard")
    assert writer.write(steps=5) == [0, 1]
    assert writer.counts() == counts(queued=2, dropped=3)
    assert reader.read(steps=2) == [0, 1]
    lab.observer().wait_for(queue_depth=0)
    assert writer.write(steps=4) == [5, 6]
    read = reader.start("read")
    writer.close()
    assert read.result() == [5, 6]
    assert writer.counts() == reader.counts() == counts(queued=4, dropped=5)


def test_attributes_and_layouts_survive_a_dropped_step(lab, plane):
    writer, reader = lab.pair(2, 1, QueueLimit=1, QueueFullPolicy="Discard")
    writer.write()
    writer[1].set_attribute(attribute="units", text="K")
    assert writer.write(shape=[300, 200]) == []
    assert reader.read(steps=1) == [0]
    assert reader.attributes() == {}
    lab.observer().wait_for(queue_depth=0)
    assert writer.write(shape=[300, 200]) == [2]
    assert reader.read(steps=1) == [2]
    assert reader.attributes() == {"units": "K"}


@pytest.mark.parametrize("limit", [{"QueueLimit": 3}, {"QueueMemoryLimit": "13MiB"}], ids=str)
@pytest.mark.parametrize("policy", ["Block", "Discard"])
def test_a_slow_reader_does_not_grow_the_writer(lab, policy, limit):
    writer, reader = lab.pair(**{"QueueLimit": 0, "QueueFullPolicy": policy, **limit})
    step = {"shape": [1024, 512], "in_place": True}  # 4 MiB
    before = writer.ranks[0].memory("VmHWM")
    writer.write(steps=3, **step)
    writing = writer.start("write", steps=20, **step)
    reader.read(steps=20 if policy == "Block" else 3)
    writing.result()
    assert writer.staged_bytes() <= 3 * ((4 << 20) + VALUE)
    assert writer.ranks[0].memory("VmHWM") - before < 32 << 20


def test_steps_that_nobody_wants_count_as_unread(lab, mode):
    writer = lab.writer(ranks=2)
    writer.write(steps=7)
    reader = lab.reader()
    writer.write()
    assert reader.read(steps=1) == [7]
    writer.close()
    assert reader.begin_step() == "end_of_stream"
    assert writer.counts() == reader.counts() == counts(queued=8, unread=7)


def test_steps_wait_for_the_required_readers(lab, ring):
    writer = lab.writer(RequiredReaderCount=2)
    first = lab.reader()
    writer.write(steps=2)
    assert first.read(steps=2) == [0, 1]
    blocked = writer.start_waiting("write")
    second = lab.reader()
    assert second.read(steps=3) == [0, 1, 2]
    assert blocked.result() == first.read(steps=1) == [2]


def test_steps_are_dealt_only_once_the_required_readers_are_there(lab, shared_mode):
    writer = lab.writer(RequiredReaderCount=2)
    first = lab.reader()
    writer.write(steps=2)
    assert first.begin_step(timeout=0) == "not_ready"
    second = lab.reader()
    assert (first.read(steps=1), second.read(steps=1)) == ([0], [1])


def test_close_counts_a_required_reader_that_has_finished(lab):
    writer = lab.writer(RequiredReaderCount=2)
    first = lab.reader()
    writer.write(steps=2)
    closing = writer.start("close")
    assert first.read() == [0, 1]
    first.close()
    assert lab.reader().read() == [0, 1]
    closing.result()


def test_waits_for_a_missing_required_reader_time_out(lab, mode):
    writer = lab.writer(ranks=2, RequiredReaderCount=1, QueueLimit=1, OpenTimeoutSecs=0.3)
    writer.write()
    with fails("timeout", "RequiredReaderCount"):
        writer.write()
    reader = lab.reader()
    assert reader.read(steps=1) == [0]
    written = writer.write()
    assert reader.read(steps=1) == written
    reader.close()
    observer = lab.observer()
    observer.wait_for(readers=0, queue_depth=0)
    writer.write()
    with fails("timeout", "RequiredReaderCount"):
        writer.close()


def test_close_waits_until_the_steps_are_released(lab, mode, ring):
    writer, reader = lab.pair(2, 1)
    writer.write(steps=2)
    closing = writer.start("close")
    assert reader.read(steps=1) == [0]
    assert reader.begin_step() == 1
    assert closing.still_waits()
    reader.check()
    reader.end_step()
    closing.result()
    assert reader.begin_step() == "end_of_stream"
    assert not lab.contact_file.exists()


def test_close_gives_up_on_a_reader_after_its_timeout(lab, mode, ring):
    writer, reader = lab.pair(2, 1, CloseTimeoutSecs=0.1)
    writer.write(steps=2)
    assert reader.begin_step() == 0
    writer.close()
    assert writer.counts() == counts(queued=2, unread=2)
    assert "CloseTimeoutSecs" in writer.warnings[0]
    with fails("peer_lost", "CloseTimeoutSecs"):
        reader.end_step()
        reader.read()


def test_a_close_that_times_out_is_no_end_for_a_reader_between_steps(lab, mode):
    writer, reader = lab.pair(CloseTimeoutSecs=0.1)
    writer.write(steps=2)
    assert reader.read(steps=1) == [0]
    writer.close()
    with fails("peer_lost", "CloseTimeoutSecs"):
        reader.read()


def test_close_gives_a_required_reader_its_time_from_when_it_comes(lab):
    writer = lab.writer(RequiredReaderCount=1, CloseTimeoutSecs=1)
    reader = lab.job("reader")
    writer.write()
    closing = writer.start("close")
    lab.observer().wait_for(state="closing")
    time.sleep(1)  # CloseTimeoutSecs, which must not count while the reader is missing
    came = time.monotonic()
    reader.open()
    closing.result()
    assert time.monotonic() - came >= 1


def test_the_automatic_memory_limit_is_a_share_of_the_hosts(lab, isolated):
    if not isolated:
        pytest.skip("mounting needs root")
    meminfo = lab.folder / "meminfo"
    meminfo.write_text("MemTotal: 32768 kB\nMemAvailable: 8000000 kB\n")
    mounted = ["unshare", "-m", "sh", "-c", 'mount --bind "$0" /proc/meminfo; exec "$@"', meminfo]
    writer = lab.job("writer", 2, prefix=mounted).open(QueueLimit=0, QueueMemoryLimit="auto")
    reader = lab.reader()
    lopsided = [1, 128 * 1024]  # Each of two ranks may hold 4 MiB.
    writer.write(steps=3, shape=lopsided)
    blocked = writer.start_waiting("write", shape=lopsided)
    assert reader.read(steps=1) == [0]
    assert blocked.result() == [3]
