"""Forecasts of counts with intervals, by four models. Series are columns, and a model sees only the past."""

import warnings
from collections.abc import Callable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patent_atlas.errors import AtlasError
from patent_atlas.terms import smoothing

Values = NDArray[np.float64]
MIN_HISTORY = 4
MAX_STEPS = 120
_SEASON_YEARS = 8
_MEMORY_YEARS = 15
_POISSON = 0.25
"""The variance of the square root of a Poisson count. A long run of zeros cannot make the noise seem smaller."""
_GRID = smoothing.grid([0.05, 0.25, 0.5, 1.0, 2.0], [0.01, 0.03, 0.1], [0.9, 0.97, 1.0])


class History(NamedTuple):
    """Counts up to the origin, the whole corpus's totals in the same periods, and the periods in a year."""

    counts: Values
    totals: Values
    seasons: int

    @property
    def memory(self) -> int:
        """How many of the latest periods a model is fitted to."""
        return _MEMORY_YEARS * self.seasons


class Forecast(NamedTuple):
    """Steps by series."""

    point: Values
    low: Values
    high: Values


def seasonal_factors(totals: Values, seasons: int, steps: int) -> Values:
    """How busy each period is for its place in the year, for the history and `steps` more periods.

    Factors are ratios of recent totals to their centred annual mean, shrunk toward 1 as far as noise explains them.
    """
    flat = np.ones(len(totals) + steps)
    if seasons == 1 or len(totals) < 3 * seasons:
        return flat
    annual = np.convolve(totals, np.convolve(np.ones(seasons), [0.5, 0.5]) / seasons, "valid")
    periods = (np.arange(len(annual)) + seasons // 2)[annual > 0][-_SEASON_YEARS * seasons :]
    ratios, phases = totals[periods] / annual[periods - seasons // 2], periods % seasons
    seen = np.bincount(phases, minlength=seasons)
    if seen.min() < 2:
        return flat
    means = np.bincount(phases, ratios) / seen
    noise = ((ratios - means[phases]) ** 2).sum() / (len(ratios) - seasons) / seen.mean()
    factors = means.mean() + (means - means.mean()) * max(1 - noise / max(means.var(ddof=1), 1e-12), 0)
    return np.asarray(np.maximum(factors / factors.mean(), 1e-3)[np.arange(len(flat)) % seasons])


def _roots(counts: Values, exposure: Values) -> tuple[Values, Values]:
    """Square roots of counts at unit exposure, and their variances. No exposure means no observation."""
    seen = exposure > 0
    exposure = np.where(seen, exposure, 1)
    return np.sqrt(counts / exposure[:, None] + _POISSON), np.where(seen, 1 / exposure, smoothing.MISSING)


def _squares(roots: Values) -> Values:
    return np.asarray(np.maximum(np.maximum(roots, 0) ** 2 - _POISSON, 0))


def _averaged(roots: Values, variance: Values, steps: int) -> tuple[Values, Values]:
    """Forecast means and variances, averaged over a grid of damped trends in proportion to their likelihoods."""
    objective, scale, state = smoothing.likelihood(roots, variance, _GRID, floor=_POISSON)
    weights = np.exp(objective.min(axis=0) - objective)
    weights /= weights.sum(axis=0)
    means, variances = [], []
    for _ in range(steps):
        state = smoothing.advance(state, _GRID)
        means.append((weights * state.level).sum(axis=0))
        variances.append((weights * (scale * (state.level_variance + 1) + (state.level - means[-1]) ** 2)).sum(axis=0))
    return np.array(means), np.array(variances)


def _unit(totals: Values) -> float:
    """The total that counts as unit exposure: the mean of the last few periods that have any."""
    return float(totals[totals > 0][-4:].mean()) if totals.any() else 1.0


def state_space(history: History, steps: int, z: float) -> Forecast:
    """The forecast of a term's share of the corpus, times the forecast of the corpus with its seasons."""
    counts, totals = history.counts[-history.memory :], history.totals[-history.memory :]
    unit, season = _unit(totals), seasonal_factors(totals, history.seasons, steps)
    share, share_variance = _averaged(*_roots(counts, totals / unit), steps)
    # In a busy corpus an empty period is a gap in the data; in a thin one it is a true zero.
    known = (totals > 0) | (totals.mean() < 10)
    size, size_variance = _averaged(*_roots(totals[:, None], season[:-steps] * known), steps)
    scale = _squares(size) * season[-steps:, None] / unit
    spread = z * np.sqrt(share_variance + share**2 * size_variance / np.maximum(size, 1) ** 2)
    return Forecast(*(_squares(roots) * scale for roots in (share, share - spread, share + spread)))


def naive(history: History, steps: int, z: float) -> Forecast:
    """The last count, with the intervals of a random walk."""
    point = np.repeat(history.counts[-1:], steps, axis=0)
    spread = z * np.sqrt(
        np.outer(np.arange(1, steps + 1), (np.diff(history.counts[-history.memory :], axis=0) ** 2).mean(axis=0))
    )
    return Forecast(point, point - spread, point + spread)


def _each_series(history: History, steps: int, z: float, predict: Callable[[Any], tuple[Any, Any]]) -> Forecast:
    """Run a statsmodels model, which gives means and variances, on every series that is not constant."""
    import pandas as pd
    from threadpoolctl import threadpool_limits

    point = np.repeat(history.counts[-1:], steps, axis=0)
    variance = np.zeros_like(point)
    # Short counts often leave an optimiser at a bound, harmlessly. Threads only slow matrices this small.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for column in np.flatnonzero(np.ptp(history.counts, axis=0)):
            series = pd.Series(history.counts[-history.memory :, column])
            point[:, column], variance[:, column] = predict(series)
    return Forecast(point, point - z * np.sqrt(variance), point + z * np.sqrt(variance))


def arima(history: History, steps: int, z: float) -> Forecast:
    """ARIMA(1, 1, 1)."""
    from statsmodels.tsa.arima.model import ARIMA

    def predict(series: Any) -> tuple[Any, Any]:
        found = ARIMA(series, order=(1, 1, 1)).fit().get_forecast(steps)
        return found.predicted_mean, found.var_pred_mean

    return _each_series(history, steps, z, predict)


def holt_winters(history: History, steps: int, z: float) -> Forecast:
    """Additive Holt-Winters with a damped trend, and with seasons once there are three years of them."""
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    def predict(series: Any) -> tuple[Any, Any]:
        seasonal = history.seasons > 1 and len(series) >= 3 * history.seasons
        seasons = {"seasonal": "add", "seasonal_periods": history.seasons} if seasonal else {}
        fitted = ETSModel(series, trend="add", damped_trend=True, **seasons).fit(disp=False)
        found = fitted.get_prediction(len(series), len(series) + steps - 1)
        return found.predicted_mean, found.var_pred_mean

    return _each_series(history, steps, z, predict)


MODELS = {"state-space": state_space, "arima": arima, "holt-winters": holt_winters, "naive": naive}


def predict(history: History, steps: int, model: str = "state-space", level: float = 0.8) -> Forecast:
    """Forecasts for the next `steps` periods, with intervals meant to hold `level` of the outcomes."""
    if model not in MODELS:
        raise AtlasError(f"There is no model named {model!r}. Choose {', '.join(MODELS)}.")
    if not 1 <= steps <= MAX_STEPS:
        raise AtlasError(f"Cannot forecast {steps} steps. Ask for 1 to {MAX_STEPS}.")
    if not 0 < level < 1:
        raise AtlasError(f"An interval's level lies between 0 and 1, such as 0.8, and {level} does not.")
    found = MODELS[model](history, steps, NormalDist().inv_cdf(0.5 + level / 2))
    return Forecast(*np.maximum(found, 0))


def _smooth(counts: Values, exposure: Values, memory: int) -> Values:
    roots, variance = _roots(counts, exposure)
    best = smoothing.likelihood(roots[-memory:], variance[-memory:], _GRID, floor=_POISSON)[0].argmin(axis=0)
    return _squares(smoothing.smooth(roots, variance, smoothing.Model(*(field[best, 0] for field in _GRID)))[0])


def smoothed(history: History) -> Values:
    """Each series without its noise and seasons: its smoothed share, times the smoothed size of the corpus."""
    unit, season = _unit(history.totals), seasonal_factors(history.totals, history.seasons, 0)
    share = _smooth(history.counts, history.totals / unit, history.memory)
    return share * _smooth(history.totals[:, None], season, history.memory) / unit
