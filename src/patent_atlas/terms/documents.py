"""Which documents count in series, and in which month."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.store.stage import Task

UNDATED = -1


def first_of_families(
    mask: NDArray[np.bool_], family: NDArray[np.int32], months: NDArray[np.int32]
) -> NDArray[np.bool_]:
    """Of the patents in `mask`, the earliest of each family."""
    roots = family == np.arange(len(family), dtype=np.int32)
    counted = mask & roots
    later = np.flatnonzero(mask & ~roots)
    orphans = later[~mask[family[later]]]
    orphans = orphans[np.argsort(months[orphans].astype(np.uint32), kind="stable")]  # Undated ones come last.
    counted[orphans[np.unique(family[orphans], return_index=True)[1]]] = True
    return counted


def read_dates(task: Task) -> tuple[pl.Series, NDArray[np.int32]]:
    """Every position's date and month."""
    dates = pl.concat([year.table("date") for year in task.years("patents").values()]).to_series()
    months = (dates.dt.year().cast(pl.Int32) * 12 + dates.dt.month() - 1).fill_null(UNDATED)
    return dates, months.to_numpy().astype(np.int32)
