import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from statsmodels.tsa.statespace.mlemodel import MLEModel

from helpers import SHARED, needs_shared
from patent_atlas.terms import emergence, smoothing
from patent_atlas.terms.smoothing import Model


def walks(seed, periods=30, series=3):
    random = np.random.default_rng(seed)
    trend = random.normal(0, 0.3, (periods, series)).cumsum(axis=0).cumsum(axis=0)
    return 50 + trend + random.normal(0, 2, (periods, series))


def log_det_s(periods, model):
    """The term of the diffuse likelihood that pyGrams leaves out, from the model's dense covariance."""
    transition = np.array([[1, 1], [0, model.damping]])
    design = np.array([np.linalg.matrix_power(transition, t)[0] for t in range(periods)])
    covariance = np.eye(periods)
    for shock in range(1, periods):
        effect = np.vstack([np.zeros((shock, 2)), design[: periods - shock]]) * model[:2]
        covariance += effect @ effect.T
    return np.linalg.slogdet(design.T @ np.linalg.solve(covariance, design))[1]


@given(st.integers(0, 99), st.floats(0.01, 2), st.floats(0.01, 1), st.floats(0.1, 1))
def test_filter_and_smoother_agree_with_statsmodels(seed, level_noise, slope_noise, damping):
    y, model = walks(seed, series=1), Model(level_noise, slope_noise, damping)
    variance = np.random.default_rng(seed).uniform(0.3, 3, len(y))
    objective, scale, _ = smoothing.likelihood(y, variance, model)
    peer = MLEModel(y, k_states=2, initialization="diffuse")
    peer["design"], peer["transition"], peer["selection"] = [1, 0], [[1, 1], [0, damping]], np.eye(2)
    peer["obs_cov"] = scale * variance[None, None]
    peer["state_cov"] = scale * np.diag([level_noise**2, slope_noise**2])
    expected = peer.ssm.smooth()
    found = np.array(smoothing.smooth(y, variance, model))[..., 0]
    np.testing.assert_allclose(found, expected.smoothed_state, rtol=1e-6, atol=1e-6)
    constant = (len(y) - 2) / 2 * np.log(2 * np.pi)
    assert objective[0] + constant == pytest.approx(-expected.llf_obs[2:].sum())


def test_the_fit_is_close_to_an_optimisers():
    y, ones = walks(0, 40, 6), np.ones(40)
    fit = smoothing.fit(y)
    for column in range(y.shape[1]):
        best = minimize(
            lambda values, series: smoothing.likelihood(series, ones, Model(*values))[0][0],
            [field[column] for field in fit.model],
            args=(y[:, [column]],),
            bounds=[(1e-4, 50), (1e-4, 50), (0, 1)],
        )
        assert fit.objective[column] < best.fun + 0.3


def test_a_series_is_fitted_alike_in_any_batch():
    y = walks(1, 12, 2100)
    np.testing.assert_allclose(smoothing.fit(y).level[:, -3:], smoothing.fit(y[:, -3:]).level)


def test_zeros_lines_and_gaps():
    line = np.arange(12.0) * 3 + 5
    y, variance = np.column_stack([np.zeros(12), line]), np.ones(12)
    y[5], variance[5] = 0, smoothing.MISSING
    np.testing.assert_allclose(smoothing.fit(y, variance).level, np.column_stack([np.zeros(12), line]), atol=1e-3)
    assert smoothing.fit(np.zeros((12, 0))).level.shape == (12, 0)


@needs_shared
def test_parity_with_pygrams():
    reference = json.loads((SHARED / "pygrams" / "series_reference.json").read_text())
    totals = np.array(reference["totals"], float)
    ones, ours, theirs = np.ones(len(totals)), [], []
    for series in reference["series"]:
        y, kalman = np.array(series["counts"], float)[:, None], series["kalman"]
        model = Model(*(kalman["params"][name] for name in ("sigma_level", "sigma_slope", "delta")))
        level, slope = smoothing.smooth(y, ones, model)
        np.testing.assert_allclose(level[:, 0], kalman["level"], atol=1e-5)
        np.testing.assert_allclose(slope[:, 0], kalman["slope"], atol=1e-5)
        objective = smoothing.likelihood(y, ones, model)[0][0]
        assert objective - log_det_s(len(y), model) / 2 == pytest.approx(kalman["objective"], abs=1e-5)
        assert emergence.net_growth(level, slope)[0] == pytest.approx(kalman["net_growth"], abs=1e-5)
        assert emergence.porter_score(y, totals)[0] == pytest.approx(series["raw"]["porter"])
        assert emergence.porter_score(level.clip(0), totals)[0] == pytest.approx(kalman["porter"], abs=1e-5)
        ours.append(smoothing.fit(y).objective[0])
        theirs.append(objective)
    assert np.mean(ours) < np.mean(theirs) + 0.1
