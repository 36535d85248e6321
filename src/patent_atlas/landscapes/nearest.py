"""The patents nearest to each of some centres: one scan of the corpus, and then exact distances to its leaders."""

from collections.abc import Mapping

import numpy as np

from patent_atlas.arrays import offsets_of
from patent_atlas.corpus.view import Mask, Positions
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.retrieval.scan import Block, Score, best, by_facet, products, row_factors, top
from patent_atlas.store.vectors import Floats, unit

GATHERED = 16
"""How many centres have their leaders fetched together."""


def nearest_to_centres(
    index: SearchIndex, centres: Floats, weights: Mapping[str, float], metric: str, keep: list[int], allowed: Mask
) -> list[tuple[Positions, Floats]]:
    """For centre i, the `keep[i]` nearest allowed patents and their distances, nearest first."""
    cosine = metric == "cosine"
    centres = unit(centres) if cosine else centres
    score = (products if cosine else _negative_manhattan)(index, centres, weights)
    leaders = best(index, list(weights), score, [count + count // 8 + 10 for count in keep], allowed)
    found = []
    for first in range(0, len(centres), GATHERED):
        some = leaders[first : first + GATHERED]
        stored = [index.gather(facet, np.concatenate(some)) for facet in weights]
        bounds = offsets_of(np.array([len(positions) for positions in some]))
        for number, (positions, start, end) in enumerate(zip(some, bounds, bounds[1:], strict=False), start=first):
            block, centre = [(codes[start:end], scales[start:end]) for codes, scales in stored], centres[[number]]
            if cosine:
                distance = _cosine_distance(index, centre, weights, block)
            else:
                distance = -_negative_manhattan(index, centre, weights)(block)[:, 0]
            order = top(-distance, keep[number], positions)
            found.append((positions[order], distance[order]))
    return found


def _cosine_distance(index: SearchIndex, centre: Floats, weights: Mapping[str, float], block: Block) -> Floats:
    facets = zip(block, row_factors(block, weights), by_facet(index, centre, weights), strict=True)
    cosines = [factors * np.einsum("ij,j->i", codes, part[0]) for (codes, _), factors, part in facets]
    return np.asarray(np.maximum(1 - np.sum(cosines, axis=0), 0))


def _negative_manhattan(index: SearchIndex, centres: Floats, weights: Mapping[str, float]) -> Score:
    from patent_atlas.landscapes.manhattan import subtract_manhattan

    parts = by_facet(index, centres, weights)

    def score(block: Block, floor: Floats | None = None) -> Floats:
        total = np.zeros((len(block[0][1]), len(centres)), np.float32)
        for (codes, _), factors, part in zip(block, row_factors(block, weights), parts, strict=True):
            subtract_manhattan(
                total, codes if codes.shape[1] else np.zeros((len(codes), part.shape[1]), np.int8), factors, part
            )
        return total

    return score
