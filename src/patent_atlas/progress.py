"""Notes and progress bars. Both go to stderr, so that stdout holds only rows."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

log = logging.getLogger("patent_atlas")


def progress(label: str, *, total: float | None = None, unit: str = "it", items: Iterable[Any] | None = None) -> Any:
    """A tqdm bar that appears only for long work. Iterate over it, or call `update` inside a `with` block."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 15
    return tqdm(items, desc=label, total=total, unit=unit, unit_scale=True, delay=2, mininterval=interval, leave=False)


@contextmanager
def warnings_only() -> Iterator[None]:
    """Hold back the notes of queries that are made on the user's behalf."""
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        log.setLevel(level)
