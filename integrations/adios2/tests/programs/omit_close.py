"""omit_close.py write|read close|omit: an MPI job that passes one step, and may just exit.

Its engine is then destroyed after MPI_Finalize, if at all.
"""

import sys

import adios2
from adios2.bindings import Mode
from mpi4py import MPI

side, ending = sys.argv[1:]
adios = adios2.Adios("adios2.xml", MPI.COMM_WORLD)
io = adios.declare_io("out" if side == "write" else "in")
engine = io.open("s", Mode.Write if side == "write" else Mode.Read)
try:
    engine.begin_step()
    engine.end_step()
    if ending == "close":
        if side == "read":
            print(engine.begin_step())
        engine.close()
except RuntimeError as error:
    print("raised:", error)
MPI.Finalize()
