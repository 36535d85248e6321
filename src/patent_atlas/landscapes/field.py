"""The default landscape: the default ranking, cut where the field ends, and grouped into clusters."""

from collections.abc import Sequence

import numpy as np

from patent_atlas.corpus.view import Mask, Positions
from patent_atlas.landscapes.confidence import confidence, held_out_ranks
from patent_atlas.landscapes.expansion import Expansion
from patent_atlas.retrieval.auto import CORE, fitted, gather_pool, kinds_of_evidence, rank_pool
from patent_atlas.retrieval.evidence import Pool
from patent_atlas.retrieval.search import first_of_families
from patent_atlas.retrieval.seed_review import seed_states
from patent_atlas.retrieval.seeds import Examples
from patent_atlas.retrieval.text_space import k_means, main_axes
from patent_atlas.settings.landscapes import LandscapeSettings

MAX_CLUSTERS = 8


def expand_to_field(
    seeds: Examples,
    negatives: Examples,
    facets: Sequence[str],
    limits: LandscapeSettings,
    allowed: Mask,
    unfiltered: Mask,
) -> Expansion:
    """Find the field in the whole corpus, then keep the `allowed` part of it; a filter does not change its extent.

    The pool of candidates grows until it is several times the field, so that the field's edge lies inside it.
    """
    index, size = seeds.index, CORE
    kinds, largest = kinds_of_evidence(index, facets), max(CORE, 2 * limits.max_results)
    while True:
        pool = gather_pool(seeds, negatives, kinds, size, unfiltered, core=size)
        ranking = rank_pool(pool)
        firsts = first_of_families(index, ranking.positions)
        chances = confidence(ranking.scores[firsts], held_out_ranks(pool), index.size, fitted()["confidence"])
        extent = int(np.count_nonzero(chances >= min(limits.min_confidence, chances.max(initial=0) / 2)))
        if 3 * extent <= size or len(ranking.positions) < size or size >= largest:
            break
        size = largest if 20 * extent > largest and extent > 0.9 * len(firsts) else min(largest, 6 * extent)

    ranks = np.searchsorted(firsts, np.arange(len(ranking.positions)), side="right") - 1
    inside = np.flatnonzero((ranks < extent) & allowed[ranking.positions])
    inside = inside[first_of_families(index, ranking.positions[inside])]
    cut_short = len(inside) > limits.max_results or (size >= largest and extent == len(firsts))
    inside = inside[: limits.max_results]
    ranking = ranking.take(inside)
    groups = _clusters(pool, ranking.positions, (index.facets(facets) or ["text"])[0])
    return Expansion(
        ranking,
        chances[ranks[inside]],
        clusters=groups[len(pool.seeds) :],
        seed_clusters=groups[np.searchsorted(pool.seeds, seeds.first_of_family)],
        seed_states=seed_states(seeds),
        summary={"cut_short": bool(cut_short)},
    )


def _clusters(pool: Pool, results: Positions, facet: str) -> Positions:
    """A cluster for each distinct seed and then each result, by how they differ from the landscape's own mean."""
    by_position = np.argsort(pool.positions)
    rows = np.concatenate([pool.seeds, by_position[np.searchsorted(pool.positions[by_position], results)]])
    vectors = (pool.directions if facet == "text" else pool.vectors(facet))[rows]
    return 1 + k_means(main_axes(vectors), int(np.clip(np.sqrt(len(rows) / 12), 1, MAX_CLUSTERS)))
