"""Timing, peak memory, and the real projects that several benchmarks share."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import psutil

from patent_atlas import Atlas

T = TypeVar("T")


@dataclass(frozen=True)
class Measured(Generic[T]):
    """The result of a call, its wall time, and the most memory the process and its children held meanwhile."""

    value: T
    seconds: float
    peak_gib: float


def measure(call: Callable[[], T], repeats: int = 1) -> Measured[T]:
    """Run `call` `repeats` times and keep the shortest time. Memory leaves out pages mapped from files."""
    process, done, peak = psutil.Process(), threading.Event(), 0

    def watch() -> None:
        nonlocal peak
        while True:
            try:
                usage = [each.memory_info() for each in (process, *process.children(recursive=True))]
                peak = max(peak, sum(each.rss - getattr(each, "shared", 0) for each in usage))
            except psutil.NoSuchProcess:
                pass
            if done.wait(0.1):
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        times = []
        for _ in range(repeats):
            started = time.perf_counter()
            value = call()
            times.append(time.perf_counter() - started)
    finally:
        done.set()
        watcher.join()
    return Measured(value, min(times), round(peak / 2**30, 2))


def project(folder: Path, source: str, path: Any = None, /, **settings: dict[str, Any]) -> Atlas:
    """Open the project in `folder`, making it on first use."""
    return Atlas.open(folder) if (folder / "atlas.toml").exists() else Atlas.init(folder, source, path, settings)
