"""The convention by which attributes label variables. It knows nothing of xarray."""

import collections
from collections.abc import Collection, Mapping
from typing import Any

from ._errors import ArgumentError

STEP = "step"


class Labels:
    """Sorts attributes by their owner: `T/units` is the `units` of `T`, if there is a `T`."""

    def __init__(self, attributes: Mapping[str, Any], variables: Collection[str]) -> None:
        self.dimensions: dict[str, list[str]] = {}
        for name in variables:
            if (given := attributes.get(f"{name}/dimensions")) is not None:
                self.dimensions[name] = _names_in(name, given)
        self.named_dimensions = {dim for dims in self.dimensions.values() for dim in dims}
        self.coordinates = {
            name: attributes[name]
            for name in self.named_dimensions
            if name not in variables and is_list(attributes.get(name))
        }
        self.owned: dict[str, dict[str, Any]] = collections.defaultdict(dict)
        self.unowned: dict[str, Any] = {}
        for name, value in attributes.items():
            owner, _, key = name.rpartition("/")
            if owner in variables or owner in self.coordinates:
                if key != "dimensions":
                    self.owned[owner][key] = value
            elif name not in self.coordinates:
                self.unowned[name] = value

    def dimensions_of(self, name: str, ndim: int, is_column_major: bool) -> list[str]:
        """In NumPy's order."""
        given = self.dimensions.get(name)
        if given is None:
            if ndim == 1 and name in self.named_dimensions:
                return [name]
            return [f"{name}_dim_{axis}" for axis in range(ndim)]
        if len(given) != ndim or len(set(given)) != ndim or STEP in given:
            raise ArgumentError(
                f"the attribute {name + '/dimensions'!r} is {given}, but {name!r} needs {ndim} "
                f"different names, none of them {STEP!r}"
            )
        return given[::-1] if is_column_major else given


def is_list(value: Any) -> bool:
    return isinstance(value, list) or getattr(value, "ndim", 0) == 1


def without_slashes(name: str) -> str:
    """netCDF and Zarr would take a slash for a group."""
    return name.strip("/").replace("/", "_")


def flat(name: str) -> str:
    """The name of a variable or a dimension in a dataset."""
    return f"{STEP}_value" if name == STEP else without_slashes(name)


def _names_in(variable: str, given: Any) -> list[str]:
    if isinstance(given, str):
        return given.strip("()[] ").replace(",", " ").split()
    if not isinstance(given, list):
        raise ArgumentError(f"the attribute {variable + '/dimensions'!r} must be text: {given!r}")
    return given
