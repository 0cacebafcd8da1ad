"""openpmd_resize.py write|read: a dataset that grows from 10 to 20 values within an iteration."""

import sys

import numpy as np
import openpmd_api as openpmd

writes = sys.argv[1] == "write"
series = openpmd.Series("s.sst", openpmd.Access.create if writes else openpmd.Access.read_linear)
if writes:
    iteration = series.write_iterations()[0]
    component = iteration.meshes["E"]["x"]
    values = np.arange(20.0)
    for end in (10, 20):
        component.reset_dataset(openpmd.Dataset(values.dtype, [end], '{"resizable": true}'))
        component.store_chunk(values[end - 10 : end], [end - 10], [10])
        series.flush()
    iteration.close()
else:
    for iteration in series.read_iterations():
        values = iteration.meshes["E"]["x"].load_chunk()
        iteration.close()
        print(values.tolist())
series.close()
