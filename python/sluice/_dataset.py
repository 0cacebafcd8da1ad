"""Makes an xarray Dataset of one step, or of a recording's."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from ._columns import Column, Stack, require_exact
from ._errors import ArgumentError
from ._labels import STEP, Labels, flat, is_list, without_slashes
from ._reader import ReaderStep
from ._survey import Survey


class _Lazy(BackendArray):  # type: ignore[misc]
    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self.shape, self.dtype = stack.shape, stack.dtype

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, indexing.VectorizedIndexer):
            shape = indexing.LazilyIndexedArray(self, key).shape
            if 0 in shape:
                return np.empty(shape, self.dtype)
        # Debian's xarray takes the wrong elements when it turns a backward slice round itself.
        forward, flips = [], []
        for item, size in zip(key.tuple, self.shape, strict=True):
            is_backward = isinstance(item, slice) and (item.step or 1) < 0
            picks = range(size)[item][::-1] if is_backward else None
            forward.append(item if picks is None else slice(picks.start, picks.stop, picks.step))
            if not isinstance(item, int):
                flips.append(slice(None, None, -1 if is_backward else 1))
        result = indexing.explicit_indexing_adapter(
            type(key)(tuple(forward)), self.shape, indexing.IndexingSupport.BASIC, self._stack.read
        )
        return result[(*flips[: result.ndim], ...)]

    def __deepcopy__(self, memo: object) -> _Lazy:
        return self


@dataclasses.dataclass
class _Builder:
    survey: Survey
    step_at: Callable[[int], ReaderStep]
    masks: bool

    def __post_init__(self) -> None:
        columns = self.survey.columns
        self.labels = Labels(self.survey.attributes, columns)
        self.dims = {
            name: self.labels.dimensions_of(name, column.ndim, column.is_column_major)
            for name, column in columns.items()
        }
        self.sizes = self._largest_sizes()

    def build(self) -> Any:
        variables = {STEP: xarray.Variable(STEP, np.array(self.survey.numbers, np.int64))}
        coordinates = []
        for name, values in self.labels.coordinates.items():
            if self.sizes.get(name, len(values)) != len(values):
                raise ArgumentError(
                    f"the attribute {name!r} has {len(values)} coordinates, "
                    f"but that dimension has {self.sizes[name]} elements"
                )
            variables[flat(name)] = xarray.Variable(flat(name), values, self._attrs(name))
        for name, column in self.survey.columns.items():
            label, variable = flat(name), self._variable(column)
            if self.dims[name] == [name]:
                label, variable = _as_coordinate(label, variable, column)
                coordinates.append(label)
            elif name in self.sizes:
                label += "_value"  # xarray keeps a dimension's name for its coordinate.
            if variables.setdefault(label, variable) is not variable:
                raise ArgumentError(f"two variables would be {label!r}: drop {name!r}")
        attrs: dict[str, Any] = {}
        for name, value in self.labels.unowned.items():
            if (label := without_slashes(name)) in attrs:
                raise ArgumentError(f"two attributes would be {label!r}: drop {name!r}")
            attrs[label] = _exportable(value)
        return xarray.Dataset(variables, attrs=attrs).set_coords(coordinates)

    def _largest_sizes(self) -> dict[str, int]:
        largest: dict[str, int] = {}
        seen: dict[tuple[int, str], tuple[int, str]] = {}
        for name, column in self.survey.columns.items():
            for position, shape in column.shapes.items():
                for dim, size in zip(self.dims[name], shape, strict=True):
                    largest[dim] = max(size, largest.get(dim, 0))
                    if dim not in self.labels.named_dimensions:
                        continue
                    other_size, other = seen.setdefault((position, dim), (size, name))
                    if other_size != size:
                        raise ArgumentError(
                            f"in step {self.survey.numbers[position]}, the dimension {dim!r} has "
                            f"{other_size} elements in {other!r}, but {size} in {name!r}"
                        )
        return largest

    def _attrs(self, name: str) -> dict[str, Any]:
        attrs = {key: _exportable(value) for key, value in self.labels.owned[name].items()}
        if isinstance(names := attrs.get("coordinates"), str | list):
            names = names.replace(",", " ").split() if isinstance(names, str) else names
            attrs["coordinates"] = " ".join(map(flat, names))
        return attrs

    def _variable(self, column: Column) -> Any:
        dims, attrs = self.dims[column.name], self._attrs(column.name)
        steps, shape = len(self.survey.numbers), tuple(self.sizes[dim] for dim in dims)
        is_padded = list(column.shapes.values()) != [shape] * steps
        for key in {"_FillValue", "missing_value"} & attrs.keys():
            attrs[key] = _as_element(f"{column.name}/{key}", attrs[key], column.dtype)
        dtype, padding = column.dtype, attrs.get("_FillValue")
        is_masked = self.masks and dtype.kind in "iu" and padding is not None
        if padding is None and is_padded and self.masks and dtype.kind in "biu":
            dtype = np.dtype(np.float64)
        if padding is None and dtype.kind in "fc":
            padding = np.nan
        fills_gaps = padding is not None
        if padding is None:
            padding = np.zeros((), dtype)
        whole = (steps, *shape)
        if column.values:
            data: Any = _stack_values(column, whole, dtype, padding)
        else:
            stack = Stack(column.name, self.step_at, whole, dtype, padding, fills_gaps, is_masked)
            data = indexing.LazilyIndexedArray(_Lazy(stack))
        names = [STEP, *map(flat, dims)]
        chunks = dict(zip(names, (max(n, 1) for n in (1, *column.chunks)), strict=True))
        encoding = {} if column.values else {"preferred_chunks": chunks}
        return xarray.Variable(names, data, attrs, encoding)


def _stack_values(
    column: Column, shape: tuple[int, ...], dtype: np.dtype[Any], padding: Any
) -> NDArray[Any]:
    result = np.full(shape, padding, object if dtype.kind == "U" else dtype)
    for position, value in column.values.items():
        array = np.asarray(value)
        if dtype != column.dtype:
            require_exact(column.name, array)
        result[(position, *map(slice, array.shape), ...)] = array
    return result


def _as_element(name: str, value: Any, dtype: np.dtype[Any]) -> Any:
    """A marker masks only elements that equal it, and 1e20 as a float32 is another number."""
    given = np.asarray(value)
    if dtype.kind not in "iuf":
        return value
    if given.dtype.kind in "iuf":
        with np.errstate(all="ignore"):
            element = given.astype(dtype)
        if dtype.kind == "f" or element.tolist() == given.tolist():
            return element[()]
    raise ArgumentError(f"the attribute {name!r} is {value!r}, which {dtype} cannot hold")


def _as_coordinate(label: str, variable: Any, column: Column) -> tuple[str, Any]:
    """It is an index if all steps that have it agree. It is read now, as xarray would."""
    first, *later = column.shapes
    index = variable[first].load()
    is_whole = set(column.shapes.values()) == {index.shape}
    if not is_whole or not all(index.equals(variable[position]) for position in later):
        return f"{label}_at_step", variable
    return label, xarray.Variable(index.dims, index.values.astype(column.dtype), index.attrs)


def _exportable(value: Any) -> Any:
    """netCDF takes no read-only array, and neither it nor Zarr a complex attribute."""
    if np.iscomplexobj(value):
        return np.stack([value.real, value.imag], axis=-1).ravel()
    return value.copy() if is_list(value) else value


def to_dataset(
    survey: Survey, step_at: Callable[[int], ReaderStep], decoders: Mapping[Hashable, Any]
) -> Any:
    # As a timedelta, a time in "seconds" would be cut to nanoseconds.
    decoders = {
        "mask_and_scale": True,
        "decode_timedelta": False,
        "concat_characters": False,
        **decoders,
    }
    raw = _Builder(survey, step_at, bool(decoders["mask_and_scale"])).build()
    return xarray.decode_cf(raw, **decoders)


def step_to_dataset(step: ReaderStep, dropped: Collection[str], decoders: Any) -> Any:
    survey = Survey(dropped)
    survey.add(step)
    survey.finish(step.attrs)
    return to_dataset(survey, [step].__getitem__, decoders).isel({STEP: 0})
