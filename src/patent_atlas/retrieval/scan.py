"""The exhaustive scan: int8 products of every stored vector with a few queries, on all cores."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numkong
import numpy as np

from patent_atlas.corpus.view import Mask, Positions
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.store.vectors import Codes, Floats, quantise

CELLS = 1 << 17
"""How many scores one step of a scan holds, chosen to stay in a core's cache."""

Block = Sequence[tuple[Codes, Floats]]
"""Some consecutive patents' codes and scales, for each facet scanned."""


def joined(parts: Mapping[str, Floats], weights: Mapping[str, float]) -> Floats:
    """Unit facet vectors side by side, weighted, and scaled to unit length over the facets each row has."""
    vectors = np.hstack([parts[facet] * np.float32(weight**0.5) for facet, weight in weights.items()])
    return unit(vectors)


def unit(vectors: Floats) -> Floats:
    """Rows scaled to length 1; rows of zeros stay."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def stored_joined(index: SearchIndex, positions: Positions, weights: Mapping[str, float]) -> Floats:
    """The joined vectors of some patents."""
    return joined({facet: index.vectors(facet, positions) for facet in weights}, weights)


def row_factors(block: Block, weights: Mapping[str, float]) -> list[Floats]:
    """What each facet's codes are multiplied by to give the joined vectors."""
    total = sum((scales > 0) * np.float32(weight) for (_, scales), weight in zip(block, weights.values(), strict=True))
    inverse: Floats = np.maximum(total, 1e-12, dtype=np.float32) ** np.float32(-0.5)
    return [
        scales * inverse * np.float32(weight**0.5) for (_, scales), weight in zip(block, weights.values(), strict=True)
    ]


def products(index: SearchIndex, queries: Floats, weights: Mapping[str, float]) -> Callable[[Block], Floats]:
    """A function that gives a block's joined vectors times `queries`, to within the rounding of queries to int8."""
    codes, scales = quantise(queries)
    scales *= np.linalg.norm(queries, axis=1)
    edges = np.cumsum([index.width(facet) for facet in weights])[:-1]
    packed = [numkong.dots_pack(np.ascontiguousarray(part), dtype="int8") for part in np.hsplit(codes, edges)]

    def score(block: Block) -> Floats:
        total = np.zeros((len(block[0][1]), len(queries)), np.float32)
        for (stored, _), factor, query in zip(block, row_factors(block, weights), packed, strict=True):
            if stored.shape[1]:
                dots = np.asarray(numkong.dots_packed(stored, query)).astype(np.float32)
                dots *= factor[:, None]
                total += dots
        total *= scales
        return total

    return score


def scan(index: SearchIndex, facets: Sequence[str], columns: int, visit: Callable[[int, Block], Any]) -> list[Any]:
    """Call `visit(first position, block)` over the whole corpus, in parallel, and return its results in order."""
    stored, step = [index.stored(facet) for facet in facets], int(np.clip(CELLS // columns, 256, 32768))

    def blocks() -> Iterator[tuple[int, Block]]:
        for start, year in zip(index.corpus.starts, zip(*stored, strict=True), strict=False):
            for row in range(0, len(year[0][1]), step):
                yield start + row, [(codes[row : row + step], scales[row : row + step]) for codes, scales in year]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda each: visit(*each), blocks()))


def best(
    index: SearchIndex,
    facets: Sequence[str],
    score: Callable[[Block], Floats],
    keep: Sequence[int],
    allowed: Mask,
    *,
    queries: int | None = None,
) -> list[Positions]:
    """For column i of what `score` returns, the `keep[i]` allowed patents that score highest, best first.

    `queries` is how many products `score` takes for each patent, if it folds them into fewer columns. Patents that
    lack all of `facets` are never returned.
    """
    lock, leaders = threading.Lock(), _Leaders(keep)

    def visit(start: int, block: Block) -> None:
        scores = score(block)
        wanted = allowed[start : start + len(scores)] & np.logical_or.reduce([scales > 0 for _, scales in block])
        rows, columns = np.divmod(np.flatnonzero(scores >= leaders.floor), len(keep))
        rows, columns = rows[wanted[rows]], columns[wanted[rows]]
        with lock:
            leaders.add(start + rows, columns, scores[rows, columns])

    scan(index, facets, queries or len(keep), visit)
    return leaders.settle()


class _Leaders:
    """The best entries seen so far in each column. `floor` holds the scores that newcomers must reach."""

    def __init__(self, keep: Sequence[int]) -> None:
        self.keep, self.room, self.held = keep, 3 * sum(keep), 0
        self.floor = np.full(len(keep), -np.inf, np.float32)
        self.entries = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))]

    def add(self, positions: Positions, columns: Positions, scores: Floats) -> None:
        self.entries.append((positions, columns, scores))
        self.held += len(positions)
        if self.held > self.room:
            self.settle()

    def settle(self) -> list[Positions]:
        positions, columns, scores = (np.concatenate(part) for part in zip(*self.entries, strict=True))
        by_column = np.argsort(columns.astype(np.min_scalar_type(len(self.keep))), kind="stable")
        groups = np.split(by_column, np.cumsum(np.bincount(columns, minlength=len(self.keep)))[:-1])
        kept = [
            group[top(scores[group], keep, positions[group])] for group, keep in zip(groups, self.keep, strict=True)
        ]
        full = [len(entries) == keep for entries, keep in zip(kept, self.keep, strict=True)]
        self.floor = np.array([scores[k[-1]] if f else -np.inf for k, f in zip(kept, full, strict=True)], np.float32)
        self.entries = [(positions[k], columns[k], scores[k]) for k in kept]
        self.held = sum(map(len, kept))
        return [entry[0] for entry in self.entries]


def top(scores: Any, keep: int, ties: Any = None) -> Positions:
    """The indices of the `keep` highest scores, best first. Equal scores go by `ties`, or else by index."""
    if 0 < keep < len(scores):
        chosen = np.flatnonzero(scores >= np.partition(scores, -keep)[-keep])
    else:
        chosen = np.arange(len(scores))
    return chosen[np.lexsort((chosen if ties is None else ties[chosen], -scores[chosen]))[:keep]]
