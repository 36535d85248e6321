"""Work spread over the processor's cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
"""How many cores this process may use."""
THREADS = min(CORES, 4)
"""For work in which each thread holds much memory."""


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
