import json
from datetime import date

import numpy as np
import polars as pl
import pytest

from helpers import command, topic
from patent_atlas import AtlasError
from patent_atlas.evaluation.retrieval import evaluate_retrieval, rank_metrics
from patent_atlas.retrieval import scan
from patent_atlas.retrieval.index import SearchIndex


@pytest.fixture(scope="module")
def index(built):
    return SearchIndex.open(built)


@pytest.fixture(scope="module")
def turbines(built):
    return topic(built, "F03D")


@pytest.mark.parametrize("facets", [None, ["text"], ["citation", "inventor"]])
@pytest.mark.parametrize("method", ["mean", "median", "min", "max"])
def test_the_papers_methods_equal_their_formula(built, index, turbines, method, facets):
    weights = built.settings.retrieval.weights(index.facets(facets))
    vectors = np.hstack(
        [index.vectors(facet, np.arange(index.size)) * weight**0.5 for facet, weight in weights.items()]
    )
    present = vectors.any(axis=1)
    vectors[present] /= np.linalg.norm(vectors[present], axis=1, keepdims=True)
    seeds = [position for position in map(index.find, turbines[40:46]) if present[position]]
    expected = getattr(np, method)(vectors @ vectors[seeds].T, axis=1)
    expected[seeds] = expected[~present] = -np.inf

    found = built.similar(index.ids(seeds), method=method, facets=facets, top=40)
    assert found["score"].to_numpy() == pytest.approx(np.sort(expected)[::-1][:40], abs=1e-5)
    assert found["score"].to_numpy() == pytest.approx(expected[list(map(index.find, found["patent_id"]))], abs=1e-5)


def test_the_scan_keeps_each_columns_best_across_blocks(index):
    queries, allowed = index.vectors("text", np.array([3, 500, 900])), np.arange(index.size) % 3 > 0
    score = scan.products(index, queries, {"text": 1.0})
    found = scan.best(index, ["text"], score, [5, 1, 60], allowed)
    scores = np.vstack(scan.scan(index, ["text"], 3, lambda start, block: score(block)))
    assert scores == pytest.approx(index.vectors("text", np.arange(index.size)) @ queries.T, abs=0.01)
    for column, keep in enumerate([5, 1, 60]):
        order = np.argsort(-scores[:, column], kind="stable")
        assert found[column].tolist() == order[allowed[order]][:keep].tolist()


@pytest.mark.parametrize("position", [3, 500, 900, 1100])
def test_skipping_the_last_facet_loses_no_leader(built, index, position):
    weights = built.settings.retrieval.weights(index.facets(None))
    score = scan.products(index, scan.stored_joined(index, np.array([position]), weights), weights)
    full = np.vstack(scan.scan(index, list(weights), 1, lambda start, block: score(block)))[:, 0]
    floor = np.sort(full)[-20:][:1]
    pruned = np.vstack(scan.scan(index, list(weights), 1, lambda start, block: score(block, floor)))[:, 0]
    assert np.array_equal(np.maximum(pruned, floor), np.maximum(full, floor))
    assert (pruned != full).mean() > 0.5


@pytest.mark.parametrize("count", [1, 2, 15])
def test_auto_finds_the_planted_topic_and_explains_it(built, turbines, count):
    seeds = turbines[30 : 30 + count]
    found = built.similar(seeds, top=30)
    assert found["patent_id"].is_in(turbines).mean() > 0.9
    assert not set(found["patent_id"]) & set(seeds)
    assert found["family"].is_unique().all()
    assert found.select(pl.sum_horizontal(pl.col("^from_.*$"))).to_series().to_numpy() == pytest.approx(
        found["score"], abs=1e-4
    )
    assert set(found["nearest_seed"]) <= set(seeds)


def test_shared_citations_and_inventors_are_true(built, index, turbines):
    seeds = turbines[30:36]

    def linked(table, column, ids):
        return set(index.corpus.rows(table, list(map(index.find, ids)), [column])[column])

    found = built.similar(seeds, top=25)
    for hit in found.iter_rows(named=True):
        for listed, table, column in (
            ("shared_citations", "citations", "cited_id"),
            ("shared_inventors", "inventors", "name"),
        ):
            shared = linked(table, column, [hit["patent_id"]]) & linked(table, column, seeds)
            assert set(hit[listed]) <= shared and len(hit[listed]) == min(3, len(shared))
        assert set(hit["cites_seeds"]) <= linked("citations", "cited_id", [hit["patent_id"]]) & set(seeds)
        assert all(hit["patent_id"] in linked("citations", "cited_id", [seed]) for seed in hit["cited_by_seeds"])
    assert found["shared_inventors"].list.len().sum() and found["shared_phrases"].list.len().min()


def test_order_spelling_and_repeats_of_seeds_change_nothing(built, turbines, tmp_path):
    seeds = turbines[10:14]
    (tmp_path / "seeds.txt").write_text(f"US {int(seeds[0]):,} B2\n{seeds[1]}\n")
    assert built.similar([seeds[3], tmp_path / "seeds.txt", int(seeds[2]), f"US{seeds[3]}B1"]).equals(
        built.similar(seeds)
    )


def test_free_text_finds_its_topic(built):
    found = built.similar(text="a kettle that brews espresso coffee", top=10)
    assert found["patent_id"].is_in(topic(built, "A47J")).all()


def test_negatives_push_their_kind_down(built, turbines):
    drills = topic(built, "E21B")
    seeds = turbines[:3] + drills[:3]
    before, after = (built.similar(seeds, negatives=negatives, top=60) for negatives in (None, drills[3:23]))
    assert after["patent_id"].is_in(drills).mean() < before["patent_id"].is_in(drills).mean()
    assert not set(after["patent_id"]) & set(drills[3:23])


@pytest.mark.parametrize("method", ["auto", "mean"])
def test_filters_apply_before_the_cut(built, turbines, method):
    found = built.similar(turbines[:5], method=method, cpc="a01g", start="2018", end="2023-06", top=15)
    assert found.height == 15
    assert found["patent_id"].is_in(topic(built, "A01G")).all()
    assert found["date"].is_between(date(2018, 1, 1), date(2023, 6, 30)).all()


def test_duplicate_stray_and_unknown_seeds_are_named(built, index, turbines, caplog):
    twin = next(each for each in turbines if index.family[index.find(each)] != index.find(each))
    original, stray = index.ids([index.family[index.find(twin)]])[0], topic(built, "A47J")[5]
    built.similar([*turbines[:9], original, twin, stray, "7,487,066"])
    notes = {
        word: next(line for line in caplog.messages if word in line) for word in ("continuations", "little", "cannot")
    }
    assert twin in notes["continuations"] and notes["little"].endswith(f": {stray}.") and "7487066" in notes["cannot"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["7487066"], "7487066 (not in the corpus)"),
        ([], "at least one seed"),
        (["missing.csv"], "missing.csv does not exist"),
        (["90000005", "--facets", "claims"], "no facet named 'claims'"),
        (["90000005", "--cpc", "Z99"], "No patent matches"),
        (["90000005", "--not", "90000005"], "both a seed and a negative"),
        (["90000005", "--method", "mean", "--not", "90000006"], "cannot use negative"),
        (["--seed-term", "unheard of"], "No patent has the term"),
    ],
)
def test_mistakes_get_one_clear_message(built, arguments, message):
    result = command(built.root, "similar", *arguments)
    assert result.exit_code == 1 and message in result.stderr and not result.stdout


def test_too_many_seeds_are_refused(built):
    with pytest.raises(AtlasError, match="seeds"):
        built.similar(range(5_000_000, 6_000_000))


def test_the_command_prints_the_apis_rows(built, turbines):
    printed = json.loads(command(built.root, "similar", *turbines[:3], "--top", 5, "--format", "json").stdout)
    assert [row["patent_id"] for row in printed] == built.similar(turbines[:3], top=5)["patent_id"].to_list()


def test_collaborators_are_near_but_not_yet_co_inventors(built, index):
    people = pl.concat(index.corpus.scans("inventors")).collect()
    name = people["name"].value_counts().sort("count", "name")["name"][-1]
    known = people.filter(pl.col("position").is_in(people.filter(name=name)["position"].implode()))["name"]
    found = built.collaborators(name, top=10)
    assert found.height == 10 and not set(found["inventor"]) & set(known)


def test_rank_metrics_follow_their_definitions():
    metrics = rank_metrics(np.array([7, 1, 8, 2]), np.array([7, 8, 9]), candidates=15)
    assert metrics["mean_average_precision"] == pytest.approx((1 + 2 / 3) / 3)
    assert metrics["log_rank_area"] == pytest.approx(np.log10([1, 3, 10]).mean())
    assert metrics["recall_100"] == pytest.approx(2 / 3)


def test_evaluation_compares_methods_on_cpc_groups_or_a_known_set(built, turbines):
    for known in (None, turbines):
        scores = evaluate_retrieval(built, known, trials=2, methods=["auto", "min"])["mean_average_precision"]
        assert scores[0] > 0.9 and scores[0] >= scores[1]
