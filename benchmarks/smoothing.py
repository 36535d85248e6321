"""Fitting and smoothing 54-quarter series: the batched filter against the same model in statsmodels."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from statsmodels.tsa.statespace.mlemodel import MLEModel

from benchmarks.forecasts import real_series
from benchmarks.harness import measure
from patent_atlas.terms import smoothing

TERMS, PEER_TERMS = 100_000, 148


class DampedTrend(MLEModel):  # type: ignore[misc]
    """Our model at statsmodels' fastest: the scale is concentrated out and the start is approximately diffuse."""

    start_params = (0.3, 0.1, 0.9)

    def __init__(self, series: Any) -> None:
        super().__init__(series, k_states=2, initialization="approximate_diffuse", loglikelihood_burn=2)
        self["design"], self["obs_cov"], self["selection"] = [1, 0], [1], np.eye(2)
        self["transition"] = [[1, 1], [0, 1]]
        self.ssm.filter_concentrated = True

    def update(self, params: Any, **options: Any) -> None:
        level, slope, damping = super().update(params, **options)
        self["state_cov"], self["transition", 1, 1] = np.diag([level**2, slope**2]), damping


def _peer(series: Any) -> tuple[Any, Any]:
    model = DampedTrend(series)
    with warnings.catch_warnings(action="ignore"):
        params = model.fit(disp=False, return_params=True, bounds=[(1e-4, 50), (1e-4, 50), (0, 1)])
        return params, model.smooth(params, return_ssm=True).smoothed_state[0]


def run(data: Path, work: Path) -> pl.DataFrame:
    """The series are Poisson draws around the 74 real ones at several sizes. Quality is the likelihood reached."""
    counts, _ = real_series(data)
    random = np.random.default_rng(0)
    series = random.poisson(counts[:, np.arange(TERMS) % counts.shape[1]] * random.uniform(0.1, 3, TERMS))
    few, ones = series[:, :PEER_TERMS].astype(float), np.ones(len(series))
    ours = measure(lambda: smoothing.fit(series), repeats=2)
    peer = measure(lambda: [_peer(each) for each in few.T])
    params, levels = (np.array(each).T for each in zip(*peer.value, strict=True))
    objectives = ours.value.objective[:PEER_TERMS], smoothing.likelihood(few, ones, smoothing.Model(*params))[0]
    gap = np.abs(ours.value.level[:, :PEER_TERMS] - levels).mean(axis=0) / few.mean(axis=0)
    each = ours.seconds / TERMS, peer.seconds / PEER_TERMS
    return pl.DataFrame(
        {
            "method": ["ours", "statsmodels, one core"],
            "series": [TERMS, PEER_TERMS],
            "ms_a_series": [1000 * seconds for seconds in each],
            "speed_over_statsmodels_on_two_cores": [each[1] / 2 / each[0], 0.5],
            "mean_negative_log_likelihood": [float(objective.mean()) for objective in objectives],
            "mean_relative_gap_of_levels": [float(gap.mean()), 0.0],
            "peak_gib": [ours.peak_gib, peer.peak_gib],
        }
    )
