"""The limits of docs/api.md: the last value that works, and a quick refusal under a memory cap."""

import pytest
from harness.job import fails, stream

MIB = 1 << 20


@pytest.fixture
def capped(lab):
    """A writer in its first step, and its reader. The stream must be usable afterwards."""
    writer, reader = lab.pair()
    writer.ranks[0].cap_memory(2048 * MIB)
    writer.begin_step()
    yield writer, reader
    stream(writer, reader)


@pytest.mark.parametrize(
    ("what", "limit"), [("name_size", 4096), ("tag_size", MIB), ("dimensions", 64)]
)
def test_one_put(capped, what, limit):
    writer, reader = capped
    with fails("limit_exceeded", limit):
        writer.put_many(**{what: limit + 1})
    writer.put_many(**{what: limit})
    writer.end_step()
    reader.begin_step()
    assert len(reader.shapes()) == 1
    reader.end_step()


def test_an_attributes_name(capped):
    writer, _ = capped
    with fails("limit_exceeded", 4096):
        writer.set_attribute(attribute="n" * 4097, text="")
    writer.cancel_step()


@pytest.mark.parametrize("call", ["put_text", "set_attribute"])
def test_one_text(capped, call):
    writer, _ = capped
    with fails("limit_exceeded"):
        writer.start(call, variable="text", attribute="text", size=256 * MIB + 1).result()
    writer.cancel_step()
