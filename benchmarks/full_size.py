"""Every stage, command and refresh on 9.45 million invented patents. It needs about 60 GB of disk."""

from pathlib import Path

import polars as pl

from benchmarks.invented import build_stages, invented_project, time_commands, time_release, time_week


def run(data: Path, work: Path) -> pl.DataFrame:
    atlas = invented_project(work, 9_450_000)
    return pl.concat([step(atlas) for step in (build_stages, time_release, time_commands, time_week)])
