"""Streams in the environment that runs it. The script `test` gives the modules to import after."""

import importlib
import sys

import sluice


def main(modules: list[str]) -> None:
    for plane in ("shm", "sockets"):
        writer = sluice.Writer("s", RendezvousReaderCount=0, DataTransport=plane)
        with writer, sluice.Reader("s", DataTransport=plane) as reader:
            with writer.step() as step:
                step["a"] = [1, 2, 3]
            assert next(reader)["a"][::-1].tolist() == [3, 2, 1]
    # They need the environment's libstdc++ and OpenSSL, and Sluice has had the first choice.
    for module in modules:
        importlib.import_module(module)


if __name__ == "__main__":
    main(sys.argv[1:])
