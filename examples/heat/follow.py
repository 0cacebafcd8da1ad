"""Follows heat.f90, and prints where the plate is hottest."""

import numpy as np

import sluice


def main() -> None:
    with sluice.Reader("heat") as reader:
        print("sweeps       mean    hottest    i    j")
        for step in reader:
            plate = np.asarray(step["T"]).T  # NumPy lists the dimensions last first.
            i, j = np.unravel_index(plate.argmax(), plate.shape)
            print(
                f"{step['sweeps']:6} {plate.mean():10.6f} {plate.max():10.6f} {i + 1:4} {j + 1:4}"
            )


if __name__ == "__main__":
    main()
