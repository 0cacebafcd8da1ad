"""refused_put.py write|read: in step 1 of 3, the writer's last rank ignores a Put that fails."""

import json
import sys
from contextlib import suppress

import adios2
import numpy as np
from mpi4py import MPI

rank, ranks = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
adios = adios2.Adios("adios2.xml", MPI.COMM_WORLD)

if sys.argv[1] == "write":
    io = adios.declare_io("out")
    array = io.define_variable("a", np.zeros(2), [2 * ranks], [2 * rank], [2])
    outside = io.define_variable("outside", np.zeros(2), [2], [1], [2], is_constant_dims=True)
    engine = io.open("s", adios2.bindings.Mode.Write)
    for step in range(3):
        engine.begin_step()
        variable = outside if step == 1 and rank == ranks - 1 else array
        with suppress(RuntimeError):
            engine.put(variable, np.full(2, 10.0 * step + rank), adios2.bindings.Mode.Sync)
        try:
            engine.end_step()
        except RuntimeError as error:
            sys.stdout.write(f"step {step} raised: {error}\n")
    engine.close()
else:
    with adios2.Stream(adios.declare_io("in"), "s", "r") as stream:
        for _ in stream.steps():
            print(json.dumps({"a": stream.read("a").tolist()}))
