"""Reuses the memory of large results, since faulting it in afresh costs more than the fetch."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Below this, malloc reuses memory by itself.
_SMALLEST = 1 << 20


class Recycler:
    """It has no lock, since memory can come back inside any garbage collection."""

    def __init__(self, budget: int = 512 << 20) -> None:
        self._budget = budget
        self._spare: dict[int, list[NDArray[np.uint8]]] = {}

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        size = math.prod(shape) * dtype.itemsize
        if not _SMALLEST <= size <= self._budget:
            return np.empty(shape, dtype)
        try:
            memory = self._spare[size].pop()
        except LookupError:
            memory = np.empty(size, np.uint8)
        return np.asarray(_Loan(memory, self)).view(dtype).reshape(shape)

    def give_back(self, memory: NDArray[np.uint8]) -> None:
        self._spare.setdefault(memory.size, []).append(memory)
        if sum(size * len(spare) for size, spare in self._spare.copy().items()) > self._budget:
            self._spare.clear()

    def close(self) -> None:
        self._budget = 0
        self._spare.clear()


class _Loan:
    """The base of a result, and so of every view of it: it dies with the last of them."""

    def __init__(self, memory: NDArray[np.uint8], lender: Recycler) -> None:
        self._memory = memory
        self._lender = lender
        self.__array_interface__ = memory.__array_interface__

    def __del__(self) -> None:
        self._lender.give_back(self._memory)
