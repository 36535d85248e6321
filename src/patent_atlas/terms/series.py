"""The `term_series` stage: for each month, the families that use each feature; and each patent's firm."""

from itertools import accumulate

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.arrays import offsets_of
from patent_atlas.corpus.names import firm_key
from patent_atlas.parallel import THREADS, in_threads
from patent_atlas.store.stage import Task
from patent_atlas.terms import kernels
from patent_atlas.terms.documents import UNDATED
from patent_atlas.terms.matrix import TermMatrix
from patent_atlas.terms.periods import first_day


def _first_named(task: Task, table: str, name: pl.Expr, wanted: NDArray[np.bool_]) -> pl.DataFrame:
    """`position` and `name` of the first assignee or inventor of each wanted patent."""
    sizes = [year.rows for year in task.read("tfidf_matrix").output.pinned("term_counts").values()]
    years = []
    for start, year in zip(accumulate(sizes, initial=0), task.years(table).values(), strict=False):
        named = year.scan().select(position=pl.col("row") + start, name=name).drop_nulls()
        first = named.filter(pl.col("position").is_first_distinct()).collect()
        years.append(first.filter(wanted[first["position"].to_numpy()]))
    return pl.concat(years)


def _firms(task: Task, size: int) -> NDArray[np.int32]:
    """A number for each patent's first assignee, else its first inventor. With neither, a negative one of its own."""
    firms = -1 - np.arange(size, dtype=np.int32)
    owners = {"assignees": pl.coalesce("name", "assignee_id"), "inventors": pl.coalesce("inventor_id", "name")}
    for table, name in owners.items():
        owned = _first_named(task, table, name, firms < 0)
        names = owned.select("name").unique().with_columns(firm=firm_key(pl.col("name")).rank("dense"))
        owned = owned.join(names, on="name")
        firms[owned["position"].to_numpy()] = owned["firm"].to_numpy() + firms.max(initial=0)
    return firms


def build(task: Task) -> None:
    matrix = TermMatrix(task.read("tfidf_matrix").output)
    features = task.read("reduced_features").output
    first, span = features.meta["first_month"], features.meta["last_month"] - features.meta["first_month"] + 1
    months = features.array("months")
    steps = np.where(features.array("counted") & (months != UNDATED), months - first, -1).astype(np.int16)
    parts = np.array_split(np.flatnonzero(features.array("kept")), THREADS)

    def run(cursors: NDArray[np.int64], ids: NDArray[np.int32], counts: NDArray[np.int32]) -> None:
        def fill(part: int) -> None:
            kernels.monthly_counts(parts[part], matrix.offsets, matrix.cells, steps, cursors[part], ids, counts)

        list(in_threads(fill, range(THREADS)))

    sizes = np.zeros((THREADS, span), np.int64)
    run(sizes, np.zeros(0, np.int32), np.zeros(0, np.int32))
    offsets = offsets_of(sizes.sum(axis=0))
    ids, counts = np.zeros((2, offsets[-1]), np.int32)
    run(offsets[:-1] + sizes.cumsum(axis=0) - sizes, ids, counts)

    totals = np.bincount(steps[steps >= 0], minlength=span)
    starts = pl.Series([first_day(first + step) for step in range(span)], dtype=pl.Date)
    task.out.write_table(pl.DataFrame({"month": starts, "families": totals, "terms": np.diff(offsets)}))
    task.out.write_array("offsets", offsets)
    task.out.write_array("term_ids", ids)
    task.out.write_array("counts", counts.astype(np.min_scalar_type(counts.max(initial=0))))
    task.out.write_array("firms", _firms(task, matrix.size))
    task.out.meta["cells"] = len(ids)
