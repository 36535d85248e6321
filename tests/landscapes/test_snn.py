from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patent_atlas.landscapes.definition import SnnOptions
from patent_atlas.landscapes.google import centre_and_spread, confidence, distances
from patent_atlas.landscapes.snn import SnnParameters, snn_clusters


def plain_snn(between, k, eps, min_points):
    seeds = range(len(between))
    near = [set(sorted((j for j in seeds if j != i), key=lambda j: (between[i][j], j))[:k]) for i in seeds]

    def similarity(i, j):
        return len(near[i] & near[j]) if i in near[j] and j in near[i] else 0

    linked = [[j for j in seeds if j != i and similarity(i, j) >= eps] for i in seeds]
    core = [i for i in seeds if len(linked[i]) >= min_points]
    cluster = {}
    for start in core:
        if start not in cluster:
            number, pending = len(set(cluster.values())), [start]
            while pending:
                cluster[seed := pending.pop()] = number
                pending += [j for j in linked[seed] if j in core and j not in cluster]

    def label(i):
        votes = Counter(cluster[j] for j in linked[i] if j in cluster)
        return cluster[i] if i in cluster else min(votes, key=lambda c: (-votes[c], c), default=-1)

    return [label(i) for i in seeds]


@given(
    st.integers(1, 90),
    st.integers(0, 999),
    st.none() | st.integers(1, 12),
    st.none() | st.integers(0, 6),
    st.none() | st.integers(0, 6),
    st.sampled_from(["cosine", "manhattan"]),
)
def test_clusters_equal_the_plain_algorithm(count, seed, k, eps, min_points, metric):
    random = np.random.default_rng(seed)
    points = (random.normal(size=(4, 3))[random.integers(4, size=count)] + random.normal(size=(count, 3)) / 3).round(1)
    between = distances(points.astype(np.float32), points.astype(np.float32), metric)
    chosen = SnnParameters.for_seeds(count, k, eps, min_points)
    assert snn_clusters(between, chosen).tolist() == plain_snn(between, chosen.k, chosen.eps, chosen.min_points)


def test_defaults_follow_the_paper_and_a_given_eps_is_used():
    assert SnnParameters.for_seeds(233) == SnnParameters(7, 3, 3)
    assert SnnParameters.for_seeds(233, eps=5) == SnnParameters(7, 5, 3)
    assert SnnParameters.for_seeds(15) == SnnParameters.for_seeds(16) == SnnParameters(2, 1, 1)


def test_confidence_falls_with_distance():
    assert confidence(np.array([0, 0.2, 0.4]), 0.2) == pytest.approx([1, 0.5, 0.2])


@pytest.mark.parametrize("metric", ["cosine", "manhattan"])
@pytest.mark.parametrize("centre", ["centroid", "medoid"])
def test_spread_leaves_each_member_out(centre, metric):
    members = np.random.default_rng(1).normal(1, size=(7, 5)).astype(np.float32)
    members /= np.linalg.norm(members, axis=1, keepdims=True)
    options = SnnOptions(centre=centre, metric=metric)
    expected = [
        distances(members[[i]], centre_and_spread(np.delete(members, i, axis=0), options)[0][None], metric).item()
        for i in range(7)
    ]
    assert centre_and_spread(members, options)[1] == pytest.approx(expected, abs=1e-5)
