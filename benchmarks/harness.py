"""Timing, peak memory, and the real projects that several benchmarks share."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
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


@contextmanager
def sampled(read: Callable[[], float], seconds: float) -> Iterator[list[float]]:
    """A list that gains a reading every so many seconds, and a last one at the end."""
    done, readings = threading.Event(), []

    def watch() -> None:
        ended = False
        while not ended:
            ended = done.wait(seconds)
            with suppress(psutil.NoSuchProcess, FileNotFoundError):  # Either may vanish while it is read.
                readings.append(read())

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield readings
    finally:
        done.set()
        watcher.join()


def measure(call: Callable[[], T], repeats: int = 1) -> Measured[T]:
    """Run `call` `repeats` times and keep the shortest time. Memory leaves out pages mapped from files."""
    process, times = psutil.Process(), []

    def held() -> float:
        usage = [each.memory_info() for each in (process, *process.children(recursive=True))]
        return sum(each.rss - getattr(each, "shared", 0) for each in usage) / 2**30

    with sampled(held, 0.1) as memory:
        for _ in range(repeats):
            started = time.perf_counter()
            value = call()
            times.append(time.perf_counter() - started)
    return Measured(value, min(times), round(max(memory, default=0), 2))


def race(calls: Mapping[str, Callable[[], T]], rounds: int) -> dict[str, Measured[T]]:
    """Each call's fastest run. They take turns, so that a slow spell of the machine falls on all alike."""
    runs: dict[str, list[Measured[T]]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(0.3)  # The threads of BLAS and OpenMP spin for a while after their work.
            runs[name].append(measure(call))
    return {name: min(each, key=lambda run: run.seconds) for name, each in runs.items()}


def project(folder: Path, source: str, path: Any = None, /, **settings: dict[str, Any]) -> Atlas:
    """Open the project in `folder`, making it on first use."""
    return Atlas.open(folder) if (folder / "atlas.toml").exists() else Atlas.init(folder, source, path, settings)


def command(atlas: Atlas, *arguments: str) -> None:
    """Run the installed program, as a user does."""
    subprocess.run(
        [Path(sys.executable).with_name("patent-atlas"), "-C", atlas.root, *arguments], check=True, capture_output=True
    )
