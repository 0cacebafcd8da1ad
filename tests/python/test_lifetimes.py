"""Arrays that outlive their step, their reader or their writer."""

import gc
import os
from pathlib import Path

import numpy as np
import pytest

import sluice

SIZE = 300_001


def address(array):
    return array.__array_interface__["data"][0]


def is_shared_memory(array):
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, permissions = line.split()[:2]
        first, end = (int(bound, 16) for bound in span.split("-"))
        if first <= address(array) < end:
            return permissions.endswith("s")
    raise AssertionError("the array's memory is not mapped")


def publish(writer, value):
    with writer.step() as step:
        step["before"] = np.zeros(3, "u1")
        step["a"] = np.full(SIZE, value)


def test_a_view_is_the_writers_memory_on_one_host(connect):
    writer, reader = connect("shm")
    for value in range(3):
        publish(writer, value)
        step = reader.next_step()
        step.view("before")
        view = step.view("a")
        assert is_shared_memory(view)
        assert np.shares_memory(view, step["a"].blocks[0].view())
        assert (view == value).all()


def test_dropped_views_leave_the_mappings_as_they_were(connect):
    writer, reader = connect("shm")
    mappings = []
    for value in range(20):
        with writer.step() as step:
            for name in "abc":
                step[name] = np.full(SIZE, value + ord(name))
        step = reader.next_step()
        for name in "ab":
            assert (step.view(name) == value + ord(name)).all()
        for name in "abc":
            assert (step[name][:] == value + ord(name)).all()
        step.end()
        mappings.append(Path("/proc/self/maps").read_text().count(" r--s "))
    assert 0 < mappings[-1] <= mappings[0] + 4, mappings


def test_a_view_is_read_only(send):
    for _ in range(2):
        view = send(a=np.ones(SIZE)).view("a")
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 2


def test_a_view_of_several_blocks_must_name_one(send):
    step = send(lambda step: [step.put("a", [n], shape=2, start=n) for n in range(2)], time=1)
    assert step.view("a", 1).tolist() == [1]
    with pytest.raises(sluice.ArgumentError, match="2 blocks"):
        step.view("a")
    with pytest.raises(sluice.Error, match="value"):
        step.view("time")


KEEPERS = {
    "view": lambda step: step.view("a"),
    "slice of a view": lambda step: step.view("a")[::-3],
    "memoryview of a view": lambda step: memoryview(step.view("a")),
    "fetched": lambda step: step["a"][:],
    "slice of a fetched": lambda step: step["a"][:][5:].view("u8"),
}


@pytest.mark.parametrize("keep", KEEPERS)
def test_a_kept_array_keeps_its_steps_bytes(connect, transport, keep):
    writer, reader = connect(transport)
    kept = []
    for value in range(8):
        publish(writer, value)
        kept.append(KEEPERS[keep](reader.next_step()))
    reader.close()
    writer.close()
    del writer, reader
    gc.collect()
    assert [set(np.unique(array)) for array in kept] == [{value} for value in range(8)]


def test_a_view_outlives_an_abandoned_reader(connect, transport):
    writer, reader = connect(transport, RequiredReaderCount=1)
    publish(writer, 1)
    with pytest.raises(ZeroDivisionError), reader:
        view = reader.next_step().view("a")
        raise ZeroDivisionError
    with sluice.Reader(writer.name) as successor:
        for value in range(2, 6):
            successor.next_step()
            publish(writer, value)
    assert (view == 1).all()


def test_a_view_outlives_a_killed_writer(python, shell):
    writer = python(f"""
        import signal
        writer = sluice.Writer("s")
        with writer.step() as step:
            step["a"] = np.full({SIZE}, 7)
        signal.pause()  # Once it had called close, the stream would have ended cleanly.
    """)
    with pytest.raises(sluice.PeerLostError), sluice.Reader(shell.folder / "s") as reader:
        view = reader.next_step().view("a")
        writer.process.kill()
        writer.finish(-9)
        assert (view == 7).all()
        reader.next_step()
    assert (view == 7).all()


def test_a_forked_child_never_sees_a_later_step(connect):
    writer, reader = connect("shm")
    publish(writer, 1)
    view = reader.next_step().view("a")
    gate, opener = os.pipe()
    if (child := os.fork()) == 0:
        os.close(opener)
        os.read(gate, 1)
        os._exit(0 if (view == 1).all() and not is_shared_memory(view) else 1)
    for value in range(2, 8):
        publish(writer, value)
        reader.next_step()
    os.close(opener)
    os.close(gate)
    assert os.waitpid(child, 0)[1] == 0


def test_what_an_ended_step_handed_out_cannot_fetch(send):
    old = send(a=np.ones(3), time=1)
    variable, block = old["a"], old["a"].blocks[0]
    send(a=np.zeros(3), time=2)
    for use in (lambda: old["time"], lambda: old.attrs, variable.read, block.read, block.view):
        with pytest.raises(sluice.Error, match="step 0 has ended"):
            use()


def test_the_memory_of_a_dropped_result_is_used_again(send):
    variable = send(a=np.arange(SIZE))["a"]
    first = variable[:]
    memory, place = first.base.base._memory, address(first)
    assert address(variable[:]) != place
    first = None
    assert address(variable[:]) == place == address(memory)


def test_the_interpreter_exits_cleanly_with_everything_open(python):
    program = python(f"""
        import threading
        writer = sluice.Writer("s", RendezvousReaderCount=0, RequiredReaderCount=1)
        reader, waiter = sluice.Reader("s"), sluice.Reader("s")
        with writer.step() as step:
            step["a"] = np.ones({SIZE})
        step = reader.next_step()
        view, fetched = step.view("a"), step["a"][:]
        threading.Thread(target=list, args=[waiter], daemon=True).start()
        print(view.sum() + fetched.sum())
    """)
    assert float(program.finish()) == 2 * SIZE
