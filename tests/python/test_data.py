"""What a step can carry."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sluice

GRID = np.arange(6 * 7 * 8.0).reshape(6, 7, 8)
PARTICLE = np.dtype([("id", "i2"), ("at", "f8", 3), ("spin", [("up", "?")])], align=True)

LAYOUTS = {
    "no ghost cells": GRID[1:-1, 1:-1, 1:-1],
    "Fortran": np.asfortranarray(GRID),
    "reversed": GRID[::-1, :, ::-1],
    "transposed": GRID.transpose(2, 0, 1),
    "broadcast": np.broadcast_to(GRID[0, 0], (5, 8)),
    "overlapping": np.lib.stride_tricks.sliding_window_view(GRID[0, 0], 3),
    "unaligned field": np.array([(1, 2.5), (3, 4.5)], "u1,f8")["f1"],
    "big-endian": GRID.astype(">f8")[::2],
    "empty": GRID[:, :0],
    "list": [[1, 2], [3, 4]],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_arrives_as_numpy_sees_it(send, layout):
    found = send(a=LAYOUTS[layout])["a"][...]
    assert found.dtype.isnative
    assert found.shape == np.shape(LAYOUTS[layout])
    assert_array_equal(found, LAYOUTS[layout])


def test_random_strides_arrive_as_numpy_sees_them(send):
    rng = random.Random(1)
    for _ in range(100):
        key = tuple(np.s_[rng.randrange(n) :: rng.choice([1, 1, 2, -1, -3])] for n in GRID.shape)
        array = GRID.astype(rng.choice(["u2", ">i4", "f8", ">c8"]), order=rng.choice("CF"))
        array = array[key].transpose(rng.sample(range(3), 3))
        assert_array_equal(send(a=array)["a"][...], array)


def test_every_dtype_arrives_as_itself(send):
    arrays = {code: np.arange(-2, 3).astype(code) for code in "?bhilqBHILQfdgFDG"}
    arrays["text"] = np.frombuffer(b"hello", "S1")
    arrays["raw"] = np.frombuffer(b"abcdef", "V3")
    arrays["records"] = np.array([(1, (2, 3, 4), (True,)), (5, (6, 7, 8), (False,))], PARTICLE)
    step = send(**arrays, **{f"one {name}": array[1] for name, array in arrays.items()})
    for name, array in arrays.items():
        assert_array_equal(step[name][:], array, strict=True)
        assert step[f"one {name}"] == array[1]
        assert step[f"one {name}"].dtype == array.dtype


def test_the_byte_order_of_fields_is_converted(send):
    found = send(a=np.array([(1, 2.5)], ">i4,<f8"))["a"][:]
    assert_array_equal(found, np.array([(1, 2.5)], "i4,f8"), strict=True)


@pytest.mark.parametrize(
    "data",
    [
        np.zeros(2, "f2"),
        np.zeros(2, "M8[s]"),
        np.zeros(2, "i4,O"),
        np.zeros(2, "i4,i4")[["f1", "f0"]],
        np.ma.array([1, 2], mask=[0, 1]),
        ["a", "bc"],
        b"bytes",
        2**64,
        None,
    ],
    ids=repr,
)
def test_an_unsupported_dtype_is_refused_and_the_step_goes_on(send, data):
    def fill(step):
        with pytest.raises(sluice.ElementTypeError, match="'bad'"):
            step["bad"] = data

    assert dict(send(fill, good=1)) == {"good": 1}


def test_values_and_strings(send):
    values = {"time": 0.5, "cycle": 7, "done": True, "z": 1j, "empty": "", "é\0\udcff": "ß\0\udcfe"}
    step = send(**values)
    assert dict(step) == values
    assert step.variable("time").kind == "value"
    assert "time" in step
    assert "space" not in step
    assert step.get("space") is None


def test_each_put_of_a_value_is_a_block(send):
    step = send(lambda step: [step.put("n", n) for n in (4, 5, 6)])
    assert [step.value("n", 0), step.value("n", 1), step.value("n", -1)] == [4, 5, 6]
    assert step["n"] == 6
    with pytest.raises(sluice.NotFoundError, match="no block 3"):
        step.value("n", 3)


def test_local_blocks(send):
    blocks = [GRID[0, :3], GRID[1, :0], GRID[2].T]
    variable = send(lambda step: [step.put_local("p", block) for block in blocks])["p"]
    assert variable.kind == "local_array"
    for found, block in zip(variable.blocks, blocks, strict=True):
        assert (found.shape, found.writer_rank) == (block.shape, 0)
        assert_array_equal(np.asarray(found), block)
        assert_array_equal(found.view(), block)
    with pytest.raises(sluice.ArgumentError, match="blocks"):
        variable[:]


def test_put_copies_at_once(send):
    array = np.ones(3)
    step = send(lambda step: (step.put("a", array), array.fill(2)))
    assert step["a"][:].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("place", "error"),
    [
        ({"start": 0}, sluice.ArgumentError),
        ({"shape": -4}, sluice.ArgumentError),
        ({"shape": 4.0}, sluice.ArgumentError),
        ({"shape": 2**64}, sluice.ArgumentError),
        ({"shape": (4, 4)}, sluice.ArgumentError),
        ({"shape": 4, "start": 2}, sluice.OutOfBoundsError),
    ],
    ids=str,
)
def test_a_misplaced_block_is_refused(send, place, error):
    def fill(step):
        with pytest.raises(error, match="bad"):
            step.put("bad", np.ones(3), **place)

    assert list(send(fill)) == []


def test_attributes_last_until_they_are_changed_or_removed(connect):
    writer, reader = connect()
    writer.attrs.update(units="K", dt=0.25, axes=["x", "y"], origin=GRID[0, 0, 2::-1], one=["x"])
    for change in (lambda attrs: None, lambda attrs: attrs.update(dt=1), lambda a: a.pop("units")):
        with writer.step():
            change(writer.attrs)
    first, second, third = (reader.next_step().attrs for _ in range(3))
    assert first["origin"].tolist() == [2, 1, 0]
    assert [first[key] for key in ("units", "dt", "axes", "one")] == ["K", 0.25, ["x", "y"], ["x"]]
    assert (second["units"], second["dt"]) == ("K", 1)
    assert list(third) == list(reader.attrs) == ["axes", "dt", "one", "origin"]
    with pytest.raises(sluice.ArgumentError, match="1-D"):
        writer.attrs["grid"] = GRID
    with pytest.raises(KeyError):
        del writer.attrs["units"]
