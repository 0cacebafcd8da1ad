"""Turns a NumPy index into the box to fetch. It knows nothing of streams."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import ArgumentError, OutOfBoundsError

Shape = tuple[int, ...]


def to_dims(numbers: int | Sequence[int], what: str) -> Shape:
    try:
        dims = tuple(map(operator.index, np.atleast_1d(np.array(numbers, dtype=object))))
        if all(0 <= dim < 2**64 for dim in dims):
            return dims
    except TypeError:
        pass
    raise ArgumentError(f"{what} must be whole numbers from 0 to 2**64 - 1, not {numbers!r}")


def slices_of(start: Sequence[int], count: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(first, first + n) for first, n in zip(start, count, strict=True))


def slab(shape: Sequence[int], part: int, parts: int, axis: int = 0) -> tuple[slice, ...]:
    """The index of one of `parts` nearly equal slabs of `shape`, cut along `axis`."""
    dims = to_dims(shape, "a shape")
    axis = position(axis, len(dims), "the axes")
    return slices_of(*_native.slab(dims, part, parts, axis))


def position(index: int, size: int, where: str) -> int:
    if not -size <= index < size:
        raise OutOfBoundsError(f"index {index} is out of bounds for {where} with size {size}")
    return index % size


class Selection:
    """array[key] is box[self.pick], where the box takes `count` elements, `every` apart."""

    def __init__(self, key: Any, shape: Shape) -> None:
        self.start: list[int] = []
        self.count: list[int] = []
        self.every: list[int] = []
        self._shape = shape
        items = [_normalise(item) for item in (key if isinstance(key, tuple) else (key,))]
        if sum(item is ... for item in items) > 1:
            raise OutOfBoundsError("an index can have only one ellipsis")
        named = sum(map(_axes_taken, items))
        if named > len(shape):
            raise OutOfBoundsError(f"too many indices: {named}, for an array of shape {shape}")
        self._unnamed = len(shape) - named
        self.is_basic = not any(isinstance(item, np.ndarray) for item in items)
        self.pick = tuple(pick for item in items for pick in self._take(item))
        self._take_whole(len(shape) - len(self.start))

    def result_shape(self) -> Shape:
        """Of a basic selection."""
        return np.broadcast_to(False, self.count)[(*self.pick,) or ...].shape

    def as_box(self, result: NDArray[Any]) -> NDArray[Any]:
        """Undoes a basic pick: a view of `result` through which the box can be written."""
        undo = [0 if p is None else None if isinstance(p, int) else p for p in self.pick]
        box: NDArray[Any] = result[tuple(undo if ... in undo else [*undo, ...])]
        return box

    def picks_outside(self, blocks: Iterable[tuple[Shape, Shape]]) -> NDArray[np.bool_]:
        """Marks the box's picked elements that lie in no block, each a start and a count."""
        missing = np.zeros(self.count, bool)
        missing[self.pick] = True
        for corner, count in blocks:
            inside = (
                slice(*(max(0, -((start - edge) // every)) for edge in (low, low + n)))
                for start, every, low, n in zip(self.start, self.every, corner, count, strict=True)
            )
            missing[tuple(inside)] = False
        return missing

    def first_pick_outside(self, blocks: Iterable[tuple[Shape, Shape]]) -> list[int] | None:
        missing = self.picks_outside(blocks)
        if not missing.any():
            return None
        axes = zip(self.start, self.every, strict=True)
        place = np.unravel_index(missing.argmax(), missing.shape)
        return [start + int(i) * every for (start, every), i in zip(axes, place, strict=True)]

    def _take(self, item: Any) -> Sequence[Any]:
        """Adds the axes that `item` selects from, and returns what to pick from them."""
        if item is None:
            return [None]
        if item is ...:
            self._take_whole(self._unnamed)
            return [...]
        if isinstance(item, slice):
            return [self._take_slice(item)]
        if isinstance(item, int):
            self._add_axis(self._position(item), 1)
            return [0]
        if item.dtype == np.bool_:
            return self._take_mask(item)
        return [self._take_list(item)]

    def _take_whole(self, axes: int) -> None:
        for _ in range(axes):
            self._add_axis(0, self._size())

    def _take_slice(self, item: slice) -> slice:
        wanted = range(self._size())[item]
        if len(wanted) > 1:
            self._add_axis(min(wanted[0], wanted[-1]), len(wanted), abs(wanted.step))
        else:
            self._add_axis(wanted[0] if wanted else 0, len(wanted))
        return slice(None, None, 1 if wanted.step > 0 else -1)

    def _take_list(self, indices: NDArray[Any]) -> NDArray[Any]:
        if indices.size == 0:
            self._add_axis(0, 0)
            return indices.astype(np.intp)
        for extreme in indices.min(), indices.max():
            self._position(int(extreme))
        indices = indices.astype(np.intp) % self._size()
        first = int(indices.min())
        offsets = indices - first
        every = int(np.gcd.reduce(offsets, axis=None)) or 1
        self._add_axis(first, int(offsets.max()) // every + 1, every)
        return np.asarray(offsets // every)

    def _take_mask(self, mask: NDArray[Any]) -> Sequence[NDArray[Any]]:
        axes = self._shape[len(self.start) :][: mask.ndim]
        if mask.shape != axes:
            raise OutOfBoundsError(f"a mask of shape {mask.shape} does not fit axes of size {axes}")
        return [self._take_list(indices) for indices in mask.nonzero()] if axes else [mask]

    def _size(self) -> int:
        return self._shape[len(self.start)]

    def _position(self, index: int) -> int:
        return position(index, self._size(), f"axis {len(self.start)}")

    def _add_axis(self, start: int, count: int, every: int = 1) -> None:
        self.start.append(start)
        self.count.append(count)
        self.every.append(every)


def _normalise(item: Any) -> Any:
    if item is None or item is ... or isinstance(item, slice):
        return item
    if hasattr(item, "__index__") and not isinstance(item, bool | np.bool_ | np.ndarray):
        return operator.index(item)
    array = np.asarray(item)
    if array.dtype.kind not in "biu" and (array.size > 0 or array is item):
        raise OutOfBoundsError(
            f"{item!r} is no index: use integers, slices, ..., None, or integer or boolean arrays"
        )
    return array


def _axes_taken(item: Any) -> int:
    if isinstance(item, np.ndarray) and item.dtype == np.bool_:
        return item.ndim
    return 0 if item is None or item is ... else 1
