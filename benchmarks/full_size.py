"""Every stage, command and refresh on 9.45 million invented patents. It needs about 60 GB of disk."""

from pathlib import Path

import polars as pl

from benchmarks.invented import invented_project, measure_size, time_refreshes

SIZE = 9_450_000


def run(data: Path, work: Path) -> pl.DataFrame:
    return pl.concat([measure_size(work, SIZE), time_refreshes(invented_project(work, SIZE))])
