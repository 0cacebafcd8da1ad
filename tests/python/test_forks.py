"""A forked child, as multiprocessing makes them, never disturbs its parent's streams."""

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
        with pytest.raises(sluice.Error, match="of 's' belongs to the parent process"):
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
