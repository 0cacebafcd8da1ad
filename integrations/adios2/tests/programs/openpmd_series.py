"""openpmd_series.py write|read ITERATIONS OPTIONS: a mesh and particles through openPMD-api.

The reader checks every value. Both print their resident KiB after each tenth of the iterations.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import openpmd_api as openpmd

side, iterations, options = sys.argv[1], int(sys.argv[2]), sys.argv[3]
resident = []


def mesh_of(index):
    return np.arange(64.0 * 64).reshape(64, 64) + index


def positions_of(index):
    return np.linspace(0, index, 100 + index % 7, dtype=np.float32)


def note_memory(index):
    if (index + 1) % (iterations // 10) == 0:
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        resident.append(pages * os.sysconf("SC_PAGE_SIZE") // 1024)


def store(component, data):
    component.reset_dataset(openpmd.Dataset(data.dtype, data.shape))
    component.store_chunk(data)


def write(series):
    for index in range(iterations):
        iteration = series.write_iterations()[index]
        iteration.time = 0.5 * index
        iteration.meshes["E"].axis_labels = ["y", "x"]
        store(iteration.meshes["E"]["x"], mesh_of(index))
        store(iteration.particles["electrons"]["position"]["x"], positions_of(index))
        iteration.close()
        note_memory(index)


def read(series):
    for index, iteration in enumerate(series.read_iterations()):
        assert iteration.iteration_index == index
        assert iteration.time == 0.5 * index
        assert iteration.meshes["E"].axis_labels == ["y", "x"]
        mesh = iteration.meshes["E"]["x"].load_chunk()
        positions = iteration.particles["electrons"]["position"]["x"].load_chunk()
        iteration.close()
        assert np.array_equal(mesh, mesh_of(index))
        assert np.array_equal(positions, positions_of(index))
        note_memory(index)


access = openpmd.Access.create if side == "write" else openpmd.Access.read_linear
opened = openpmd.Series("series.sst", access, options)
(write if side == "write" else read)(opened)
opened.close()
print(json.dumps(resident))
