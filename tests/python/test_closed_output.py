"""A program whose output goes nowhere loses only its log."""

import pytest

PROGRAM = """
import contextlib, os, signal
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
def close():
    os.close(1)
    os.close(2)
def unplug():
    unread, pipe = os.pipe()
    os.dup2(pipe, 1)
    os.dup2(pipe, 2)
    os.close(unread)

{before}
writer = sluice.Writer("s", RendezvousReaderCount=0, Verbose=2, DataTransport="{transport}")
reader = sluice.Reader("s", Verbose=2)
{after}
with writer.step() as step:
    step["a"] = np.zeros(1000)
signal.signal(signal.SIGPIPE, signal.SIG_IGN)
with contextlib.suppress(OSError):
    os.write(1, b"the program's own words")
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
step = reader.next_step()
assert not step["a"][:].any()
step.end()
writer.close()
assert reader.next_step() is None
"""


@pytest.mark.parametrize(("before", "after"), [("close()", ""), ("", "close()"), ("unplug()", "")])
def test_the_stream_is_unharmed(python, transport, before, after):
    python(PROGRAM.format(before=before, after=after, transport=transport)).finish()
