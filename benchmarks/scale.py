"""How each stage's time and memory grow from 100,000 to a million invented patents."""

from pathlib import Path

import polars as pl

from benchmarks.invented import measure_size


def run(data: Path, work: Path) -> pl.DataFrame:
    small, large = (measure_size(work, size) for size in (100_000, 1_000_000))
    rows = small.join(large, on="step", suffix="_1m", maintain_order="left")
    return rows.with_columns(time_growth=pl.col("seconds_1m") / pl.col("seconds"))
