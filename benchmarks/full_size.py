"""Every stage and command on 9.45 million invented patents. It takes hours and needs about 60 GB of disk."""

from pathlib import Path

import polars as pl

from benchmarks.invented import measure_size


def run(data: Path, work: Path) -> pl.DataFrame:
    return measure_size(work, 9_450_000)
