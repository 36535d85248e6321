"""The default ranker's first pass: cheap searches of the whole corpus, merged into one list of candidates."""

from collections.abc import Collection, Iterator

import numpy as np

from patent_atlas.corpus.view import Mask, Positions
from patent_atlas.retrieval.links import Lists
from patent_atlas.retrieval.scan import best, products, top
from patent_atlas.retrieval.seeds import Examples
from patent_atlas.retrieval.text_space import TextSpace, k_means, rarity, term_weights
from patent_atlas.store.vectors import Floats, unit

MAX_CENTRES = 8
QUERY_TERMS = 300
VISITS = 4_000_000
"""The most postings or links that one search follows. It takes the most informative first."""
_FUSION = 200


def find_candidates(seeds: Examples, kinds: Collection[str], core: int, count: int, allowed: Mask) -> Positions:
    """Up to `count` allowed patents, most promising first. The first `core` are the same whatever `count` is."""
    lists = list(_searches(seeds, kinds, count, allowed))
    first, deeper = _fused(lists, core), _fused(lists, count)
    return np.concatenate([first, deeper[~np.isin(deeper, first)]])[:count]


def _fused(lists: list[tuple[float, Positions]], count: int) -> Positions:
    """Weighted reciprocal rank fusion of the first `count` of each list."""
    found = np.concatenate([np.empty(0, np.int64), *(each[:count] for _, each in lists)])
    votes = np.concatenate([[], *(weight / (_FUSION + np.arange(len(each[:count]))) for weight, each in lists)])
    positions, inverse = np.unique(found, return_inverse=True)
    return positions[top(np.bincount(inverse, votes), count)]


def _searches(seeds: Examples, kinds: Collection[str], count: int, allowed: Mask) -> Iterator[tuple[float, Positions]]:
    index, distinct = seeds.index, np.unique(seeds.first_of_family)

    def leaders(scores: Floats) -> Positions:
        found = np.flatnonzero(scores)
        found = found[allowed[found]]
        return found[top(scores[found], count)]

    def nearest(facet: str, queries: Floats) -> list[Positions]:
        keep = [count] * len(queries)
        return best(index, [facet], products(index, queries, {facet: 1.0}), keep, allowed) if queries.any() else []

    if "text" in kinds:
        space = TextSpace(index)
        vectors = space.centred(seeds.vectors("text")[distinct])
        centres = [vectors.mean(axis=0)]
        if len(vectors) > 1:
            groups = k_means(unit(vectors), min(MAX_CENTRES, round(len(vectors) ** 0.5 + 0.5)))
            centres += [vectors[groups == group].mean(axis=0) for group in np.unique(groups)]
        for place, found in enumerate(nearest("text", space.query(np.array(centres)))):
            yield 1 / len(centres) if place else 1.0, found
    else:
        for facet in ("citation", "inventor"):
            if facet in kinds and index.width(facet):
                yield from ((0.5, found) for found in nearest(facet, seeds.vectors(facet).mean(axis=0, keepdims=True)))
    if "terms" in kinds:
        yield 1.0, leaders(_term_scores(seeds))
    for kind, weight in (("citation", 0.7), ("inventor", 0.5), ("cpc", 0.5)):
        if kind in kinds:
            links = index.links[kind]
            yield weight, leaders(_two_steps(links.entities, links.patents, seeds.positions, index.size))
    if "citation" in kinds:
        links = index.links["citation"]
        yield 0.7, leaders(_two_steps(links.patents, links.entities, seeds.positions, index.size))
        direct = np.concatenate([links.entities.gather(seeds.positions)[1], links.patents.gather(seeds.positions)[1]])
        yield 0.7, leaders(np.bincount(direct[direct < index.size]).astype(np.float32))


def _affordable(worth: Floats, costs: Positions, most: int) -> Positions:
    order = top(worth, most)
    order = order[costs[order] <= VISITS]
    return order[np.cumsum(costs[order]) <= VISITS]


def _term_scores(seeds: Examples) -> Floats:
    index, counts = seeds.index, seeds.terms
    matrix, scores = index.terms, np.zeros(index.size, np.float32)
    terms, inverse = np.unique(counts.terms, return_inverse=True)
    query = (np.bincount(inverse, term_weights(index, counts)[1]) * rarity(index, terms)).astype(np.float32)
    for place in _affordable(query, matrix.document_frequency[terms].astype(np.int64), QUERY_TERMS):
        positions, occurrences = matrix.postings(terms[place])
        scores[positions] += query[place] * (1 + np.log(occurrences, dtype=np.float32))
    return np.divide(scores, matrix.norms, out=scores, where=matrix.norms > 0)


def _two_steps(out: Lists, back: Lists, positions: Positions, size: int) -> Floats:
    """How much each patent shares with `positions`, counting widely shared entities for less."""
    entities, seeds = np.unique(out.gather(positions)[1], return_counts=True)
    degrees = back.lengths(entities)
    worth = (seeds / np.sqrt(degrees)).astype(np.float32)
    chosen = _affordable(worth, degrees, len(entities))
    owners, reached = back.gather(entities[chosen])
    inside = reached < size
    return np.bincount(reached[inside], worth[chosen][owners[inside]]).astype(np.float32)
