"""Trains a small PyTorch model on an ensemble of heat simulations, while they run.

    python train_surrogate.py [--members 40]

It starts the simulations itself, a few at a time. On a cluster they would be jobs of their own.
"""

import argparse
import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
import torch

import sluice

CELLS = 64
STEPS = 40


def simulate(name: Path) -> None:
    """Heat in a ring, from a random start, with a random diffusivity."""
    random = np.random.default_rng()
    diffusivity = random.uniform(0.05, 0.45)
    u = random.normal(size=CELLS).astype(np.float32)
    with sluice.Writer(name, StepDistributionMode="OnDemand") as writer:
        writer.attrs["diffusivity"] = diffusivity
        for _ in range(STEPS):
            before, u = u, u + diffusivity * (np.roll(u, 1) - 2 * u + np.roll(u, -1))
            with writer.step() as step:
                step["before"], step["after"] = before, u


def train(folder: Path) -> None:
    """Learns one step of the solver, given the state and the diffusivity."""
    model = torch.nn.Conv1d(2, 1, kernel_size=3, padding=1, padding_mode="circular")
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    with sluice.Ensemble(folder / "*", idle_timeout=5) as ensemble:
        for seen, (name, step) in enumerate(ensemble):
            try:
                before, after = (torch.from_numpy(step[key][:]) for key in ("before", "after"))
            except sluice.PeerLostError:
                continue  # The ensemble reports that member, and goes on with the others.
            features = torch.stack([before, step.attrs["diffusivity"] * before])
            loss = torch.nn.functional.mse_loss(model(features)[0], after)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            if seen % 200 == 0:
                print(f"{Path(name).name}, step {step.number}: loss {loss.item():.2e}")
        print(f"{ensemble.ended} simulations ended, and {ensemble.failed} failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=40)
    members = range(parser.parse_args().members)
    with tempfile.TemporaryDirectory() as scratch, multiprocessing.Pool(8) as pool:
        folder = Path(scratch)
        runs = pool.map_async(simulate, [folder / f"run{i}" for i in members], chunksize=1)
        train(folder)
        runs.get()


if __name__ == "__main__":
    main()
