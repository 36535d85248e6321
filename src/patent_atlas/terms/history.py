"""What there is to know about named terms: their series and forecasts, their patents and their assignees."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.corpus.names import firm_key
from patent_atlas.errors import AtlasError
from patent_atlas.terms import forecasting
from patent_atlas.terms.periods import months_in
from patent_atlas.terms.selection import Selection, Span


def history(selection: Selection, term_ids: NDArray[Any], span: Span) -> forecasting.History:
    """What a model may know at the end of a span. A first period that the corpus enters midway is left out."""
    whole = span.tail(span.count - (span.first < selection.index.first_month))
    counts, totals = selection.series(term_ids, whole), selection.index.everything.totals(whole)
    return forecasting.History(counts.astype(np.float64), totals.astype(np.float64), 12 // span.step)


def forecast_terms(
    selection: Selection,
    terms: Sequence[str],
    *,
    start: date | None = None,
    end: date | None = None,
    steps: int = 5,
    model: str = "state-space",
    period: str = "quarter",
    level: float = 0.8,
) -> pl.DataFrame:
    """For each term, a row for each finished period and for each of `steps` more.

    `observed` is the families that use the term and `total` those of the selection. The first forecast is of the
    period after the last finished one, whatever part of it the corpus has seen.
    """
    if not terms:
        raise AtlasError("Name at least one term. `patent-atlas terms emerging` lists some.")
    names = {selection.index.term_id(term): " ".join(term.split()) for term in terms}
    ids = np.array(list(names))
    span = selection.span(start, end, months_in(period), forecasting.MIN_HISTORY)
    past = history(selection, ids, span)
    ahead, fitted = forecasting.predict(past, steps, model, level), forecasting.smoothed(past)
    observed, totals = selection.series(ids, span), selection.totals(span)

    def column(values: NDArray[Any], first: int) -> pl.Series:
        """Values from the period `first` on, null elsewhere, term after term."""
        full = np.full((span.count + steps, len(ids)), np.nan)
        full[first : first + len(values)] = values
        return pl.Series(full.T.ravel().round(6), nan_to_null=True)

    return pl.DataFrame(
        {
            "term": np.repeat([names[term] for term in ids], span.count + steps),
            "period": span.starts(steps) * len(ids),
            "observed": column(observed, 0).cast(pl.Int64),
            "smoothed": column(fitted, span.count - len(fitted)),
            "forecast": column(ahead.point, span.count),
            "low": column(ahead.low, span.count),
            "high": column(ahead.high, span.count),
            "total": column(totals[:, None], 0).cast(pl.Int64),
        }
    )


def _uses(selection: Selection, term: str, start: date | None, end: date | None, top: int) -> tuple[NDArray[Any], ...]:
    if top < 1:
        raise AtlasError("top must be at least 1.")
    positions, counts = selection.index.matrix.postings(selection.index.term_id(term))
    inside = selection.between(start, end)[positions]
    if not inside.any():
        raise AtlasError(f"No patent that passes the filter has the term {term!r}. Widen the filter.")
    return positions[inside].astype(np.int64), counts[inside]


def _first_assignees(selection: Selection, positions: NDArray[Any]) -> pl.DataFrame:
    rows = selection.index.corpus.rows("assignees", positions, ["name", "assignee_id"])
    named = rows.select("position", assignee=pl.coalesce("name", "assignee_id")).drop_nulls()
    return named.filter(pl.col("position").is_first_distinct())


def top_patents(
    selection: Selection, term: str, start: date | None = None, end: date | None = None, *, top: int = 20
) -> pl.DataFrame:
    """The patents that are most about a term, by its tf-idf, one for each family."""
    positions, counts = _uses(selection, term, start, end, top)
    matrix = selection.index.matrix
    weights = counts * matrix.idf[selection.index.term_id(term)] / matrix.norms[positions]
    best = np.argsort(-weights, kind="stable")[:top]
    rows = selection.index.corpus.rows("patents", positions[best], ["patent_id", "title", "date"])
    rows = rows.with_columns(score=weights[best].astype(np.float64), mentions=counts[best].astype(np.int64))
    rows = rows.join(_first_assignees(selection, positions[best]), on="position", how="left", maintain_order="left")
    rank = pl.int_range(1, pl.len() + 1).alias("rank")
    return rows.select(rank, "patent_id", "score", "mentions", "title", "date", "assignee")


def top_assignees(
    selection: Selection, term: str, start: date | None = None, end: date | None = None, *, top: int = 20
) -> pl.DataFrame:
    """The first assignees of the families that use a term, with spellings folded, and their share of those families."""
    if not selection.index.corpus.has("assignees"):
        raise AtlasError("This corpus has no assignees. `patent-atlas terms patents` lists a term's documents.")
    positions, _ = _uses(selection, term, start, end, top)
    firms = (
        _first_assignees(selection, positions)
        .group_by(firm_key(pl.col("assignee")).alias("firm"))
        .agg(pl.col("assignee").mode().min(), families=pl.len().cast(pl.Int64))
    )
    best = firms.sort("families", "assignee", descending=[True, False]).head(top)
    rank = pl.int_range(1, pl.len() + 1).alias("rank")
    return best.select(rank, "assignee", "families", percent=100 * pl.col("families") / len(positions))
