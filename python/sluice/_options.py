"""Turns keyword arguments into the options' text."""

import datetime
import enum
import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _native
from ._elements import encode
from ._errors import from_code

Option = str | bytes | os.PathLike[str] | float | datetime.timedelta | Sequence[str] | None

_KNOWN = {name.lower() for name in _native.option_names()}


def to_entries(options: Mapping[str, Option]) -> list[tuple[bytes, bytes]]:
    return [
        (encode(key), encode(_to_text(key, value)))
        for key, value in options.items()
        if value is not None or not _none_means_default(key.lower())
    ]


def _none_means_default(key: str) -> bool:
    # As elsewhere in Python, a timeout of None is for ever. A misspelt key must still be refused.
    return key != "opentimeoutsecs" and (key in _KNOWN or "." in key)


def _to_text(key: str, value: Any) -> str:
    if isinstance(value, enum.Enum):
        return _to_text(key, value.value)
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if value is None or isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, numbers.Integral):
        return _mode_text(int(value)) if key.lower() == "contactmode" else str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, datetime.timedelta):
        return repr(value.total_seconds())
    if isinstance(value, list | tuple):
        return ",".join(_to_text(key, item) for item in value)
    raise from_code(
        "invalid_option",
        f"the option {key!r} cannot be {value!r}: give a string, a number, a bool or a list",
    )


_USUAL_MODES = (0o640, 0o644, 0o660, 0o664, 0o666, 0o700, 0o750, 0o755, 0o770, 0o775, 0o777)


def _mode_text(mode: int) -> str:
    """Both 0o640 and chmod's 640 work, since the second is no mode as a number."""
    # From 400 to 511 it could be either. No sensible mode looks like one of chmod's there.
    if 400 <= mode <= 0o777 and set(str(mode)) <= set("01234567") and mode not in _USUAL_MODES:
        raise from_code(
            "invalid_option",
            f"ContactMode={mode} is {mode:#o} as a number: write '{mode}' or '{mode:o}', in quotes",
        )
    return f"{mode:o}" if mode <= 0o777 else str(mode)
