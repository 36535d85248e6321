"""The `term_trends` stage: the trend model of every term, and the lists that a query without options asks for."""

from contextlib import suppress

import polars as pl

from patent_atlas.store.stage import Task
from patent_atlas.terms.ranking import INDICES, Comparison, popular
from patent_atlas.terms.selection import TermIndex, TooFewPeriodsError


def build(task: Task) -> None:
    inputs = {asset: {key: each.output for key, each in task.years(asset).items()} for asset in task.stage.reads}
    everything = TermIndex(inputs.__getitem__, task.project.settings.terms).everything
    lists = {("popular", "share"): popular(everything)}
    task.out.meta["windows"] = {}
    for index in INDICES:
        with suppress(TooFewPeriodsError):  # A short or undated corpus still has its popular terms.
            comparison = Comparison(everything, index, None, None, None)
            for kind in ("emerging", "declining"):
                lists[kind, index] = comparison.ranked(kind)
            task.out.meta["windows"][index] = str(comparison)
            if index == "net-growth":
                task.out.write_table(comparison.fits.drop("level_noise").cast({pl.Float64: pl.Float32}), "fits")
    for (kind, index), rows in lists.items():
        task.out.write_table(rows, kind if kind == "popular" else f"{kind}_{index}")
    summary = [
        rows.select(
            pl.lit(kind).alias("kind"), pl.lit(None if kind == "popular" else index, pl.String).alias("index")
        ).join(rows.select("rank", "term", "score"), how="cross")
        for (kind, index), rows in lists.items()
    ]
    task.out.write_table(pl.concat(summary[1:] + summary[:1]))
