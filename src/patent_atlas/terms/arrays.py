"""Ragged arrays in numpy, and work spread over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

A = TypeVar("A")
B = TypeVar("B")
THREADS = min(os.cpu_count() or 1, 4)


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


def in_threads(work: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """Like `map`, on several cores, with only a few results held at a time."""
    with ThreadPoolExecutor(THREADS) as pool:
        running: deque[Future[B]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
