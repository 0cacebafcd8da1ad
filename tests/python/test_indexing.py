"""Indexing, against NumPy on seeded random cases."""

import itertools
import math
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sluice

SEEDS = range(6)

# Older NumPy only warns of a bad index where the result is empty.
pytestmark = pytest.mark.filterwarnings("error:Out of bound index")


def random_array(rng):
    shape = [rng.choice([0, 1, 2, 3, 5, 8, 8, 13, 13]) for _ in range(rng.randint(1, 4))]
    return np.arange(math.prod(shape)).astype(rng.choice(["i2", "f8", "c16"])).reshape(shape)


def put_in_random_blocks(rng, step, array):
    cuts = [sorted({0, n, *(rng.randint(0, n) for _ in range(2))}) for n in array.shape]
    spans = [list(itertools.pairwise(axis)) or [(0, 0)] for axis in cuts]
    for box in itertools.product(*spans):
        block = array[tuple(slice(*span) for span in box)]
        step.put("a", block, shape=array.shape, start=[first for first, _ in box])


def random_item(rng, size, fancy):
    def bound():
        return rng.choice([None, rng.randint(-size - 2, size + 2)])

    choices = [
        slice(bound(), bound(), rng.choice([None, 1, 2, 3, -1, -2, -5, 100])),
        slice(None, None, rng.choice([None, 2, -1, -3])),
        rng.choice([int, np.int16])(rng.randint(-size - 1, size)),
        rng.choice([None, ...]),
    ]
    if fancy:
        choices.append([rng.randint(-size, max(size - 1, 0)) for _ in range(rng.choice([1, 3]))])
        choices.append(np.array([rng.random() < 0.6 for _ in range(size)], dtype=bool))
    return rng.choice(choices)


def random_key(rng, shape, fancy=False):
    sizes = [*shape, 2][: rng.randint(0, len(shape) + (rng.random() < 0.1))]
    key = tuple(random_item(rng, size, fancy) for size in sizes)
    return key[0] if len(key) == 1 and rng.random() < 0.5 else key


def compare(remote, array, key):
    """True if the key is a valid one."""
    try:
        expected = array[key]
    except (IndexError, DeprecationWarning):
        with pytest.raises(IndexError):
            remote[key]
        return False
    found = remote[key]
    assert type(found) is type(expected), (array.shape, key)
    assert_array_equal(found, expected, err_msg=f"{array.shape}[{key}]", strict=True)
    return True


@pytest.mark.parametrize("seed", SEEDS)
def test_any_index_gives_what_numpy_gives(send, seed):
    rng = random.Random(seed)
    valid = 0
    for _ in range(15):
        array = random_array(rng)
        remote = send(lambda step, array=array: put_in_random_blocks(rng, step, array))["a"]
        for _ in range(20):
            valid += compare(remote, array, random_key(rng, array.shape, fancy=array.size > 0))
        block = rng.choice(remote.blocks)
        for _ in range(5):
            valid += compare(block, array[block.slices], random_key(rng, block.shape))
    assert valid > 200


@pytest.mark.parametrize("seed", SEEDS)
def test_out_is_filled_whatever_its_strides_and_nothing_beside_it_is(send, seed):
    rng = random.Random(seed)
    array = np.arange(7 * 9 * 11.0).reshape(7, 9, 11)
    remote = send(lambda step: put_in_random_blocks(rng, step, array))["a"]
    for _ in range(40):
        key = random_key(rng, array.shape, fancy=True)
        if not compare(remote, array, key):
            continue
        shape = np.shape(array[key])
        frame = np.full([2 * n + 2 for n in shape], -1.0, order=rng.choice("CF"))
        window = (*(rng.choice([np.s_[1 : n + 1], np.s_[2 * n : 0 : -2]]) for n in shape), ...)
        expected = frame.copy()
        expected[window] = array[key]
        out = frame[window]
        assert remote.read(key, out=out) is out
        assert_array_equal(frame, expected, err_msg=str(key))


def test_a_variable_passes_for_an_array(send):
    array = np.arange(12, dtype="f4").reshape(3, 4)
    remote = send(a=array)["a"]
    assert (remote.shape, remote.dtype, remote.ndim) == ((3, 4), "f4", 2)
    assert (remote.size, remote.nbytes, len(remote)) == (12, 48, 3)
    assert_array_equal(np.asarray(remote), array, strict=True)
    assert_array_equal(np.asarray(remote, "i8"), array.astype("i8"), strict=True)
    assert_array_equal(list(remote), array)
    assert_array_equal(remote[array > 6], array[array > 6])
    assert np.mean(remote) == 5.5


def test_a_row_fetches_only_that_row(connect):
    writer, reader = connect("sockets")
    with writer.step() as step:
        step["a"] = np.ones((1000, 1000))
    assert reader.next_step()["a"][10, :].sum() == 1000
    assert [(route.plane, route.bytes) for route in reader.routes] == [("sockets", 8000)]


def test_a_gap_is_an_error_unless_it_has_a_fill(send):
    remote = send(lambda step: step.put("a", [1, 2], shape=5, start=1))["a"]
    with pytest.raises(sluice.Error) as raised:
        remote[:]
    assert raised.value.code == "not_covered"
    assert remote.read(fill=-1).tolist() == [-1, 1, 2, -1, -1]
    assert remote[1:3].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("out", "error", "text"),
    [
        (np.zeros(3), sluice.ArgumentError, r"has shape \(4,\), but out has \(3,\)"),
        (np.zeros(4, "f4"), sluice.ElementTypeError, "out has dtype float32"),
        (np.zeros(4, ">f8"), sluice.ElementTypeError, "out has dtype >f8"),
        (np.broadcast_to(0.0, 4), sluice.ArgumentError, "writable"),
        ([0.0] * 4, sluice.ArgumentError, "NumPy array"),
    ],
)
def test_a_wrong_out_is_refused_untouched(send, out, error, text):
    with pytest.raises(error, match=text):
        send(a=np.ones(4))["a"].read(out=out)
    assert not np.any(out)


@pytest.mark.parametrize("key", [1.5, "x", [0.5], (..., ...), (0, 0), 2**70, [True]])
def test_what_is_no_index_is_an_index_error(send, key):
    with pytest.raises(IndexError):
        send(a=np.ones(4))["a"][key]


@pytest.mark.parametrize("parts", [1, 3, 9])
@pytest.mark.parametrize("axis", [0, -1])
def test_slabs_cover_a_shape_once(parts, axis):
    covered = np.zeros((7, 4), int)
    sizes = []
    for part in range(parts):
        slab = covered[sluice.slab(covered.shape, part, parts, axis)]
        slab += 1
        sizes.append(slab.shape[axis])
    assert (covered == 1).all()
    assert max(sizes) - min(sizes) <= 1


@pytest.mark.parametrize(("part", "parts"), [(2, 2), (-1, 2), (0, 0)])
def test_a_slab_that_does_not_exist_is_refused(part, parts):
    with pytest.raises(sluice.ArgumentError):
        sluice.slab((4,), part, parts)


def test_only_the_elements_that_are_picked_need_be_covered(send):
    whole = np.arange(1, 41).reshape(10, 4)

    def put_ends(step):
        step.put("x", whole[:2], shape=whole.shape, start=(0, 0))
        step.put("x", whole[8:, 1:], shape=whole.shape, start=(8, 1))
        step.put("far", [7], shape=1 << 50, start=0)
        step.put("far", [9], shape=1 << 50, start=(1 << 50) - 1)

    step = send(put_ends)
    mask = (whole < 3) | (whole > 38)
    for key in (np.s_[[0, 9], 1:], np.s_[[9, 1, 0], ::-2], np.s_[[0, 8, 9], [0, 3, 1]], mask):
        assert (step["x"][key] == whole[key]).all()
    assert list(step["far"][[0, -1]]) == [7, 9]
    for key, gap in ((np.s_[[0, 1, 9]], r"\[9, 0\]"), (np.s_[[0, 2, 9], 3], r"\[2, 3\]")):
        with pytest.raises(sluice.Error, match=gap) as raised:
            step["x"][key]
        assert raised.value.code == "not_covered"
