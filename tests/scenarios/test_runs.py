"""What happens as one run ends, and the next begins under the same name."""

import pytest
from harness.job import fails, stream


@pytest.fixture
def closing(lab, ring):
    """A run that one reader has read to its end, while a slow one keeps the writer in close."""
    writer, fast = lab.pair(2, 2, QueueLimit=4)
    slow = lab.reader()
    writer.write(steps=3)
    close = writer.start("close")
    assert fast.read() == [0, 1, 2]

    def finish():
        assert slow.read() == [0, 1, 2]
        close.result()
        return writer

    return fast, finish


def test_a_reader_that_reopens_the_name_gets_the_next_run(closing):
    fast, finish = closing
    fast.close()
    opening = fast.start_open()
    assert opening.still_waits()
    writer = finish().open(RendezvousReaderCount=1)
    opening.result()
    stream(writer, fast, steps=7)


def test_it_is_told_why_if_no_next_run_comes(lab, closing):
    fast, finish = closing
    fast.close()
    with fails("contact_file", "has read the writer's run to its end"):
        fast.open(OpenTimeoutSecs=0.2)
    assert lab.reader().read() == [0, 1, 2]  # Another program is an ordinary late reader.
    finish()


def test_it_does_not_count_twice_as_a_required_reader(lab):
    writer, first = lab.pair(RequiredReaderCount=2)
    writer.write()
    close = writer.start("close")
    assert first.read() == [0]
    first.close()
    with fails("contact_file", "has read"):
        first.open(OpenTimeoutSecs=0.2)
    assert lab.reader().read() == [0]
    close.result()


def test_attributes_set_after_the_last_step_come_with_the_end(lab, mode):
    writer, reader = lab.pair(2, 2)
    writer.set_attribute(attribute="state", text="running")
    writer.write()
    writer[1].set_attribute(attribute="state", text="converged")
    close = writer.start("close")
    assert reader.read(steps=1) == [0]
    assert reader.attributes() == {"state": "running"}
    assert reader.begin_step() == "end_of_stream"
    assert reader.attributes() == {"state": "converged"}
    close.result()


def test_so_do_those_of_a_run_with_no_step(lab):
    writer, reader = lab.pair()
    writer.set_attribute(attribute="state", text="empty")
    writer.close()
    assert reader.read() == []
    assert reader.attributes() == {"state": "empty"}


@pytest.mark.parametrize("how", ["close", "kill"])
def test_close_says_once_how_many_steps_went_unread(lab, how):
    writer, reader = lab.pair(3, 1)
    writer.write(steps=2)
    reader.read(steps=2)
    observer = lab.observer()
    observer.wait_for(queue_depth=0)
    getattr(reader, how)()
    observer.wait_for(readers=0)
    writer.write(steps=8)
    writer.close()
    assert writer.log.count("8 of 10 steps went unread") == 1


def test_steps_that_a_reader_chose_to_skip_are_no_news(lab):
    writer, reader = lab.pair(AlwaysProvideLatestTimestep=True)
    writer.write(steps=5)
    close = writer.start("close")
    assert reader.read() == [4]
    close.result()
    assert writer.counts()["unread"] == 4
    assert writer.warnings == []
