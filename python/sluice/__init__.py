"""Stream a simulation's time steps to its analyses, memory to memory."""

from . import _native
from ._ensemble import Ensemble
from ._errors import (
    ArgumentError,
    ElementTypeError,
    Error,
    NotFoundError,
    OutOfBoundsError,
    PeerLostError,
    RecordingError,
    TimedOutError,
)
from ._indexing import slab
from ._reader import Reader, ReaderStep, Route
from ._stream import StepCounts
from ._variable import Block, Variable
from ._writer import Writer, WriterStep

__version__: str = _native.version

__all__ = [
    "ArgumentError",
    "Block",
    "ElementTypeError",
    "Ensemble",
    "Error",
    "NotFoundError",
    "OutOfBoundsError",
    "PeerLostError",
    "Reader",
    "ReaderStep",
    "RecordingError",
    "Route",
    "StepCounts",
    "TimedOutError",
    "Variable",
    "Writer",
    "WriterStep",
    "slab",
]
