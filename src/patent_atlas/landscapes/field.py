"""The default landscape: the default ranking, cut where the field ends.

Held-out seeds show how far the field reaches: if they rank around 5,000th, thousands of patents are as good as they
are. So the size follows the field, and not the number of seeds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patent_atlas.corpus.view import Mask
from patent_atlas.landscapes.expansion import Expansion
from patent_atlas.retrieval.auto import CORE, fitted, gather_pool, kinds_of_evidence, rank_pool, score_pool
from patent_atlas.retrieval.evidence import Pool
from patent_atlas.retrieval.scan import unit
from patent_atlas.retrieval.search import first_of_families
from patent_atlas.retrieval.seed_review import seed_states
from patent_atlas.retrieval.seeds import Examples
from patent_atlas.retrieval.text_space import k_means
from patent_atlas.settings.landscapes import LandscapeSettings

FOLDS = 4
MAX_CLUSTERS = 8


def held_out_ranks(pool: Pool) -> NDArray[np.float64]:
    """The rank, among the candidates' families, that each seed reaches when it is not used as one."""
    folds = min(FOLDS, len(pool.seeds)) if len(pool.seeds) > 1 and pool.fresh.any() else 0
    ranks = []
    for fold in range(folds):
        held = pool.seeds[fold::folds]
        scores = np.sum(list(score_pool(pool, np.setdiff1d(pool.seeds, held)).values()), axis=0)
        ranks.append(1.0 + np.searchsorted(np.sort(-scores[pool.fresh]), -scores[held]))
    return np.concatenate([np.empty(0), *ranks])


@dataclass(frozen=True)
class Curve:
    """Confidence by rank: `top` at first, half of that at rank `half`, and then falling as a power of the rank."""

    top: float
    half: float
    slope: float

    @classmethod
    def estimate(cls, held_out: NDArray[np.float64], corpus_size: int, model: dict[str, float]) -> "Curve":
        """The better held-out ranks give the field's extent; how far the others trail gives the sharpness of its edge.

        With few seeds both lean on what is typical.
        """
        extent, spread = model["extent"] + np.log(corpus_size) / 2, model["spread"]
        if len(held_out):
            logs, trust = np.log(np.sort(held_out) + 2), len(held_out) / (len(held_out) + model["seeds"])
            better, worse = logs[: (len(logs) + 1) // 2].mean(), logs[len(logs) // 2 :].mean()
            extent, spread = extent + trust * (better - extent), spread + trust * (worse - better - spread)
        top, half, slope = (
            model[name] + model[f"{name}_by_spread"] * (spread - 2) for name in ("top", "half", "slope")
        )
        return cls(0.99 / (1 + np.exp(-top)), np.exp(extent + half), np.exp(slope))

    def confidence(self, ranks: NDArray[Any]) -> NDArray[np.float64]:
        """The estimated chance that the patent at each rank belongs."""
        return np.asarray(self.top / (1 + (ranks / self.half) ** self.slope))

    def extent(self, confidence: float) -> int:
        """The last rank that reaches a confidence, and at least `half`: a vague field still has best guesses."""
        return int(self.half * max(self.top / confidence - 1, 1) ** (1 / self.slope))


def expand_to_field(
    seeds: Examples,
    negatives: Examples,
    facets: Sequence[str],
    limits: LandscapeSettings,
    allowed: Mask,
    unfiltered: Mask,
) -> Expansion:
    """Find the field in the whole corpus, then keep the `allowed` part of it; a filter does not change its extent."""
    index, size = seeds.index, CORE
    kinds, largest = kinds_of_evidence(index, facets), max(CORE, 2 * limits.max_results)
    while True:
        pool = gather_pool(seeds, negatives, kinds, size, unfiltered, core=size)
        curve = Curve.estimate(held_out_ranks(pool), index.size, fitted()["confidence"])
        extent = curve.extent(limits.min_confidence)
        if 3 * extent <= size or pool.size - pool.first < size or size >= largest:
            break
        size = min(largest, max(3 * size, 5 * extent))
    ranking = rank_pool(pool)
    firsts = first_of_families(index, ranking.positions)
    ranks = np.searchsorted(firsts, np.arange(len(ranking.positions)), side="right")
    inside = np.flatnonzero((ranks <= extent) & allowed[ranking.positions])
    inside = inside[first_of_families(index, ranking.positions[inside])]
    cut_short = len(inside) > limits.max_results or (size >= largest and extent > len(firsts))
    inside = inside[: limits.max_results]
    ranking = ranking.take(inside)

    by_position = np.argsort(pool.positions)
    rows = np.concatenate([pool.seeds, by_position[np.searchsorted(pool.positions[by_position], ranking.positions)]])
    vectors = (pool.directions if "text" in kinds else pool.vectors((index.facets(facets) or ["text"])[0]))[rows]
    count = int(np.clip(np.sqrt(len(rows) / 12), 1, MAX_CLUSTERS))
    groups = 1 + k_means(unit(vectors - vectors.mean(axis=0)), count)
    seed_groups = groups[np.searchsorted(pool.seeds, seeds.first_of_family)]
    summary = {"half_confidence_rank": round(curve.half, 1), "cut_short": bool(cut_short)}
    confidences = curve.confidence(ranks[inside])
    return Expansion(ranking, confidences, groups[len(pool.seeds) :], seed_groups, seed_states(seeds), summary=summary)
