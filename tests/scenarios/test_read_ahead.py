"""Reading ahead between processes: on each plane that copies, and under each way to deal steps."""

import pytest

STEPS = 20


def share_read_ahead(reader):
    routes = [route for routes in reader.start("routes").each() for route in routes]
    return sum(r["bytes_read_ahead"] for r in routes) / sum(r["bytes"] for r in routes)


@pytest.fixture(autouse=True)
def reads_ahead(lab):
    lab.options |= {"DataTransport": "sockets", "ReadAhead": "true", "QueueLimit": 0}


@pytest.mark.parametrize("transport", ["sockets", "rdma"])
def test_three_ranks_to_two(lab, transport):
    writer, reader = lab.pair(3, 2, DataTransport=transport)
    steps = writer.write(steps=STEPS)
    assert reader.read(steps=STEPS) == steps
    assert share_read_ahead(reader) > 0.5


def test_a_step_that_was_read_ahead_is_still_held(lab):
    writer, reader = lab.pair(QueueLimit=2)
    for step in range(5):
        assert writer.write() == reader.read(steps=1) == [step]
    lab.observer().wait_for(queue_depth=0)
    writer.write(steps=2)
    assert reader.begin_step() == 5
    reader.check()
    blocked = writer.start_waiting("write")
    assert blocked.still_waits()
    reader.end_step()
    assert blocked.result() == [7]
    assert reader.read(steps=2) == [6, 7]


def test_on_demand_takes_no_step_before_it_is_asked_for(lab):
    writer, first = lab.pair(StepDistributionMode="OnDemand")
    second = lab.reader()
    writer.write(steps=STEPS)
    assert first.read(steps=10) == list(range(10))
    assert second.read(steps=5) == list(range(10, 15))
    assert first.read(steps=5) == list(range(15, 20))


def test_a_latest_only_reader_still_gets_the_newest(lab):
    writer, reader = lab.pair(AlwaysProvideLatestTimestep="true")
    for _ in range(6):
        newest = writer.write(steps=3)[-1]
        assert reader.read(steps=1) == [newest]
