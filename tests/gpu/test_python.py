"""Other libraries' arrays. They lie in the build's stand-in driver, or without one, in a GPU."""

import ctypes
import gc
import importlib
import sys
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

CUDA, ROCM = 2, 10
Address = ctypes.c_uint64
contents_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCapsule_New", ctypes.pythonapi)
)
VERSIONED = ctypes.create_string_buffer(b"dltensor_versioned")


@pytest.fixture(scope="session")
def build(pytestconfig):
    # scripts/test-gpu packs this file one folder below its library.
    return Path(pytestconfig.getoption("build", Path(__file__).parents[1])).resolve()


@pytest.fixture(scope="session")
def sluice(build):
    sys.path.insert(0, str(build / "lib/python"))
    return importlib.import_module("sluice")


@pytest.fixture(scope="session")
def cuda(build):
    stand_in = build / "tests/drivers/libcuda.so.1"
    driver = ctypes.CDLL(stand_in if stand_in.exists() else "libcuda.so.1")

    def call(name, *arguments):
        assert getattr(driver, name)(*arguments) == 0, name

    context = ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxPushCurrent_v2", context)
    return call


@pytest.fixture(params=["shm", "sockets"])
def send(request, sluice, tmp_path):
    """Publishes a step of what `fill` puts, and returns it as it is read."""
    options = {"DataTransport": request.param, "NetworkInterface": "lo", "RendezvousReaderCount": 0}
    name = tmp_path / "stream"
    with sluice.Writer(name, **options) as writer, sluice.Reader(name, **options) as reader:

        def one_step(fill):
            with writer.step() as step:
                fill(step)
            return reader.next_step()

        yield one_step


class Allocation:
    """GPU memory, to which a stream of its own has yet to write `initial`."""

    def __init__(self, cuda, initial):
        self.cuda, self.initial = cuda, np.array(initial, order="C")
        self.address, self.stream, pinned = Address(), ctypes.c_void_p(), ctypes.c_void_p()
        self.size = ctypes.c_size_t(self.initial.nbytes)
        cuda("cuMemAlloc_v2", ctypes.byref(self.address), self.size)
        cuda("cuMemAllocHost_v2", ctypes.byref(pinned), self.size)
        cuda("cuStreamCreate", ctypes.byref(self.stream), 1)
        ctypes.memmove(pinned, self.initial.ctypes.data, self.size.value)
        cuda("cuMemcpyHtoDAsync_v2", self.address, pinned, self.size, self.stream)

    def interface(self, view=lambda array: array):
        """Of a view of it, which NumPy works out on the host."""
        interface = dict(view(self.initial).__array_interface__)
        offset = interface["data"][0] - self.initial.ctypes.data
        return interface | {"data": (self.address.value + offset, False)}

    def read(self):
        result, stream = np.empty_like(self.initial), ctypes.c_void_p()
        self.cuda("cuStreamCreate", ctypes.byref(stream), 1)
        to = ctypes.c_void_p(result.ctypes.data)
        self.cuda("cuMemcpyDtoHAsync_v2", to, self.address, self.size, stream)
        self.cuda("cuStreamSynchronize", stream)
        return result


def cuda_array(interface, **changes):
    return SimpleNamespace(__cuda_array_interface__=interface | changes)


class OldDLPack:
    """NumPy makes the capsule, from an array that it never looks into."""

    def __init__(self, interface, device=CUDA):
        self.interface, self.device, self.streams = interface, device, []

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        array = np.asarray(SimpleNamespace(__array_interface__=self.interface))
        self.exported = weakref.ref(array)
        return array.__dlpack__()


class NewDLPack(OldDLPack):
    """Wraps that capsule's 48 bytes of tensor in the 32 bytes that version 1 puts before them."""

    major, flags, type_code = 1, 0, None

    def __dlpack__(self, stream=None, max_version=None):
        assert max_version[0] == 1
        self.inner = super().__dlpack__(stream)
        tensor = bytearray(ctypes.string_at(contents_of(self.inner, b"dltensor"), 48))
        if self.type_code is not None:
            tensor[20] = self.type_code
        header = np.array([self.major, 0, 0, self.flags], np.uint64).tobytes()
        self.managed = ctypes.create_string_buffer(header + tensor)
        return new_capsule(self.managed, VERSIONED, None)


protocols = pytest.mark.parametrize("protocol", [cuda_array, OldDLPack, NewDLPack])
VIEWS = [lambda a: a, lambda a: a[1:-1, 1:-1], lambda a: a.T, lambda a: a[::-2, ::3]]
FIELD = np.arange(48.0).reshape(6, 8)


@protocols
def test_views_are_put_and_read_into(cuda, send, protocol):
    for view in VIEWS:
        source = protocol(Allocation(cuda, FIELD).interface(view))
        step = send(lambda step, source=source: step.put("T", source))
        assert np.array_equal(step["T"][...], view(FIELD))

        target, expected = Allocation(cuda, -FIELD), -FIELD
        out = protocol(target.interface(view))
        assert step["T"].read(np.s_[::-1], out=out) is out
        view(expected)[...] = view(FIELD)[::-1]
        assert np.array_equal(target.read(), expected)


@protocols
def test_fills_index_arrays_and_single_elements(cuda, send, protocol):
    def fill(step):
        step.put("T", FIELD[:2], shape=(3, 8))
        step["time"] = protocol(Allocation(cuda, 2.5).interface())
        step.put_local("none", protocol(Allocation(cuda, FIELD).interface(lambda a: a[:0])))

    step = send(fill)
    assert step["time"] == 2.5 and step["none"].blocks[0].shape == (0, 8)
    for key in (np.s_[:, 1], np.s_[[2, 0, 0], None], np.s_[1, 3]):
        expected = step["T"].read(key, fill=-1)
        target = Allocation(cuda, np.zeros_like(expected))
        step["T"].read(key, out=protocol(target.interface()), fill=-1)
        assert np.array_equal(target.read(), expected)


def test_element_types(cuda, send):
    record = np.dtype([("id", "i1"), ("x", "f8")], align=True)
    cases = [(NewDLPack, t) for t in ("i1", "u2", "i4", "u8", "f4", "c16")]
    for protocol, dtype in [*cases, (cuda_array, bool), (cuda_array, record)]:
        data = np.arange(3).astype(dtype)
        source = protocol(Allocation(cuda, data).interface())
        found = send(lambda step, source=source: step.put("a", source))["a"][...]
        assert found.dtype == data.dtype and np.array_equal(found, data)


def test_streams_are_named_in_each_librarys_way(cuda, send):
    ways = [
        lambda handle: handle,
        lambda handle: SimpleNamespace(ptr=handle),
        lambda handle: SimpleNamespace(cuda_stream=handle),
        lambda handle: SimpleNamespace(__cuda_stream__=lambda: (0, handle)),
    ]
    for way in ways:
        memory = Allocation(cuda, FIELD)
        array, stream = OldDLPack(memory.interface()), way(memory.stream.value)
        step = send(lambda step, a=array, s=stream: step.put("T", a, stream=s))
        step["T"].read(np.s_[::-1], out=array, stream=stream)
        assert np.array_equal(memory.read(), FIELD[::-1])
        assert array.streams == [memory.stream.value] * 2
        gc.collect()
        assert array.exported() is None

    # The array's own stream counts too.
    memory, other = Allocation(cuda, FIELD), Allocation(cuda, FIELD).stream.value
    array = cuda_array(memory.interface(), stream=memory.stream.value)
    assert np.array_equal(send(lambda step: step.put("T", array, stream=other))["T"][...], FIELD)


def test_dlpack_on_the_host(send):
    step = send(lambda step: step.put("T", OldDLPack(FIELD.T.__array_interface__, device=1)))
    out = np.zeros((8, 6))
    step["T"].read(out=NewDLPack(out.__array_interface__, device=1))
    assert np.array_equal(out, FIELD.T)


def test_an_immutable_host_array_whose_dlpack_cannot_say_so_is_no_destination(send, sluice):
    memory = np.zeros((6, 8))

    class Immutable(OldDLPack):
        def __array__(self, dtype=None, copy=None):
            return np.broadcast_to(memory, memory.shape)

    with pytest.raises(sluice.ArgumentError, match="read-only"):
        send(lambda step: step.put("T", FIELD))["T"].read(
            out=Immutable(memory.__array_interface__, device=1)
        )
    assert not memory.any()


def test_one_that_refuses_dlpack_on_another_device_may_have_the_other_interface(cuda, send, sluice):
    class Refusing(OldDLPack):
        def __dlpack__(self, stream=None):
            raise BufferError("on another device")

    array = Refusing({})
    array.__cuda_array_interface__ = Allocation(cuda, FIELD).interface()
    assert np.array_equal(send(lambda step: step.put("T", array))["T"][...], FIELD)
    array.is_conj = lambda: True
    with pytest.raises(sluice.ArgumentError, match="another device"):
        send(lambda step: step.put("T", array))


def test_one_that_copies_itself_to_the_host_may_be_anywhere(send):
    class Elsewhere(OldDLPack):
        def __array__(self, dtype=None, copy=None):
            return FIELD

    assert np.array_equal(send(lambda step: step.put("T", Elsewhere({}, ROCM)))["T"][...], FIELD)


def test_what_cannot_be_served_is_refused(cuda, send, sluice):
    interface = Allocation(cuda, FIELD).interface()

    def dlpack(**changes):
        array = NewDLPack(interface)
        vars(array).update(changes)
        return array

    def fill(step):
        for error, text, data, stream in [
            (sluice.ArgumentError, "ROCm", dlpack(device=ROCM), None),
            (sluice.ArgumentError, "newer than version 1", dlpack(major=2), None),
            (sluice.ArgumentError, "denies", cuda_array(FIELD.__array_interface__), None),
            (sluice.ArgumentError, "takes no stream", FIELD, 1),
            (sluice.ArgumentError, "must be a CUDA stream", dlpack(), "default"),
            (sluice.ElementTypeError, "type 4", dlpack(type_code=4), None),
            (sluice.ElementTypeError, "float16", cuda_array(interface, typestr="<f2"), None),
            (sluice.ElementTypeError, ">f8", cuda_array(interface, typestr=">f8"), None),
            (sluice.ElementTypeError, "mask", cuda_array(interface, mask=object()), None),
        ]:
            with pytest.raises(error, match=text):
                step.put("T", data, stream=stream)
        step["T"] = FIELD

    variable = send(fill)["T"]
    read_only = interface | {"data": (interface["data"][0], True)}
    for out in (
        cuda_array(read_only),
        dlpack(flags=1),
        dlpack(flags=2),
        dlpack(__cuda_array_interface__=read_only),
    ):
        with pytest.raises(sluice.ArgumentError, match=r"writable|read-only"):
            variable.read(out=out)
    with pytest.raises(sluice.ArgumentError, match="shape"):
        variable.read(0, out=dlpack())
