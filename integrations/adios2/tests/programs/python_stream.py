"""python_stream.py write|die|read|count STREAM [ENGINE]: one side, through adios2.Stream.

With no ENGINE, adios2.xml chooses. `read` prints a line of JSON for each step, and `count`
reads no data.
"""

import json
import os
import signal
import sys

import adios2
import numpy as np

side, name, *engine = sys.argv[1:]
reads = side in ("read", "count")
adios = adios2.Adios() if engine else adios2.Adios("adios2.xml")
io = adios.declare_io("in" if reads else "out")
if engine:
    io.set_engine(engine[0])
    io.set_parameter("QueueLimit", "1")


def write(stream):
    for _ in stream.steps(3):
        step = stream.current_step()
        if side == "die" and step == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        rows = np.arange(6.0).reshape(2, 3) + 100 * step
        stream.write("field", rows[:1], [2, 3], [0, 0], [1, 3])
        stream.write("field", rows[1:], [2, 3], [1, 0], [1, 3])
        stream.write("step", step)
        stream.write("label", "from Python")
        stream.write_attribute("units", "K")


def read(stream):
    for _ in stream.steps():
        last_block = len(stream.engine.blocks_info("field", stream.current_step())) - 1
        seen = {
            "engine": stream.engine.impl.Type(),
            "names": sorted(stream.available_variables()),
            "field": stream.read("field").tolist(),
            "corner": stream.read("field", [1, 1], [1, 2]).tolist(),
            "last block": stream.read("field", block_id=last_block).tolist(),
            "step": stream.read("step").item(),
            "label": stream.read("label"),
            "units": stream.read_attribute("units"),
        }
        print(json.dumps(seen), flush=True)


def count(stream):
    print(sum(1 for _ in stream.steps()), "steps")


with adios2.Stream(io, name, "r" if reads else "w") as opened:
    {"read": read, "count": count}.get(side, write)(opened)
