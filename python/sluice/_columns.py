"""A variable over many steps, as one array whose first axis is the step."""

from __future__ import annotations

import dataclasses
import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError, ElementTypeError, Error, from_code
from ._indexing import Selection, Shape
from ._variable import Variable

if TYPE_CHECKING:
    from ._reader import ReaderStep

_MOST_EXACT = 2**53
# A read of a local array lists all of its blocks, so a chunk for each would cost their square.
_MOST_LOCAL_CHUNKS = 64


@dataclasses.dataclass
class Column:
    """What the steps show of one variable. `shapes` and `values` go by a step's position."""

    name: str
    dtype: np.dtype[Any]
    chunks: Shape
    is_column_major: bool = False
    size_when_chunked: int = 0
    shapes: dict[int, Shape] = dataclasses.field(default_factory=dict)
    values: dict[int, Any] = dataclasses.field(default_factory=dict)

    @property
    def ndim(self) -> int:
        return len(self.chunks)

    def add(self, position: int, dtype: np.dtype[Any], shape: Shape) -> None:
        if len(shape) != self.ndim or dtype != self.dtype:
            raise ElementTypeError(
                f"{self.name!r} changes from {self.ndim}-D {self.dtype} to {len(shape)}-D {dtype}, "
                "which one array cannot hold: name it in drop_variables"
            )
        self.shapes[position] = shape


def add_variable(columns: dict[str, Column], position: int, variable: Variable) -> None:
    name = variable.name
    shape = _joined_shape(variable) if variable.kind == "local_array" else variable.shape
    if shape is None:
        text = f"the dataset leaves out {name!r} in steps whose blocks differ in more than length"
        warnings.warn(text, stacklevel=4)
        return
    if name not in columns:
        columns[name] = Column(name, variable.dtype, (0,) * len(shape), variable._is_column_major)
    column = columns[name]
    column.add(position, variable.dtype, shape)
    if variable.kind == "value":
        column.values[position] = variable._value(None)
    elif math.prod(shape) > 2 * column.size_when_chunked:
        # Listing the blocks of every step would cost too much.
        column.size_when_chunked = math.prod(shape)
        column.chunks = tuple(map(max, column.chunks, _chunks(variable, shape)))


def _joined_shape(variable: Variable) -> Shape | None:
    """Of a local array's blocks, end to end."""
    shapes = [block.shape or (1,) for block in variable.blocks]
    rests = {shape[1:] for shape in shapes if shape[0] > 0} or {shapes[0][1:]}
    return (sum(shape[0] for shape in shapes), *rests.pop()) if len(rests) == 1 else None


def _chunks(variable: Variable, shape: Shape) -> Shape:
    """The extents of the largest blocks, since Zarr needs chunks of one size."""
    if variable.kind == "local_array":
        longest = max((block.shape or (1,))[0] for block in variable.blocks)
        return (max(longest, -(-shape[0] // _MOST_LOCAL_CHUNKS)), *shape[1:])
    extents = (block.shape for block in variable.blocks if block.size > 0)
    return tuple(map(max, zip(*extents, strict=True))) or shape


@dataclasses.dataclass
class Stack:
    """Reads a column. It stays small, since Dask may pickle it with every task."""

    name: str
    step_at: Callable[[int], ReaderStep]
    shape: Shape
    dtype: np.dtype[Any]
    padding: Any  # for what a step lacks
    fills_gaps: bool  # between its blocks, with the same
    is_masked: bool  # xarray will turn its integers into floats

    def read(self, key: tuple[int | slice, ...]) -> NDArray[Any]:
        picks = [range(size)[item] for item, size in zip(key, self.shape, strict=True)]
        positions, *box = (range(p, p + 1) if isinstance(p, int) else p for p in picks)
        result = np.full([len(positions), *map(len, box)], self.padding, self.dtype)
        for row, position in enumerate(positions):
            step = self.step_at(position)
            if self.name in step:
                self._read_step(step.variable(self.name), box, result[row, ...])
        return result.reshape([len(pick) for pick in picks if isinstance(pick, range)])

    def _read_step(self, variable: Variable, box: list[range], out: NDArray[Any]) -> None:
        if variable.kind != "local_array":
            self._read_part(variable, box, out)
        elif _joined_shape(variable) is not None:
            rows, first = box[0], 0
            for block in variable.blocks:
                before = len(range(rows.start, min(first, rows.stop), rows.step))
                rest = range(rows.start + before * rows.step - first, rows.stop - first, rows.step)
                if block.shape and block.size > 0:
                    self._read_part(block, [rest, *box[1:]], out[before:])
                elif not block.shape and 0 in rest:
                    self._read_part(block, [], out[before, ...])
                first += (block.shape or (1,))[0]

    def _read_part(self, source: Any, box: list[range], out: NDArray[Any]) -> None:
        """Reads as much of the box as `source` has."""
        ends = [min(axis.stop, size) for axis, size in zip(box, source.shape, strict=True)]
        box = [range(axis.start, end, axis.step) for axis, end in zip(box, ends, strict=True)]
        if not all(box):
            return
        key = tuple(slice(axis.start, axis.stop, axis.step) for axis in box)
        corner: Any = (*(slice(len(axis)) for axis in box), ...)
        out = out[corner]
        if source.dtype == self.dtype:
            try:
                source.read(key, out=out, fill=self.padding if self.fills_gaps else None)
            except Error as error:
                if error.code != "not_covered":
                    raise
                advice = f"have the writer set {self.name}/_FillValue, or name it in drop_variables"
                text = f"no block covers some of the integers of {self.name!r}: {advice}"
                raise from_code(error.code, text) from None
            if self.is_masked and self.dtype.itemsize == 8:  # Narrower ones always fit.
                require_exact(self.name, out[out != self.padding])
            return
        numbers = np.asarray(source.read(key, fill=0))
        require_exact(self.name, numbers)
        out[...] = numbers
        # Any integer may be data, so a gap is told by the blocks.
        if isinstance(source, Variable):
            blocks = ((block.start, block.shape) for block in source.blocks)
            out[Selection(key, source.shape).picks_outside(blocks)] = np.nan


def require_exact(name: str, numbers: NDArray[Any]) -> None:
    """Refuses integers that a float64 would change."""
    if numbers.size > 0 and max(int(numbers.max()), -int(numbers.min())) > _MOST_EXACT:
        raise ArgumentError(
            f"{name!r} needs NaN for what is missing, and holds integers that a float cannot: "
            "open it with mask_and_scale=False"
        )
