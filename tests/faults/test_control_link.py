"""A control link that is slow, stalls or breaks. tests/netns does the same to a real network."""

import time

import pytest
from harness.forwarder import Forwarder
from harness.job import fails, stream
from harness.waiting import until

TIMEOUT = 3


def forwarded_pair(lab, **options):
    lab.options |= {"ControlRing": False} | options
    writer = lab.writer()
    forwarder = Forwarder(lab)
    return writer, forwarder, lab.reader("forwarded")


def write_text(writer, size):
    writer.begin_step()
    writer.put_text(variable="text", size=size)
    writer.end_step()


@pytest.mark.parametrize("reset", [False, True], ids=["closed", "reset"])
def test_connections_that_break_in_full_flow_lose_nothing(lab, mode, reset):
    writer, forwarder, reader = forwarded_pair(lab)
    writing, reading = writer.start("write", steps=600), reader.start("read")
    for _ in range(5):
        enough = forwarder.carried + 3000
        until(lambda mark=enough: forwarder.carried > mark or not writing.still_waits(), "steps")
        forwarder.cut(reset)
    written = writing.result()
    writer.close()
    assert reading.result() == written == list(range(600))
    assert writer.warnings == reader.warnings == []


def test_a_reader_that_computes_connects_again(lab):
    writer, forwarder, reader = forwarded_pair(lab, Verbose=1)
    forwarder.cut(reset=True)
    reader.wait_for_log("connected to the writer again")
    stream(writer, reader)
    assert writer.warnings == []


def test_a_large_message_goes_on_from_where_it_stopped(lab):
    size = 4 << 20
    writer, forwarder, reader = forwarded_pair(lab)
    forwarder.bytes_per_second = size
    write_text(writer, size)
    beginning = reader.start("begin_step")
    until(lambda: forwarder.carried > size // 2, "half of the message")
    forwarder.cut(reset=True)
    assert beginning.result() == 0
    assert reader.text_size(variable="text") == size
    assert forwarder.carried < 1.3 * size


def test_a_link_on_which_one_frame_outlasts_the_timeout_is_alive(lab):
    writer, forwarder, reader = forwarded_pair(lab, PeerTimeoutSecs=2, Verbose=1)
    forwarder.bytes_per_second = 10_000
    write_text(writer, 32_000)
    assert reader.begin_step() == 0
    assert reader.text_size(variable="text") == 32_000
    assert writer.warnings == reader.warnings == []


def test_close_waits_until_an_outage_lets_the_end_through(lab):
    writer, forwarder, reader = forwarded_pair(lab, PeerTimeoutSecs=2 * TIMEOUT)
    forwarder.go_down()
    closing = writer.start_waiting("close")
    forwarder.come_up()
    closing.result()
    assert reader.begin_step() == "end_of_stream"
    with reader.within(TIMEOUT):  # though the forwarder hides that the writer's port has closed
        reader.close()


def test_a_reader_that_comes_back_too_late_is_told_so(lab):
    lab.options["ControlRing"] = False
    writer = lab.writer(PeerTimeoutSecs=1)
    forwarder = Forwarder(lab)
    reader = lab.reader("forwarded")
    forwarder.go_down()
    writer.wait_for_log("lost reader 1")
    forwarder.come_up()
    with fails("peer_lost", "evicted", "PeerTimeoutSecs"):
        reader.begin_step()
    stream(writer, lab.reader())


def test_a_reader_that_dies_with_bytes_unread_is_not_waited_for(lab, ring):
    writer, reader = lab.pair()
    reader.freeze()
    writer.write()
    time.sleep(0.6)  # for a beat, which the kernel then answers with a reset
    reader.kill()
    with writer.within(2):
        writer.close()
    assert "its connection closed" in writer.warnings[0]
