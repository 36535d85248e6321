"""Ragged and sorted arrays in numpy."""

from array import array
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray


def offsets_of(lengths: NDArray[Any]) -> NDArray[np.int64]:
    """Where each run starts, and then where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.int64]:
    """The ranges from each start, end to end."""
    offsets = offsets_of(lengths)
    found: NDArray[np.int64] = np.repeat(starts - offsets[:-1], lengths)
    found += np.arange(offsets[-1])
    return found


def owners(lengths: NDArray[Any]) -> NDArray[np.int64]:
    """For each element of runs with these lengths, the number of its run."""
    return np.repeat(np.arange(len(lengths)), lengths)


def by_run(offsets: NDArray[Any], indices: NDArray[Any]) -> Iterator[tuple[int, NDArray[np.int64], NDArray[np.int64]]]:
    """For each run that `indices` touch: its number, where in `indices` they stand, and their places in the run."""
    order = np.argsort(indices)
    ascending = indices[order]
    bounds = np.searchsorted(ascending, offsets)
    inside = ascending - np.repeat(offsets[:-1], np.diff(bounds))
    for run, (first, end) in enumerate(pairwise(bounds.tolist())):
        if first < end:
            yield run, order[first:end], inside[first:end]


def run_starts(values: NDArray[Any]) -> NDArray[np.intp]:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.concatenate([np.ones(len(values[:1]), np.bool_), values[1:] != values[:-1]]))


def among(values: NDArray[Any], ascending: NDArray[Any]) -> NDArray[np.bool_]:
    """Which of `values` are in a sorted array."""
    if not len(ascending):
        return np.zeros(len(values), np.bool_)
    return np.asarray(ascending.take(np.searchsorted(ascending, values), mode="clip") == values)


class Growing:
    """A numpy copy of an array that only grows. A snapshot costs only the new items, and stays valid."""

    def __init__(self, source: "array[int]") -> None:
        self._source, self._copy, self._size = source, np.empty(0, source.typecode), 0

    def now(self) -> NDArray[Any]:
        """The items so far."""
        size = len(self._source)
        if size > len(self._copy):
            self._copy = np.pad(self._copy, (0, size))
        self._copy[self._size : size], self._size = self._source[self._size :], size
        return self._copy[:size]
