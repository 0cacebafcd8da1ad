"""The example, against the same equations solved serially with NumPy."""

import numpy as np
import pytest
from PIL import Image

SHAPE = (11, 30, 47)
STEPS, ITERATIONS = 3, 25
DROPS = [
    (0.50, 0.42, 0.22),
    (0.46, 0.62, 0.36),
    (0.54, 0.38, 0.52),
    (0.50, 0.60, 0.68),
    (0.46, 0.40, 0.80),
]
FEED, KILL = 0.04, 0.06


def laplacian(field):
    return sum(np.roll(field, by, axis) for axis in range(3) for by in (-1, 1)) - 6 * field


def solve():
    """The table that the analysis should print, and the last V."""
    u, v = np.ones(SHAPE), np.zeros(SHAPE)
    cells = np.moveaxis(np.indices(SHAPE), 0, -1)
    for drop in DROPS:
        inside = ((cells - np.multiply(drop, SHAPE)) ** 2).sum(axis=-1) < 25
        u[inside], v[inside] = 0.5, 0.25
    table = []
    for step in range(STEPS):
        for _ in range(ITERATIONS):
            reaction = u * v * v
            u = u + 0.14 * laplacian(u) - reaction + FEED * (1 - u)
            v = v + 0.07 * laplacian(v) + reaction - (FEED + KILL) * v
        statistics = [f(field) for field in (u, v) for f in (np.min, np.mean, np.max)]
        table.append([step, (step + 1) * ITERATIONS, *statistics])
    return table, v


@pytest.mark.parametrize(("writers", "readers", "plane"), [(3, 2, "shm"), (4, 1, "sockets")])
def test_against_a_serial_result(lab, sh, writers, readers, plane):
    if not (lab.build / "bin/gray-scott-simulate").exists():
        pytest.skip("this build has no examples")
    sh.env["SLUICE_OPTIONS"] = f"NetworkInterface=lo DataTransport={plane}"
    arguments = "--shape {} {} {}".format(*SHAPE)
    arguments += f" --steps {STEPS} --iterations {ITERATIONS} --feed {FEED} --kill {KILL}"
    simulation = sh.mpiexec((writers, f"gray-scott-simulate heat {arguments}"))
    analysis = sh.mpiexec((readers, "gray-scott-analyse heat --picture v.png"))
    _, *rows, last = analysis.ends().out.splitlines()
    simulation.ends()

    table, v = solve()
    np.testing.assert_allclose(np.loadtxt(rows), table, rtol=0, atol=1e-8)
    assert last == f"{writers} -> {readers} ranks, carried by: {plane}"
    # Shading hardly changes the hue, which goes from blue to green as V grows.
    pixels = np.asarray(Image.open(lab.folder / "v.png"))[::4, ::4].reshape(-1, 3)
    likeness = [np.corrcoef(pixels[:, 1] / pixels[:, 2], layer.ravel())[0, 1] for layer in v]
    assert np.argmax(likeness) == SHAPE[0] // 2 and max(likeness) > 0.95, likeness
