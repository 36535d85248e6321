import subprocess
import sys
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from helpers import SHARED, command, needs_shared
from patent_atlas import trends
from patent_atlas.errors import AtlasError
from patent_atlas.evaluation.forecasts import Trial, back_test, evaluate_forecasts
from patent_atlas.terms.forecasting import MODELS, History, predict, seasonal_factors

SEASON = np.array([0.8, 1.0, 1.0, 1.2])


@pytest.mark.parametrize("model", MODELS)
def test_rows_are_the_history_then_the_steps(planted, corpora, model):
    rows = trends.forecast(planted, ["quantum teapots", "gravity zipper"], model=model, steps=3, period="year")
    teapot = rows.filter(term="quantum teapots")
    years = [row["date"].year for row in corpora.planted_rows() if "quantum teapot" in row["text"]]
    assert teapot["period"].to_list() == [date(year, 1, 1) for year in range(2012, 2023)]
    assert teapot["observed"].to_list() == [years.count(year) for year in range(2012, 2020)] + [None] * 3
    ahead = rows.drop_nulls("forecast")
    assert (ahead.height, rows["smoothed"].count()) == (6, 16)
    assert ((ahead["low"] >= 0) & (ahead["low"] <= ahead["forecast"]) & (ahead["forecast"] < ahead["high"])).all()


@pytest.mark.parametrize("model", MODELS)
def test_the_shortest_and_emptiest_histories(model):
    counts = np.array([[0, 0, 0, 0], [0, 0, 0, 9], [5, 5, 5, 5], [1, 9, 0, 4]], float).T
    for totals in (np.full(4, 10.0), np.array([10.0, 0, 0, 10])):
        assert np.isfinite(predict(History(counts, totals, 4), 5, model)).all()


@pytest.mark.parametrize("model", ["state-space", "holt-winters"])
def test_steps_are_consecutive_and_seasonal(model):
    totals = 50_000 * np.tile(SEASON, 12)
    counts = totals * np.linspace(0.02, 0.05, 48)
    found = predict(History(counts[:42, None].round(), totals[:42], 4), 6, model)
    np.testing.assert_allclose(found.point[:, 0], counts[42:], rtol=0.08)


def test_seasons_are_found_only_where_they_are():
    np.testing.assert_allclose(seasonal_factors(900 * np.tile(SEASON, 5)[:18], 4, 3)[-3:], [1, 1.2, 0.8], atol=1e-6)
    noise = np.random.default_rng(0).poisson(30, 96).astype(float)
    assert np.ptp(seasonal_factors(noise, 12, 1)) < 0.1


def test_intervals_hold_their_share_of_drifting_counts():
    random = np.random.default_rng(0)
    totals = random.poisson(20_000 * np.tile(SEASON, 12) * 1.01 ** np.arange(48)).astype(float)
    shares = 0.003 * np.exp(random.normal(0, 0.005, (48, 200)).cumsum(axis=0).cumsum(axis=0))
    counts = random.poisson(shares * totals[:, None]).astype(float)
    trials = [Trial(History(counts[:end], totals[:end], 4), counts[end : end + 5]) for end in (30, 43)]
    ours, naive = back_test(trials, ["state-space", "naive"]).iter_rows(named=True)
    assert 0.75 < ours["coverage"] < 0.88
    assert ours["mase"] < 0.8 * naive["mase"]


def test_scaled_error_by_hand():
    trial = Trial(History(np.array([[1.0], [3], [2], [5]]), np.full(4, 9.0), 4), np.array([[6], [1]]))
    row = back_test([trial], ["naive"]).row(0, named=True)
    assert (row["mase_1"], row["mase_2"], row["mase"], row["coverage"]) == (0.5, 2, 1.25, 0.5)


def test_the_back_test_sees_nothing_after_its_end(planted, corpora, tmp_path):
    earlier = corpora.build_table(tmp_path / "p", [row for row in corpora.planted_rows() if row["date"].year <= 2016])
    options = {"models": ["naive", "state-space"], "origins": 3, "count": 30}
    found = evaluate_forecasts(planted, end=2016, **options)
    assert_frame_equal(found, evaluate_forecasts(earlier, **options))
    assert found.select("model", "forecasts").rows() == [("state-space", 450), ("naive", 450)]


@pytest.mark.parametrize(
    ("terms", "options", "message"),
    [
        ("warp drive", {}, "not a term of this corpus"),
        ([], {}, "Name at least one"),
        ("valve", {"model": "oracle"}, "Choose state-space"),
        ("valve", {"steps": 0}, "Ask for 1 to"),
        ("valve", {"level": 80}, "between 0 and 1"),
        ("valve", {"end": "2012-06"}, "4 whole periods"),
    ],
)
def test_mistakes_are_named(planted, terms, options, message):
    with pytest.raises(AtlasError, match=message):
        trends.forecast(planted, terms, **options)


def test_the_command(planted):
    done = command(planted.root, "forecast", "quantum teapot", "--to", "2018", "--steps", 2, "--format", "csv")
    rows = pl.read_csv(done.stdout.encode()).drop_nulls("forecast")
    assert rows["period"].to_list() == ["2019-01-01", "2019-04-01"]


def test_plain_queries_import_nothing_heavy(planted):
    script = (
        f"import sys; from patent_atlas import Atlas; atlas = Atlas.open({str(planted.root)!r});"
        "atlas.terms('emerging', cpc='H01M', index='net-growth'); atlas.forecast('valve');"
        "print(*{'numba', 'scipy', 'matplotlib', 'statsmodels', 'torch', 'dagster', 'nltk'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""


@needs_shared
def test_the_record_on_real_series():
    table = pl.read_csv(SHARED / "pygrams" / "uspto_full_74_series.csv").drop("term", "group").to_numpy().T * 1.0
    trials = [Trial(History(table[:end, 1:], table[:end, 0], 4), table[end : end + 5, 1:]) for end in range(28, 50)]
    ours, naive = back_test(trials, ["state-space", "naive"]).iter_rows(named=True)
    assert ours["mase"] < 0.78 * naive["mase"]
    assert 0.72 < ours["coverage"] < 0.88
