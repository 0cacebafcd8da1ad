"""No change to an attribute is lost without a word."""

import numpy as np
import pytest

import sluice


def attributes_after_a_step(writer, reader):
    with writer.step():
        pass
    return {name: list(value) for name, value in reader.next_step().attrs.items()}


def test_a_change_in_place_arrives(connect):
    writer, reader = connect()
    writer.attrs.update(m=[1, 2], names=["a"], v=np.zeros(2))
    writer.attrs["m"].append(3)
    kept = writer.attrs["names"]
    assert attributes_after_a_step(writer, reader) == {"m": [1, 2, 3], "names": ["a"], "v": [0, 0]}
    kept.append("b")
    writer.attrs["v"][1] = 5
    writer.attrs["m"] += [4]
    expected = {"m": [1, 2, 3, 4], "names": ["a", "b"], "v": [0, 5]}
    assert attributes_after_a_step(writer, reader) == expected


def test_setting_one_copies_it(connect):
    writer, reader = connect()
    writer.attrs["m"] = mine = [1]
    mine.append(2)
    assert attributes_after_a_step(writer, reader) == dict(writer.attrs) == {"m": [1]}


def test_a_change_that_cannot_be_sent_is_an_error(connect):
    writer, reader = connect()
    writer.attrs["m"] = [1]
    writer.attrs["m"].append(None)
    with pytest.raises(sluice.ElementTypeError, match="'m'"), writer.step():
        pass
    writer.attrs["m"].pop()
    assert attributes_after_a_step(writer, reader) == {"m": [1]}


def test_changes_after_the_last_step_arrive_at_the_end(connect):
    writer, reader = connect()
    writer.attrs.update(m=[1], gone=[0])
    attributes_after_a_step(writer, reader)
    assert reader.next_step(timeout=0) is None
    writer.attrs["m"].append(2)
    del writer.attrs["gone"]
    writer.close()
    assert list(reader) == []
    assert {name: list(value) for name, value in reader.attrs.items()} == {"m": [1, 2]}
