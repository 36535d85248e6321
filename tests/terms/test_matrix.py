import random
from collections import Counter
from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.stats import entropy
from sklearn.feature_extraction.text import CountVectorizer

from helpers import build_directly, project_of
from patent_atlas import Atlas
from patent_atlas.errors import AtlasError
from patent_atlas.terms.matrix import TermMatrix


def matrix_of(atlas):
    return TermMatrix(atlas.store.snapshot("tfidf_matrix"))


def dense(sparse, width):
    rows = np.zeros((len(sparse.indptr) - 1, width), int)
    rows[np.repeat(np.arange(len(rows)), np.diff(sparse.indptr)), sparse.terms] = sparse.counts
    return rows


@pytest.fixture(scope="module")
def salad(tmp_path_factory, corpora):
    """Random runs of nouns over three years, built in small chunks, with the n-grams of each text by position."""
    draw = random.Random(0)
    nouns = ["valve", "rotor", "sensor", "gasket", "nozzle", "piston", "pump", "magnet", "cable"]
    runs = [[draw.choices(nouns, k=draw.randint(1, 5)) for _ in range(draw.randint(1, 4))] for _ in range(450)]
    texts = ["".join(" ".join(run) + draw.choice([" of ", ", ", " 7 "]) for run in each) for each in runs]
    rows = [
        {"id": f"doc-{n:03}", "date": date(2018 + n // 150, 1 + n % 12, 1), "text": f"{text} {n}"}
        for n, text in enumerate(texts)
    ]
    settings = {"build": {"chunk_rows": 100}, "terms": {"features": 20, "min_families": 8, "recent_years": 1}}
    atlas = corpora.build_table(tmp_path_factory.mktemp("salad") / "project", rows, **settings)
    grams = [
        [
            (" ".join(run[start:end]), place, start, end)
            for place, run in enumerate(each)
            for start in range(len(run))
            for end in range(start + 1, min(start + 3, len(run)) + 1)
        ]
        for each in runs
    ]
    return atlas, rows, grams


def plain_weights(matrix, grams):
    labels = {label: term for term, label in enumerate(matrix.labels(range(len(matrix.keys))))}
    own = np.zeros((len(grams), len(labels)))
    for row, found in enumerate(grams):
        kept = [gram for gram in found if gram[0] in labels]
        for label, run, start, end in kept:
            covered = any(r == run and s <= start and end <= e and e - s > end - start for _, r, s, e in kept)
            own[row, labels[label]] += not covered
    weights = own * (np.log(len(grams) / matrix.document_frequency) + 1)
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


def test_counts_and_postings_match_scikit_learn(salad):
    atlas, rows, grams = salad
    matrix, peer = matrix_of(atlas), CountVectorizer(analyzer=lambda found: [gram[0] for gram in found], min_df=2)
    expected = peer.fit_transform(grams).toarray()
    labels = matrix.labels(range(len(matrix.keys)))
    assert sorted(labels) == list(peer.get_feature_names_out())
    expected = expected[:, [peer.vocabulary_[label] for label in labels]]
    order = np.random.default_rng(0).integers(0, len(rows), 600)
    np.testing.assert_array_equal(dense(matrix.counts(order), len(labels)), expected[order])
    np.testing.assert_array_equal(dense(matrix.count([row["text"] for row in rows]), len(labels)), expected)
    np.testing.assert_array_equal(matrix.words, [len(label.split()) for label in labels])
    for term in range(len(labels)):
        positions, counts = matrix.postings(term)
        np.testing.assert_array_equal(positions, np.flatnonzero(expected[:, term]))
        np.testing.assert_array_equal(counts, expected[positions, term])
    assert [matrix.find(label.upper() + "S") for label in labels[:30]] == list(range(30))
    assert (
        len(matrix.counts([]).terms) == len(matrix.count([]).terms) == len(matrix.count(["unheard words"]).terms) == 0
    )


def test_weights_count_nested_terms_once(salad):
    atlas, _, grams = salad
    matrix = matrix_of(atlas)
    expected = plain_weights(matrix, grams)
    found = np.zeros_like(expected)
    for terms, cells in matrix.scan(np.ones(matrix.size, bool)):
        found[cells["position"], terms] = matrix.weights(terms, cells)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_features_are_the_top_by_each_measure_and_the_admitted(salad):
    atlas, rows, grams = salad
    matrix, features = matrix_of(atlas), atlas.store.snapshot("reduced_features").table()
    weights = plain_weights(matrix, grams)
    used = weights.any(axis=0)
    spread = np.zeros(len(used))
    spread[used] = entropy(weights[:, used])
    kept = set()
    for name, values in {"mean": weights.mean(axis=0), "variance": weights.var(axis=0), "entropy": spread}.items():
        np.testing.assert_allclose(features[name], values[features["term_id"]], rtol=1e-4, atol=1e-6)
        kept |= set(np.argsort(-values)[:20])
    months = np.array([row["date"].year * 12 + row["date"].month - 1 for row in rows])
    admitted = {}
    for term in range(len(used)):
        seen = months[matrix.postings(term)[0]]
        if found := [month for month in sorted(seen) if ((seen <= month) & (seen > month - 12)).sum() >= 8]:
            admitted[term] = date(found[0] // 12, found[0] % 12 + 1, 1)
    assert dict(features.drop_nulls("admitted").select("term_id", "admitted").rows()) == admitted
    assert set(features["term_id"]) == kept | set(admitted)
    assert set(admitted) - kept
    assert features.height < len(used)


def test_monthly_series_count_presence(salad):
    atlas, rows, grams = salad
    matrix, series = matrix_of(atlas), atlas.store.snapshot("term_series")
    labels, months = matrix.labels(series.array("term_ids")), series.table()
    days = months["month"].gather(np.repeat(np.arange(months.height), months["terms"]))
    present = [{gram[0] for gram in each} for each in grams]
    expected = Counter((row["date"], label) for row, each in zip(rows, present, strict=True) for label in each)
    found = dict(zip(zip(days, labels, strict=True), series.array("counts").tolist(), strict=True))
    features = set(labels)
    assert found == {cell: count for cell, count in expected.items() if cell[1] in features}


def test_a_large_count_and_the_commonest_spelling(of_texts):
    matrix = matrix_of(of_texts(["Fuel cells. " * 300, "A fuel cell of a café.", "The cafe."]))
    term = matrix.find("fuel cell")
    assert matrix.postings(term)[1].tolist() == [300, 1]
    assert matrix.labels([term, matrix.find("CAFÉS")]) == ["fuel cells", "cafe"]


@pytest.mark.parametrize(("count", "width"), [(127, 6), (128, 8)])
def test_postings_widen_only_when_a_later_text_needs_it(tmp_path, count, width):
    texts = {"2020": "A valve.", "2021": "Valve. " * count}
    rows = [{"id": year, "date": f"{year}-01-07", "abstract": text} for year, text in texts.items()]
    atlas = project_of(tmp_path, rows, corpus={"first_year": 2020})
    build_directly(atlas, "tfidf_matrix")
    cells = matrix_of(atlas).cells
    assert (cells.itemsize, cells["count"].tolist(), (cells["use"] >> 1).tolist()) == (width, [1, count], [1, count])


def test_stop_lists_are_edited_in_settings_and_files(of_texts):
    texts = [f"A brass widget rack, a steel pipe and a novel method of the present disclosure {n}." for n in range(3)]
    atlas = of_texts(texts, stop_everywhere=["Brass", "-novel"], stop_alone=["widgets"], stop_phrases=["steel pipes"])
    matrix = matrix_of(atlas)
    assert sorted(matrix.labels(range(len(matrix.keys)))) == ["novel", "pipe", "rack", "steel", "widget rack"]

    settings = atlas.root / "atlas.toml"
    settings.write_text(settings.read_text().replace('["steel pipes"]', '"phrases.txt"'))
    atlas = Atlas.open(atlas.root)
    with pytest.raises(AtlasError, match=r"terms\.stop_phrases"):
        build_directly(atlas, "tfidf_matrix", years=[2020])
    for entry, other in (("widget rack", "steel pipe"), ("steel pipe", "widget rack")):
        (atlas.root / "phrases.txt").write_text(f"# Ours\n{entry}\n")
        steps = build_directly(atlas, "tfidf_matrix", years=[2020])
        assert steps.filter(action="built")["asset"].to_list()[-1:] == ["tfidf_matrix"]
        assert steps.filter(asset="term_counts")["action"].item() == "reused"
        assert matrix_of(atlas).find(entry) is None
        assert matrix_of(atlas).find(other) is not None


def test_other_types_undated_rows_and_empty_years(tmp_path):
    patents = [
        {"id": "1", "date": "2020-01-07", "title": "Oil pump", "abstract": "One."},
        {"id": "2", "date": "2023-01-03", "title": "Oil pump", "abstract": "Two."},
        {"id": "3", "date": None, "title": "Oil pump"},
        {"id": "4", "date": "2023-01-03"},
        {"id": "D5", "date": "2023-01-03", "title": "Oil pump", "type": "design"},
    ]
    atlas = project_of(tmp_path, patents, corpus={"first_year": 2020})
    build_directly(atlas, "term_trends")
    matrix = matrix_of(atlas)
    assert (matrix.size, matrix.documents) == (5, 3)
    assert np.diff(matrix.counts(range(5)).indptr).tolist() == [3, 3, 3, 0, 0]
    assert atlas.store.snapshot("term_series").table().select(pl.sum("families")).item() == 2
    assert atlas.terms("popular").select("term", "families").rows() == [("oil pump", 3)]
