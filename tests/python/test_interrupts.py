"""Ctrl-C, as a real signal to a process that would otherwise wait for ever."""

import signal
from pathlib import Path

import pytest
from harness.waiting import until

OPEN_BOTH = """
writer = sluice.Writer("s", RendezvousReaderCount=0, RequiredReaderCount=1, QueueLimit=1)
reader = sluice.Reader("s")
def publish():
    with writer.step() as step:
        step["n"] = 1
"""

# So that the signal meets the wait, and not the loading of libfabric.
LOAD_PLANES = "sluice.Writer('first', RendezvousReaderCount=0).close()"

# What to do first, and the call that then waits.
WAITS = {
    "open a writer": (LOAD_PLANES, "sluice.Writer('s', OpenTimeoutSecs=-1)"),
    "open a reader": (LOAD_PLANES, "sluice.Reader('s', OpenTimeoutSecs=-1)"),
    "next step": (OPEN_BOTH, "next(reader)"),
    "full queue": (OPEN_BOTH + "publish()", "publish()"),
    "close": (OPEN_BOTH + "publish()", "writer.close()"),
}


def interrupt(program):
    program.expect("waiting")
    state = Path(f"/proc/{program.process.pid}/stat")
    until(lambda: state.read_text().rpartition(") ")[2].startswith("S"), "the wait")
    program.process.send_signal(signal.SIGINT)
    program.expect("interrupted")


def waiting_in(call):
    # A process that starts in the background inherits an ignored SIGINT.
    return f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    print("waiting")
    {call}
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_a_wait(python, wait):
    setup, call = WAITS[wait]
    program = python(setup + waiting_in(call))
    interrupt(program)
    program.finish()


def test_a_reader_goes_on_after_ctrl_c(python):
    program = python(OPEN_BOTH + waiting_in("next(reader)") + "publish(); print(next(reader)['n'])")
    interrupt(program)
    program.expect("1")
    program.finish()


def test_ctrl_c_ends_a_fetch_from_a_frozen_writer(python):
    writer = python("""
        with sluice.Writer("s", PeerTimeoutSecs=1000) as writer, writer.step() as step:
            step["a"] = np.ones(1 << 20)
    """)
    setup = f"""
import os, pathlib
step = next(sluice.Reader("s", DataTransport="sockets", PeerTimeoutSecs=1000))
os.kill({writer.process.pid}, {signal.SIGSTOP})
threads = list(pathlib.Path("/proc/{writer.process.pid}/task").glob("*/stat"))
while not all(") T " in thread.read_text() for thread in threads):
    os.sched_yield()
"""
    reader = python(setup + waiting_in("step['a'][:]"))
    interrupt(reader)
    reader.finish()
    writer.process.kill()


def test_a_handler_that_does_not_raise_leaves_the_wait_alone(python):
    program = python(
        OPEN_BOTH
        + """
import signal
signal.signal(signal.SIGALRM, lambda *_: publish())
signal.setitimer(signal.ITIMER_REAL, 0.2)
print(next(reader)["n"])
"""
    )
    assert program.finish() == "1\n"
