"""Passes one library's GPU arrays through a stream. It needs a real GPU: see scripts/test-gpu.

usage: frameworks.py cupy|torch|jax
"""

import sys
import tempfile

import numpy as np

import sluice

FIELD = np.arange(1 << 20, dtype=np.float32).reshape(1024, 1024)


def check_cupy(send):
    import cupy

    for stream in (None, cupy.cuda.Stream(non_blocking=True)):
        with stream or cupy.cuda.Stream(non_blocking=True):
            variable = send((cupy.asarray(FIELD) + 1).T[::2], stream)
            out = cupy.zeros((1024, 1024), "f4")
            variable.read(out=out[1::2], stream=stream)
            assert np.array_equal(out[1::2].get(), (FIELD + 1).T[::2])
            assert not out[::2].any()


def check_torch(send):
    import torch

    for stream in (None, torch.cuda.Stream()):
        with torch.cuda.stream(stream or torch.cuda.Stream()):
            variable = send((torch.from_numpy(FIELD).cuda() + 1).T[::2], stream)
            out = torch.zeros((1024, 1024), device="cuda")
            variable.read(out=out[1::2], stream=stream)
            assert np.array_equal(out[1::2].cpu().numpy(), (FIELD + 1).T[::2])
            assert not out[::2].any()


def check_jax(send):
    import jax

    array = jax.device_put(FIELD, jax.devices("gpu")[0]) + 1
    variable = send(array, None)
    assert np.array_equal(variable[...], FIELD + 1)
    try:
        variable.read(out=array)
    except sluice.ArgumentError:
        return
    raise AssertionError("an immutable array was written to")


def main(library):
    options = {"NetworkInterface": "lo", "RendezvousReaderCount": 0}
    with (
        tempfile.TemporaryDirectory() as folder,
        sluice.Writer(f"{folder}/gpu", **options) as writer,
        sluice.Reader(f"{folder}/gpu", **options) as reader,
    ):

        def send(array, stream):
            with writer.step() as step:
                step.put("T", array, stream=stream)
            return reader.next_step()["T"]

        {"cupy": check_cupy, "torch": check_torch, "jax": check_jax}[library](send)


if __name__ == "__main__":
    main(sys.argv[1])
