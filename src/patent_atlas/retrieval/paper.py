"""The ranking of Siddharth, Li and Luo: the mean, median, minimum or maximum of a patent's cosines to the seeds."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from patent_atlas.corpus.view import Mask
from patent_atlas.errors import AtlasError
from patent_atlas.progress import log
from patent_atlas.retrieval.ranking import Ranking
from patent_atlas.retrieval.scan import CELLS, best, joined, products, stored_joined, top
from patent_atlas.retrieval.seeds import Examples
from patent_atlas.store.vectors import Floats

COMBINATIONS: dict[str, Callable[..., Any]] = {"mean": np.mean, "median": np.median, "min": np.min, "max": np.max}


def seed_vectors(seeds: Examples, weights: Mapping[str, float]) -> tuple[Floats, Mask]:
    """The seeds' joined vectors, and which seeds have any of the facets. The others are named."""
    vectors = joined({facet: seeds.vectors(facet) for facet in weights}, weights)
    present: Mask = np.any(vectors, axis=1)
    if not present.all():
        lacking = ", ".join(np.array(seeds.labels())[~present])
        message = f"These seeds have no {' or '.join(weights)} vector, so they cannot be used: {lacking}."
        if not present.any():
            raise AtlasError(message)
        log.warning(message)
    return vectors, present


def rank_by_cosine(seeds: Examples, method: str, weights: Mapping[str, float], keep: int, allowed: Mask) -> Ranking:
    """Scan with int8 products, then score the leaders exactly."""
    index, combine = seeds.index, COMBINATIONS[method]
    vectors, present = seed_vectors(seeds, weights)
    queries = vectors[present].mean(axis=0, keepdims=True) if method == "mean" else vectors[present]
    cosines = products(index, queries, weights)
    (leaders,) = best(
        index,
        list(weights),
        cosines if len(queries) == 1 else lambda block, floor=None: combine(cosines(block), axis=1, keepdims=True),
        [keep + keep // 8 + 50],
        allowed,
        queries=len(queries),
    )
    edges = np.cumsum([0, *map(index.width, weights)])[:-1]
    shares = np.empty((len(leaders), len(weights)), np.float32)
    step = max(64, min(4096, 8 * CELLS // len(queries)))
    for start in range(0, len(leaders), step):
        found = stored_joined(index, leaders[start : start + step], weights)
        # The score is a cosine to one seed, or the mean of two, so it splits exactly by facet.
        order = np.argsort(found @ queries.T, axis=1)
        places = {"min": [0], "max": [-1]}.get(method, [(len(queries) - 1) // 2, len(queries) // 2])
        shares[start : start + step] = np.add.reduceat(found * queries[order[:, places]].mean(axis=1), edges, axis=1)
    scores = shares.sum(axis=1)
    return Ranking(leaders, scores, dict(zip(weights, shares.T, strict=True))).take(top(scores, keep, leaders))
