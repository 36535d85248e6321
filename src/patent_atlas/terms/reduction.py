"""The `reduced_features` stage: the strongest terms by three measures, and every term that has been admitted."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.parallel import THREADS, in_threads
from patent_atlas.store.stage import Task
from patent_atlas.terms import kernels
from patent_atlas.terms.documents import UNDATED, first_of_families, read_dates
from patent_atlas.terms.matrix import TermMatrix
from patent_atlas.terms.periods import covered_until

LABELLED = 1000


def _has_text(task: Task) -> NDArray[np.bool_]:
    years = task.read("tfidf_matrix").output.pinned("term_counts").values()
    return np.concatenate([np.diff(year.array("offsets")) > 0 for year in years])


def _top(values: NDArray[Any], count: int) -> NDArray[np.int64]:
    return np.argpartition(-values, count)[:count] if count < len(values) else np.arange(len(values))


def build(task: Task) -> None:
    settings = task.stage.settings(task.project)
    matrix = TermMatrix(task.read("tfidf_matrix").output)
    dates, months = read_dates(task)
    has_text = _has_text(task)
    counted = first_of_families(has_text, task.read("families").output.array("family"), months)
    dated = counted & (months != UNDATED)
    first, last = (int(months[dated].min()), int(months[dated].max())) if dated.any() else (0, -1)
    steps = np.where(dated, months - first, -1).astype(np.int16)
    scales = np.divide(1, matrix.norms, out=np.zeros(matrix.size, np.float32), where=counted & (matrix.norms > 0))
    window, needed = 12 * settings["recent_years"], settings["admission"]

    def measure(terms: NDArray[np.int64]) -> NDArray[np.float64]:
        start, end = (terms[0], terms[-1] + 1) if len(terms) else (0, 0)
        offsets = matrix.offsets[start : end + 1]
        admitted = kernels.admission_months(offsets, matrix.cells, steps, last - first + 1, window, needed)
        return np.vstack([kernels.weight_moments(offsets, matrix.cells, matrix.idf[start:end], scales), admitted])

    parts = np.array_split(np.arange(len(matrix.keys)), 4 * THREADS)
    users, total, squares, logs, admitted = np.hstack(list(in_threads(measure, parts)))
    families = max(int(counted.sum()), 1)
    mean, mass = total / families, np.where(total > 0, total, 1)
    measures = {"mean": mean, "variance": squares / families - mean**2, "entropy": np.log(mass) - logs / mass}
    kept = admitted >= 0
    for values in measures.values():
        kept[_top(values, settings["features"])] = True

    terms = np.flatnonzero(kept)
    terms = terms[np.argsort(-mean[terms], kind="stable")]
    month = pl.when(pl.col("admitted") >= 0).then(pl.col("admitted").cast(pl.Int32) + first)
    labels = pl.Series(matrix.labels(terms[:LABELLED]), dtype=pl.String)
    rows = pl.DataFrame(
        {
            "term_id": terms.astype(np.int32),
            "term": labels.extend_constant(None, len(terms) - len(labels)),
            **{name: values[terms].astype(np.float32) for name, values in measures.items()},
            "admitted": admitted[terms],
        }
    )
    task.out.write_table(rows.with_columns(admitted=pl.date(month // 12, month % 12 + 1, 1)))
    task.out.write_array("kept", kept)
    task.out.write_array("admitted", np.where(admitted >= 0, admitted + first, np.iinfo(np.int32).max).astype(np.int32))
    task.out.write_array("popularity", total)
    task.out.write_array("families", users.astype(np.int32))
    task.out.write_array("has_text", has_text)
    task.out.write_array("counted", counted)
    task.out.write_array("months", months)
    days = dates.filter(has_text).drop_nulls().unique().sort()
    task.out.meta.update(families=families, admitted=int((admitted >= 0).sum()), first_month=first, last_month=last)
    if len(days):
        task.out.meta.update(last_date=str(days[-1]), covered_until=str(covered_until(days.to_numpy())))
