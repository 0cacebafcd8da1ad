"""Every wait of the harness has a deadline, so a hang is a failure that says what hung."""

import os
import time
from contextlib import suppress

# Far above any honest wait on a loaded machine, and far below the lab's PeerTimeoutSecs.
PATIENCE = int(os.environ.get("TEST_PATIENCE", 60))


def until(condition, what):
    """Returns the condition's first true value. For states that announce no change."""
    deadline = time.monotonic() + PATIENCE
    pause = 0.001
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(2 * pause, 0.05)
    return value


def starvation(procs):
    """For each thread of these processes, the seconds that it has waited for a core."""
    waits = {}
    for task in [task for proc in procs for task in proc.glob("task/*")]:
        with suppress(FileNotFoundError, ProcessLookupError):
            waits[task] = int((task / "schedstat").read_text().split()[1]) / 1e9
    return waits
