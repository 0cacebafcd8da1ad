"""Variables and their blocks: arrays that fetch what you index."""

from __future__ import annotations

import abc
import copyreg
import functools
import math
import operator
import os
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._borrowed import Foreign, as_array, borrow, stream_of
from ._elements import decode, encode, is_string, to_dtype
from ._errors import ArgumentError, ElementTypeError, Error, NotFoundError, from_code
from ._hold import Hold
from ._indexing import Selection, Shape, slices_of
from ._notebook import show_variable
from ._recording import RecordedHold

# A smaller block may come as a copy even on a route that can map.
_LARGE_BLOCK = 1 << 20

_leases: weakref.WeakSet[_native.Lease] = weakref.WeakSet()


def _detach_leases() -> None:
    for lease in list(_leases):
        lease.detach()


# A child never learns that the step has ended, so its views would show later steps.
os.register_at_fork(before=_detach_leases)

copyreg.pickle(_native.Type, lambda given: (_native.Type, (given.element, given.size)))


class _RemoteArray(abc.ABC):
    shape: Shape
    dtype: np.dtype[Any]
    _hold: Hold | RecordedHold

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def read(
        self, key: Any = ..., *, out: Foreign | None = None, fill: Any = None, stream: Any = None
    ) -> Any:
        """Fetches self[key], into `out` if given, which may have any strides.

        Elements that no block covers are an error, or take the value `fill`. An `out` on a GPU
        is written after the work on `stream`, or else after all work there.
        """
        result = self._read(key, borrow(out, stream, "out", to_write=True), fill)
        return result if out is None else out

    def _read(self, key: Any, out: NDArray[Any] | None, fill: Any) -> Any:
        selection = Selection(key, self.shape)
        if not selection.is_basic:
            box = self._hold.recycler.empty(tuple(selection.count), self.dtype)
            self._fetch_picked(selection, box, fill)
            picked = box[selection.pick]
            if out is None:
                return picked
            self._check_out(out, picked.shape)
            out[...] = picked
            return out
        shape = selection.result_shape()
        if out is not None:
            self._check_out(out, shape)
        result = self._hold.recycler.empty(shape, self.dtype) if out is None else out
        self._fetch(selection, selection.as_box(as_array(result)), fill)
        is_scalar = out is None and not shape and ... not in selection.pick
        return result[()] if is_scalar else result

    def __getitem__(self, key: Any) -> Any:
        return self.read(key)

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("fetching an array copies it: step.view does not")
        return np.asarray(self.read(), dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError(f"{self!r} has no dimensions")
        return self.shape[0]

    def _fetch_picked(self, selection: Selection, box: NDArray[Any], fill: Any) -> None:
        """Fills at least the elements of the box that the selection picks."""
        self._fetch(selection, box, fill)

    @abc.abstractmethod
    def _fetch(self, selection: Selection, box: NDArray[Any], fill: Any) -> None: ...

    def _check_out(self, out: NDArray[Any], shape: Shape) -> None:
        if not isinstance(out, np.ndarray) or not out.flags.writeable:
            raise ArgumentError(
                f"reading {self!r}: out must be a writable NumPy array, or another library's "
                "with DLPack or __cuda_array_interface__"
            )
        if out.dtype != self.dtype:
            raise ElementTypeError(f"reading {self!r}: out has dtype {out.dtype}")
        if out.shape != shape:
            raise from_code(
                "size_mismatch",
                f"reading {self!r}: the selection has shape {shape}, but out has {out.shape}",
            )


class Variable(_RemoteArray):
    """A variable of one step. Its `kind` is "global_array", "local_array" or "value".

    Index a global array as you would a NumPy array. A local array has only `blocks`.
    """

    def __init__(self, hold: Hold | RecordedHold, name: str) -> None:
        self.name = name
        self._hold = hold
        self._key = encode(name)
        with hold as native:
            kind, self._type, tag, shape, self._block_count = native.describe(self._key)
        self.kind: str = kind.name
        self.shape = tuple(shape)
        self.dtype = to_dtype(name, self._type, tag)
        self._is_column_major = tag.removeprefix(b"adios2 ").startswith(b"column-major")

    @functools.cached_property
    def blocks(self) -> tuple[Block, ...]:
        """What each put made: by writer rank, and then in the order of the puts."""
        return tuple(map(self._block, range(self._block_count)))

    def read(
        self, key: Any = ..., *, out: Foreign | None = None, fill: Any = None, stream: Any = None
    ) -> Any:
        if self.kind == "local_array":
            raise ArgumentError(f"{self.name!r} is a local array: read one of its .blocks")
        return super().read(key, out=out, fill=fill, stream=stream)

    def _fetch(
        self, selection: Selection, box: NDArray[Any], fill: Any, block: int | None = None
    ) -> None:
        if self.kind == "value":
            raise ArgumentError(f"{self.name!r} is a value: read it with step.value")
        with self._hold as native:
            gaps = fill is not None
            if gaps:
                box[...] = fill
            start, every = selection.start, selection.every
            native.fetch(self._key, self._type, block, start, every, gaps, box, stream_of(box))

    def _fetch_picked(self, selection: Selection, box: NDArray[Any], fill: Any) -> None:
        try:
            self._fetch(selection, box, fill)
        except Error as error:
            if error.code != "not_covered":
                raise
            # The gap may lie between the elements that were asked for.
            boxes = ((block.start, block.shape) for block in self.blocks)
            if (gap := selection.first_pick_outside(boxes)) is not None:
                text = f"{self.name!r}: no block holds the element {gap}; give read a `fill`"
                raise from_code(error.code, text) from None
            self._fetch(selection, box, np.zeros((), self.dtype))

    def _value(self, block: int | None) -> Any:
        index = None if block is None else self._block_index(block)
        with self._hold as native:
            data = native.value(self._key, self._type, index)
        return decode(data) if is_string(self._type) else np.frombuffer(data, self.dtype)[0]

    def _block(self, index: int) -> Block:
        return Block(self, index)

    def _block_index(self, block: int) -> int:
        if not -self._block_count <= operator.index(block) < self._block_count:
            raise NotFoundError(f"{self.name!r} has no block {block}: it has {self._block_count}")
        return block % self._block_count

    @property
    def _extent(self) -> Shape | str:
        return self.shape if self.kind == "global_array" else self.kind.replace("_", " ")

    def __repr__(self) -> str:
        return f"<sluice.Variable {self.name!r}: {self.dtype.name}, {self._extent}>"

    def _repr_html_(self) -> str:
        return show_variable(self)

    def __getstate__(self) -> dict[str, Any]:
        # Otherwise each block would take all the others with it.
        return {name: value for name, value in vars(self).items() if name != "blocks"}


class Block(_RemoteArray):
    """What one put made. Indices count from its own corner, which lies at `start`."""

    def __init__(self, variable: Variable, index: int) -> None:
        self._variable = variable
        self._hold = variable._hold
        self.index = variable._block_index(index)
        with self._hold as native:
            start, count, self.writer_rank = native.describe_block(variable._key, self.index)
        self.start: Shape = tuple(start)
        self.shape = tuple(count)
        self.dtype = variable.dtype

    @property
    def slices(self) -> tuple[slice, ...]:
        """Its place in the global array, as an index."""
        return slices_of(self.start, self.shape)

    def view(self) -> NDArray[Any]:
        """The block, read-only. On the writer's host it is the writer's own memory.

        An array that is still referenced when the step ends becomes a private copy then.
        """
        variable, hold = self._variable, self._hold
        if self.size == 0 or self.writer_rank in hold.unmapped:
            array: NDArray[Any] = self.read()
            array.flags.writeable = False
            return array
        with hold as native:
            memory: Any = native.view(variable._key, variable._type, self.index)
        if isinstance(memory, _native.Lease):
            _leases.add(memory)
        elif self.nbytes >= _LARGE_BLOCK:
            # That took two copies, where a plain read takes one.
            hold.unmapped.add(self.writer_rank)
        return np.frombuffer(memory, self.dtype).reshape(self.shape)

    def _fetch(self, selection: Selection, box: NDArray[Any], fill: Any) -> None:
        self._variable._fetch(selection, box, None, self.index)

    def __repr__(self) -> str:
        name = self._variable.name
        return f"<sluice.Block {self.index} of {name!r}: {self.dtype.name}, {self.shape}>"
