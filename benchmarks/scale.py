"""How each stage's time and memory grow from 100,000 to a million invented patents."""

from pathlib import Path

import polars as pl

from benchmarks.invented import build_stages, invented_project, time_commands


def run(data: Path, work: Path) -> pl.DataFrame:
    projects = (invented_project(work, size) for size in (100_000, 1_000_000))
    small, large = (pl.concat([build_stages(atlas), time_commands(atlas)]) for atlas in projects)
    rows = small.join(large, on="step", suffix="_1m", maintain_order="left")
    return rows.with_columns(time_growth=pl.col("seconds_1m") / pl.col("seconds"))
