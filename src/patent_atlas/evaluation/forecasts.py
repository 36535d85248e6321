"""Back-tests of the forecast models from rolling origins, against raw counts."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.corpus.view import Words, as_list
from patent_atlas.dates import DateLike, parse_range
from patent_atlas.errors import AtlasError
from patent_atlas.progress import log, progress
from patent_atlas.terms import forecasting
from patent_atlas.terms.history import history
from patent_atlas.terms.periods import last_day, months_in
from patent_atlas.terms.selection import Selection, Span
from patent_atlas.trends import select

if TYPE_CHECKING:
    from patent_atlas.project import Project

_LEAST_HISTORY = 6
_POOL = 500


class Trial(NamedTuple):
    """All that a model is given at one origin, and the counts that followed."""

    past: forecasting.History
    outcome: NDArray[Any]


def scaled_errors(trial: Trial, point: NDArray[Any]) -> NDArray[np.float64]:
    """Absolute errors over the mean one-period change before the origin. NaN for a series that never changed."""
    scale = np.abs(np.diff(trial.past.counts[-trial.past.memory :], axis=0)).mean(axis=0)
    return np.asarray(np.abs(point - trial.outcome) / np.where(scale > 0, scale, np.nan))


def back_test(trials: Sequence[Trial], models: Iterable[str], level: float = 0.8) -> pl.DataFrame:
    """Each model's mean absolute scaled error (MASE), overall and by step, and how often its intervals held."""
    rows = []
    for model in models:
        errors, held = [], []
        for trial in progress(model, unit="origin", items=trials):
            found = forecasting.predict(trial.past, len(trial.outcome), model, level)
            errors.append(scaled_errors(trial, found.point))
            held.append((found.low <= trial.outcome) & (trial.outcome <= found.high))
        error = np.hstack(errors)
        scored = ~np.isnan(error[0])
        if not scored.any():
            raise AtlasError("No term has a history to forecast from. Use more documents, or name commoner terms.")
        rows.append(
            {
                "model": model,
                "forecasts": error[:, scored].size,
                "mase": error[:, scored].mean(),
                "coverage": np.hstack(held)[:, scored].mean(),
                **{f"mase_{step}": each.mean() for step, each in enumerate(error[:, scored], start=1)},
            }
        )
    return pl.DataFrame(rows)


def _known_terms(selection: Selection, past: Span, count: int) -> NDArray[np.int64]:
    """An even spread through the phrases that were commonest in the years before an origin."""
    index = selection.index
    counts = selection.counts(past.tail(12 * index.settings.recent_years // past.step))
    usable = (index.features.array("admitted") < past.end) & (index.matrix.words >= min(2, index.matrix.max_words))
    terms = np.flatnonzero(usable & (counts > 0))
    pool = terms[np.argsort(-counts[terms], kind="stable")[:_POOL]]
    return pool[(np.linspace(0, 1, min(count, len(pool)), endpoint=False) * len(pool)).astype(int)]


def evaluate_forecasts(
    project: "Project",
    terms: Words = None,
    *,
    start: DateLike | None = None,
    end: DateLike | None = None,
    period: str = "quarter",
    steps: int = 5,
    origins: int = 8,
    count: int = 20,
    models: Words = None,
    level: float = 0.8,
) -> pl.DataFrame:
    """Back-test from the last `origins` periods that have `steps` finished periods after them, best model first.

    Without `terms`, `count` are chosen afresh at each origin from what was known then.
    """
    if min(steps, origins, count) < 1:
        raise AtlasError("steps, origins and count must be at least 1.")
    selection = select(project)
    span = selection.span(*parse_range(start, end), months_in(period), _LEAST_HISTORY + steps)
    named = np.array([selection.index.term_id(term) for term in as_list(terms)], np.int64)
    pasts = [span.head(size) for size in range(_LEAST_HISTORY, span.count - steps + 1)][-origins:]
    trials = []
    for past in pasts:
        ids = named if len(named) else _known_terms(selection, past, count)
        trials.append(Trial(history(selection, ids, past), selection.series(ids, Span(past.end, steps, span.step))))
    log.info("%d origins, from %s to %s.", len(pasts), last_day(pasts[0].end - 1), last_day(pasts[-1].end - 1))
    return back_test(trials, as_list(models) or forecasting.MODELS, level).sort("mase")
