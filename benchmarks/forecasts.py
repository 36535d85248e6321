"""Forecast error on pyGrams' 74 series of the whole US record: origins 2011Q4 to 2017Q1, one to five quarters ahead."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from statsmodels.tsa.holtwinters import ExponentialSmoothing
from threadpoolctl import threadpool_limits

from benchmarks.harness import measure
from patent_atlas.evaluation.forecasts import Trial, back_test, scaled_errors
from patent_atlas.terms.forecasting import MODELS, History

STEPS, FIRST_ORIGIN = 5, 28


def real_series(data: Path) -> tuple[Any, Any]:
    """Quarters by terms from 2005Q1, and the corpus totals."""
    table = pl.read_csv(data / "pygrams" / "uspto_full_74_series.csv").drop("term", "group").to_numpy().astype(float)
    return table[1:].T, table[0]


def _multiplicative(trials: list[Trial]) -> pl.DataFrame:
    """The other usual form of Holt-Winters, which has no closed-form intervals."""

    def predict(series: Any) -> Any:
        model = ExponentialSmoothing(series + 1, "add", damped_trend=True, seasonal="mul", seasonal_periods=4)
        return np.maximum(model.fit().forecast(STEPS) - 1, 0)

    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        errors = [scaled_errors(t, np.array([predict(each) for each in t.past.counts.T]).T) for t in trials]
    return pl.DataFrame({"model": "holt-winters, multiplicative seasons", "mase": np.nanmean(errors)})


def run(data: Path, work: Path) -> pl.DataFrame:
    """Each model sees counts and corpus totals up to the origin only."""
    counts, totals = real_series(data)
    origins = range(FIRST_ORIGIN, len(totals) - STEPS + 1)
    trials = [Trial(History(counts[:end], totals[:end], 4), counts[end : end + STEPS]) for end in origins]
    runs = [measure(partial(back_test, trials, [model])) for model in MODELS] + [
        measure(lambda: _multiplicative(trials))
    ]
    rows = [each.value.with_columns(seconds=each.seconds, peak_gib=each.peak_gib) for each in runs]
    return pl.concat(rows, how="diagonal").with_columns(error_over_ours=pl.col("mase") / pl.col("mase").first())
