"""A forked child, as multiprocessing makes them, never disturbs its parent's streams."""

import signal

import pytest

BOTH_ENDS = """
import os, sys
writer = sluice.Writer("s", RendezvousReaderCount=0)
reader = sluice.Reader("s")
def pass_a_step():
    with writer.step() as step:
        step["a"] = np.full(9, step.number)
    step = reader.next_step()
    assert (step["a"][:] == step.number).all()
    step.end()
pass_a_step()
if (child := os.fork()) == 0:
    {in_child}
    sys.exit(0)
assert os.waitpid(child, 0)[1] == 0
assert os.path.exists("s.sluice")
pass_a_step()
writer.close()
assert reader.next_step() is None and writer.counts.unread == 0
"""

IN_CHILD = {
    "exits": "pass",
    "drops them": "del writer, reader",
    "opens its own": "sluice.Writer('own', RendezvousReaderCount=0).close()",
    "is refused their use": """import pytest
    for call in (writer.close, reader.next_step, reader.close):
        with pytest.raises(sluice.Error, match="'s': .* belongs to the parent process"):
            call()""",
}


@pytest.mark.parametrize("action", IN_CHILD)
def test_streams_go_on_after_a_child(python, action):
    python(BOTH_ENDS.format(in_child=IN_CHILD[action])).finish()


def test_a_killed_writers_child_does_not_keep_its_name(python):
    family = python(
        """
        import os, signal, sys
        writer = sluice.Writer("s", RendezvousReaderCount=0)
        if os.fork() != 0:
            os.kill(os.getpid(), signal.SIGKILL)
        print("forked")
        sys.stdin.read()
        """
    )
    family.expect("forked")
    family.process.wait()
    python("sluice.Writer('s', RendezvousReaderCount=0).close()").finish()
    family.finish(-9)


FORKS_IN_A_STEP = """
import os, pathlib, sys
{side}
if os.fork() == 0:
    me = pathlib.Path("/proc/self")
    links = [os.readlink(fd) for fd in (me / "fd").iterdir() if fd.is_symlink()]
    held = [line for line in links + (me / "maps").read_text().split() if "sluice-" in line]
    print("child holds", held + [link for link in links if link.startswith("socket")], flush=True)
    sys.stdin.read()
    os._exit(0)
sys.stdin.read()
"""
PATIENT = "PeerTimeoutSecs=1000, DataTransport={!r}"


@pytest.mark.parametrize("fate", ["killed", "abandoned"])
def test_a_writers_end_shows_though_its_child_lives(python, transport, fate):
    options = PATIENT.format(transport)
    side = f"""
import signal
writer = sluice.Writer("s", QueueLimit=1, {options})
signal.signal(signal.SIGUSR1, lambda *_: writer.__exit__(RuntimeError))
for _ in range(2):
    with writer.step() as step:
        step["a"] = np.ones(1 << 20)
"""
    family = python(FORKS_IN_A_STEP.format(side=side))
    reader = python(f"""
        import pytest
        with pytest.raises(sluice.PeerLostError):
            for step in sluice.Reader("s", {options}):
                step["a"][:]
    """)
    family.expect("child holds []")
    family.process.send_signal(signal.SIGKILL if fate == "killed" else signal.SIGUSR1)
    reader.finish()
    family.finish(-9 if fate == "killed" else 0)


def test_a_readers_death_shows_though_its_child_lives(python, transport):
    options = PATIENT.format(transport)
    writer = python(f"""
        with sluice.Writer("s", {options}) as writer, writer.step() as step:
            step["a"] = np.ones(1 << 20)
    """)
    side = f"""
reader = sluice.Reader("s", {options})
step = next(reader)
step["a"][:]
view = step.view("a")
"""
    family = python(FORKS_IN_A_STEP.format(side=side))
    family.expect("child holds []")
    family.process.kill()
    writer.finish()
    family.finish(-9)


def test_a_child_that_drops_a_step_with_views_keeps_its_own_memory(python):
    python("""
        import mmap, os
        writer = sluice.Writer("s", RendezvousReaderCount=0)
        reader = sluice.Reader("s")
        with writer.step() as step:
            step["kept"] = step["dropped"] = np.ones(1 << 20)
        step = next(reader)
        kept = step.view("kept")
        step.view("dropped")
        if (child := os.fork()) == 0:
            own = [mmap.mmap(-1, 1 << 20) for _ in range(64)]
            del step, reader, writer
            os._exit(0 if kept.all() and not any(pages[0] for pages in own) else 1)
        assert os.waitpid(child, 0)[1] == 0
    """).finish()
