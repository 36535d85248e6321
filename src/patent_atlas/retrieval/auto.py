"""The default ranker: evidence against the seeds, then against the seeds with their best matches, added by weight.

The weights in data/ranker.json are fitted by benchmarks/fit_ranker.py.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from patent_atlas.corpus.view import Mask, Positions
from patent_atlas.errors import AtlasError
from patent_atlas.retrieval.candidates import find_candidates
from patent_atlas.retrieval.evidence import Evidence, Pool
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.retrieval.ranking import Ranking
from patent_atlas.retrieval.scan import top
from patent_atlas.retrieval.seeds import Examples
from patent_atlas.store.vectors import Floats

MODEL = Path(__file__).with_name("data") / "ranker.json"
CORE = 2000
FEEDBACK = 30
"""The weight of a match as a further seed falls by a factor of e with this many ranks."""

Weights = Mapping[str, Sequence[float]]
"""For each measure, its weight with very many seeds and its weight with one."""


@cache
def fitted() -> dict[str, Any]:
    return dict(json.loads(MODEL.read_bytes()))


def kinds_of_evidence(index: SearchIndex, facets: Sequence[str] | None, without: Sequence[str] = ()) -> list[str]:
    """Terms go with the text facet. Assignees and CPC codes are used unless particular facets are asked for."""
    kinds = index.facets(facets)
    kinds += ["terms"] * ("text" in kinds or not facets)
    kinds += [kind for kind in ("assignee", "cpc") if index.links[kind] and not facets]
    return [kind for kind in kinds if kind not in without]


def gather_pool(
    seeds: Examples, negatives: Examples, kinds: list[str], size: int, allowed: Mask, core: int = CORE
) -> Pool:
    """A pool of up to `size` candidates, whose first `core` do not depend on `size`."""
    candidates = find_candidates(seeds, kinds, core, max(size, core), allowed)
    if not len(candidates) and allowed.any():
        raise AtlasError(f"No allowed patent has anything in common with the seeds in: {', '.join(kinds)}.")
    return Pool(seeds, negatives, candidates, kinds, core)


def blend(seeds: float) -> tuple[float, float]:
    """The parts that a measure's two weights play."""
    return 1 - seeds**-0.5, seeds**-0.5


def weigh(evidence: Evidence, weights: Weights, seeds: float) -> Evidence:
    """Each measure times its weight, which moves smoothly with the number of seeds."""
    return {
        name: values * np.float32(np.dot(weights[name], blend(seeds)))
        for name, values in evidence.items()
        if name in weights
    }


def seed_evidence(pool: Pool, seeds: Positions) -> Evidence:
    """The first round: each row against the seeds."""
    return (
        pool.evidence(pool.weights(seeds)) | pool.ordinariness | (pool.contrast(seeds) if len(pool.negatives) else {})
    )


def feedback_evidence(pool: Pool, seeds: Positions, scores: Floats) -> Evidence:
    """The second round: each row against the seeds and the first round's leaders, and its neighbours' scores."""
    rows = np.flatnonzero(pool.fresh[: pool.core.stop])
    leaders = rows[top(scores[rows], 3 * FEEDBACK)]
    weights = pool.weights(seeds)
    # The best matches may have been marked already, and those left are then less likely to belong.
    weights[leaders] = np.exp(-(np.arange(len(leaders)) + pool.marked.sum() / 2) / FEEDBACK)
    found = {f"{name}.feedback": values for name, values in pool.evidence(weights).items()}
    if "text" in pool.kinds:
        known = pool.standard(scores).clip(max=5)
        known[seeds], known[pool.negatives] = known[pool.core].max(), known[pool.core].min()
        rows, near = pool.neighbours
        means = np.bincount(rows, known[near], pool.size) / np.bincount(rows, minlength=pool.size).clip(min=1)
        found["text.neighbours.feedback"] = means.astype(np.float32)
    return found


def score_pool(pool: Pool, seeds: Positions, *, feedback: bool = True) -> dict[str, Floats]:
    """What each kind of evidence adds to each row's score, given the rows to treat as seeds."""
    evidence = seed_evidence(pool, seeds)
    weighed = weigh(evidence, fitted()["first"], pool.count(seeds))
    if feedback:
        evidence |= feedback_evidence(pool, seeds, np.sum(list(weighed.values()), axis=0))
        weighed = weigh(evidence, fitted()["second"], pool.count(seeds))
    return {kind: np.sum([v for name, v in weighed.items() if name.startswith(kind)], axis=0) for kind in pool.kinds}


def rank_pool(pool: Pool, *, feedback: bool = True) -> Ranking:
    """The pool's candidates, best first."""
    candidates = pool.positions[pool.first :]
    if not len(candidates):
        return Ranking(candidates, np.empty(0, np.float32), {kind: np.empty(0, np.float32) for kind in pool.kinds})
    parts = {kind: part[pool.first :] for kind, part in score_pool(pool, pool.seeds, feedback=feedback).items()}
    scores = np.sum(list(parts.values()), axis=0)
    return Ranking(candidates, scores, parts).take(top(scores, len(scores), candidates))


def rank_by_evidence(
    seeds: Examples,
    negatives: Examples,
    facets: Sequence[str] | None,
    keep: int,
    allowed: Mask,
    *,
    without: Sequence[str] = (),
) -> Ranking:
    """Rank enough candidates to give `keep` families. `without` names kinds of evidence, or `feedback`, to ignore."""
    pool = gather_pool(seeds, negatives, kinds_of_evidence(seeds.index, facets, without), keep + keep // 2, allowed)
    return rank_pool(pool, feedback="feedback" not in without)
