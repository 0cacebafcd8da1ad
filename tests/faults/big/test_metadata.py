"""The limits of docs/api.md that take gigabytes or millions of calls to reach."""

import pytest
from harness.job import fails, stream

MIB = 1 << 20


@pytest.mark.parametrize(
    ("puts", "limit"),
    [
        ({"count": 1_000_001, "distinct": True}, "1000000"),
        ({"count": 4_000_001}, "4000000"),
        ({"count": 257, "distinct": True, "tag_size": MIB}, "layout"),
    ],
    ids=["variables", "blocks", "layout"],
)
def test_a_ranks_puts(lab, puts, limit):
    writer, reader = lab.pair()
    writer.ranks[0].cap_memory(2048 * MIB)
    writer.begin_step()
    with fails("limit_exceeded", limit):
        writer.put_many(**puts)
    writer.cancel_step()
    stream(writer, reader)


def test_a_steps_values_over_all_ranks(lab):
    writer, reader = lab.pair(3, 1)
    for ranks in (3, 2):
        writer.begin_step()
        for rank in range(ranks):
            writer[rank].put_text(variable="text", size=180 * MIB + rank)
        if ranks == 3:
            with fails("limit_exceeded"):
                writer.end_step()
    writer.end_step()
    reader.begin_step()
    assert reader.text_size(variable="text", block=1) == 180 * MIB + 1
