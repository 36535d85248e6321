import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patent_atlas import AtlasError
from patent_atlas.evaluation.classification import EMBEDDINGS, combine, evaluate_classification, scores, split_families


def test_the_table_shows_which_facets_know_the_class(indexed):
    rows = evaluate_classification(indexed)
    assert rows["embedding"].to_list() == list(EMBEDDINGS)
    top = dict(rows.select("embedding", "top_1").iter_rows())
    assert min(top["A"], top["B"], top["[A,B,C]"]) > 0.9 > 0.7 > top["C"]
    assert rows["dimensions"].to_list() == [16] * 7 + [32] * 3 + [48]


def test_bad_requests_are_explained(indexed):
    with pytest.raises(AtlasError, match="at least 10"):
        evaluate_classification(indexed, sample=5)
    with pytest.raises(AtlasError, match="class or subclass"):
        evaluate_classification(indexed, level="section")


@given(st.integers(0, 10**6))
def test_a_family_lies_on_one_side_of_the_split(seed):
    random = np.random.default_rng(seed)
    family = np.concatenate([np.arange(200), random.integers(200, size=100)])
    parts = split_families(family, random)
    assert (np.sum(parts, axis=0) == 1).all()
    assert [len(set(family[part])) for part in parts] == [160, 20, 20]


def test_only_present_facets_of_one_length_are_summed():
    facets = {"A": np.ones((2, 3)), "B": np.full((2, 4), 2.0), "C": np.zeros((2, 0))}
    assert [name for name in EMBEDDINGS if combine(name, facets) is not None] == ["A", "B", "[A,B]"]
    assert combine("A+B", {**facets, "A": np.ones((2, 4))}).tolist() == [[3] * 4] * 2


def test_scores_by_hand():
    logits = np.array([[2.0, 1, -1], [-1, -2, -3]])
    labels = np.array([[True, False, True], [False, True, False]])
    expected = {"top_1": 1 / 2, "top_5": 1, "top_10": 1, "precision": 1 / 2, "recall": 1 / 3, "f1": 2 / 5}
    assert scores(logits, labels) == pytest.approx(expected)
