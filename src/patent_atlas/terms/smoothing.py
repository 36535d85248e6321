"""The damped local-trend model, filtered, smoothed and fitted for many series at once.

    y[t] = level[t] + noise                         with variance s2 * variance[t]
    level[t+1] = level[t] + slope[t] + noise        with variance s2 * level_noise^2
    slope[t+1] = damping * slope[t] + noise         with variance s2 * slope_noise^2

The first state is diffuse, and s2 is concentrated out of the likelihood (Durbin and Koopman, 2012). Series are columns.
Parameters broadcast against them, so one pass of the filter serves a grid of models or one model a series.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patent_atlas.parallel import in_threads

Values = NDArray[np.float64]
MISSING = 1e8
"""The variance of a period with no observation."""
MIN_PERIODS = 4
_BLOCK = 2048


class Model(NamedTuple):
    """Each field is a number, or an array that broadcasts against one row of the series."""

    level_noise: Any
    slope_noise: Any
    damping: Any


class State(NamedTuple):
    """An estimate of level and slope, with its covariance in units of s2."""

    level: Any
    slope: Any
    level_variance: Any
    covariance: Any
    slope_variance: Any


class Fit(NamedTuple):
    """For each series, the fitted model and its objective; for each period and series, the smoothed state."""

    model: Model
    objective: Values
    level: Values
    slope: Values


def grid(level_noise: list[float], slope_noise: list[float], damping: list[float]) -> Model:
    """Every combination, one a row."""
    return Model(*np.array(list(product(level_noise, slope_noise, damping))).T[:, :, None])


def advance(state: State, model: Model) -> State:
    """The state one period later, before that period is observed."""
    shared = state.covariance + state.slope_variance
    return State(
        state.level + state.slope,
        model.damping * state.slope,
        state.level_variance + state.covariance + shared + model.level_noise**2,
        model.damping * shared,
        model.damping**2 * state.slope_variance + model.slope_noise**2,
    )


def kalman_filter(y: Values, variance: Values, model: Model) -> Iterator[tuple[State, Any, Any]]:
    """From the second period on: the filtered state, the prediction error and that error's variance.

    Two observations fix a diffuse state exactly, so the first item has no error.
    """
    step = variance[0] + variance[1] + model.level_noise**2
    spread = model.damping**2 * step + model.slope_noise**2
    state = State(y[1], model.damping * (y[1] - y[0]), variance[1], model.damping * variance[1], spread)
    yield state, None, None
    for observed, noise in zip(y[2:], variance[2:], strict=True):
        level, slope, level_variance, covariance, slope_variance = advance(state, model)
        error, total = observed - level, level_variance + noise
        level_gain, slope_gain = level_variance / total, covariance / total
        level += level_gain * error
        slope += slope_gain * error
        slope_variance -= slope_gain * covariance
        state = State(level, slope, level_gain * noise, slope_gain * noise, slope_variance)
        yield state, error, total


def likelihood(y: Values, variance: Values, model: Model, floor: float = 1e-12) -> tuple[Values, Values, State]:
    """The negative diffuse log likelihood less its constant, s2 (at least `floor`), and the last filtered state."""
    seen = variance < MISSING
    scored = seen & (seen.cumsum() > 2)
    count, squares = scored.sum(), np.zeros(np.broadcast(y[0], *model).shape)
    logs: Any = 0.0
    for (state, error, total), counts in zip(kalman_filter(y, variance, model), scored[1:], strict=True):
        last = state
        if counts:
            error *= error
            error /= total
            squares += error
            logs += np.log(total)
    scale = np.maximum(squares / max(count, 1), floor)
    return 0.5 * (squares / scale + count * np.log(scale) + logs), scale, last


def smooth(y: Values, variance: Values, model: Model) -> tuple[Values, Values]:
    """The level and slope in every period, given all periods (Rauch, Tung and Striebel)."""
    states = [state for state, _, _ in kalman_filter(y, variance, model)]
    level, slope = np.empty_like(y), np.empty_like(y)
    level[-1], slope[-1] = states[-1].level, states[-1].slope
    for period in range(len(y) - 2, 0, -1):
        now = states[period - 1]
        ahead = advance(now, model)
        level_gap, slope_gap = level[period + 1] - ahead.level, slope[period + 1] - ahead.slope
        determinant = ahead.level_variance * ahead.slope_variance - ahead.covariance**2
        pull = (ahead.slope_variance * level_gap - ahead.covariance * slope_gap) / determinant
        turn = pull + model.damping * (ahead.level_variance * slope_gap - ahead.covariance * level_gap) / determinant
        level[period] = now.level + now.level_variance * pull + now.covariance * turn
        slope[period] = now.slope + now.covariance * pull + now.slope_variance * turn
    rise, spread = level[1] - y[0], variance[0] + model.level_noise**2
    gain = model.damping * spread / (model.damping**2 * spread + model.slope_noise**2)
    slope[0] = rise + gain * (slope[1] - model.damping * rise)
    level[0] = y[0] + variance[0] / spread * (rise - slope[0])
    return level, slope


_LEVEL_NOISE, _SLOPE_NOISE, _DAMPING = [0.02, 0.5], [0.003, 0.04, 0.15, 0.7], [0.4, 0.88, 0.97, 1.0]
_REACH = ((2.4, 1.5, 1.25), (2.0, 1.4, 1.2), (0.2, 0.04, 0.015))
"""For each parameter, the step of each round of the search: a factor for the noises, an amount for the damping."""


def _fit_block(y: Values, variance: Values, jumps: bool) -> Fit:
    columns, start = np.arange(y.shape[1]), grid(_LEVEL_NOISE if jumps else [0.0], _SLOPE_NOISE, _DAMPING)
    objectives = likelihood(y, variance, start)[0]
    choice = objectives.argmin(axis=0)
    best, values = objectives[choice, columns], [field[choice, 0] for field in start]
    for reaches in zip(*_REACH, strict=True):
        for axis in (1, 2, 0) if jumps else (1, 2):
            now, reach = values[axis], reaches[axis]
            moves = np.clip([now - reach, now + reach], 0, 1) if axis == 2 else np.array([now / reach, now * reach])
            trial = Model(*(np.broadcast_to(moves if i == axis else v, moves.shape) for i, v in enumerate(values)))
            objectives = np.vstack([best, likelihood(y, variance, trial)[0]])
            choice = objectives.argmin(axis=0)
            best, values[axis] = objectives[choice, columns], np.vstack([now, moves])[choice, columns]
    return Fit(Model(*values), best, *smooth(y, variance, Model(*values)))


def fit(y: NDArray[Any], variance: Values | None = None, *, jumps: bool = True) -> Fit:
    """Fit each column by maximum likelihood, from a grid and then by a pattern search, and smooth it.

    Without `jumps` the level has no noise of its own, so all its movement is in the slope.
    """
    noise = np.ones(len(y)) if variance is None else variance
    blocks = (np.array(y[:, start : start + _BLOCK], np.float64) for start in range(0, y.shape[1] or 1, _BLOCK))
    models, *rest = zip(*in_threads(lambda block: _fit_block(block, noise, jumps), blocks), strict=True)
    return Fit(Model(*np.hstack(models)), *map(np.hstack, rest))
