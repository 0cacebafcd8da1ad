"""Notes what each step has, for a dataset. Of the data, it takes only the values."""

import bisect
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ._attributes import ReaderAttributes
from ._columns import Column, add_variable
from ._errors import ArgumentError
from ._labels import flat
from ._reader import ReaderStep

# These say how to read a variable's numbers, so they must hold for all of its steps.
_DECODING = ("dimensions", "scale_factor", "add_offset", "_FillValue", "missing_value")


class Survey:
    def __init__(self, dropped: str | Collection[str] = ()) -> None:
        self.numbers: list[int] = []
        self.columns: dict[str, Column] = {}
        self.attributes: dict[str, Any] = {}
        self._dropped = {dropped} if isinstance(dropped, str) else set(dropped)
        self._last: ReaderAttributes | None = None
        # Each attribute's new values, by the position of the step. None is a removal.
        self._changes: dict[str, dict[int, Any]] = {}

    def add(self, step: ReaderStep) -> None:
        for name in filter(self._is_wanted, step):
            add_variable(self.columns, len(self.numbers), step.variable(name))
        self._note_attributes(step.attrs)
        self.numbers.append(step.number)

    def finish(self, last_attributes: Mapping[str, Any]) -> None:
        """An attribute that has changed between steps becomes a variable."""
        self._note_attributes(last_attributes)
        for name, changes in list(self._changes.items()):
            owner, _, key = name.rpartition("/")
            if owner in self.columns and key in _DECODING:
                self._add_decoding(name, changes, self.columns[owner])
                continue
            at_close = changes.pop(len(self.numbers), None)
            values = [value for value in changes.values() if value is not None]
            if len(values) > 1 or (values and at_close is not None):
                self._add_changing(name, changes)
            elif values:
                self.attributes[name] = values[0]
            if at_close is not None:
                self.attributes[name] = at_close

    def _is_wanted(self, name: str) -> bool:
        return name not in self._dropped and flat(name) not in self._dropped

    def _note_attributes(self, now: Mapping[str, Any]) -> None:
        assert isinstance(now, ReaderAttributes)
        for name in filter(self._is_wanted, now._changed_since(self._last)):
            changes, value = self._changes.setdefault(name, {}), now.get(name)
            if not changes or not _are_same(value, next(reversed(changes.values()))):
                changes[len(self.numbers)] = value
        self._last = now

    def _add_decoding(self, name: str, changes: Mapping[int, Any], owner: Column) -> None:
        positions, values = list(changes), [None, *changes.values()]
        first, *later = (values[bisect.bisect(positions, position)] for position in owner.shapes)
        if name.endswith("/dimensions"):  # Names that come late still change no number.
            first, *later = [value for value in values if value is not None]
        if not all(_are_same(first, value) for value in later):
            raise ArgumentError(
                f"{name!r} changes between the steps of {owner.name!r}: "
                "name either in drop_variables"
            )
        if first is not None:
            self.attributes[name] = first

    def _add_changing(self, name: str, changes: Mapping[int, Any]) -> None:
        arrays = {at: np.asarray(value) for at, value in changes.items() if value is not None}
        dtype = np.result_type(*{array.dtype for array in arrays.values()})
        label = f"{name}_attribute" if name in self.columns else name
        column = self.columns[label] = Column(label, dtype, arrays[min(arrays)].shape)
        for start, end in zip(changes, [*list(changes)[1:], len(self.numbers)], strict=True):
            for position in range(start, end) if start in arrays else ():
                column.values[position] = arrays[start]
                column.add(position, dtype, arrays[start].shape)


def _are_same(one: Any, other: Any) -> bool:
    if one is other:
        return True
    one, other = np.asarray(one), np.asarray(other)
    if one.dtype != other.dtype:
        return False
    return bool(np.array_equal(one, other, equal_nan=one.dtype.kind in "fc"))
