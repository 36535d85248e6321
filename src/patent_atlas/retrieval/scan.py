"""The exhaustive scan: int8 products of every stored vector with a few queries, on all cores."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numkong
import numpy as np
from numpy.typing import NDArray

from patent_atlas.corpus.view import Mask, Positions
from patent_atlas.parallel import CORES
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.store.vectors import Codes, Floats, quantise, unit

CELLS = 1 << 17
"""How many scores one step of a scan holds, chosen to stay in a core's cache."""
TILE = 4
"""The product kernel takes this many queries at once, and is slower on fewer."""

Block = Sequence[tuple[Codes, Floats]]
"""Some consecutive patents' codes and scales, for each facet scanned."""


class Score(Protocol):
    def __call__(self, block: Block, floor: Floats | None = None) -> Floats:
        """Rows by columns. A score below its column's `floor` need not be exact, but stays below."""


def joined(parts: Mapping[str, Floats], weights: Mapping[str, float]) -> Floats:
    """Unit facet vectors side by side, weighted, and scaled to unit length over the facets each row has."""
    vectors = np.hstack([parts[facet] * np.float32(weight**0.5) for facet, weight in weights.items()])
    return unit(vectors)


def stored_joined(index: SearchIndex, positions: Positions, weights: Mapping[str, float]) -> Floats:
    """The joined vectors of some patents."""
    return joined({facet: index.vectors(facet, positions) for facet in weights}, weights)


def by_facet(index: SearchIndex, vectors: NDArray[Any], facets: Iterable[str]) -> list[NDArray[Any]]:
    """Joined vectors, taken apart."""
    edges = np.cumsum([index.width(facet) for facet in facets])[:-1]
    return [np.ascontiguousarray(part) for part in np.hsplit(vectors, edges)]


def _lengths(block: Block, weights: Mapping[str, float]) -> Floats:
    """The length of each row's weighted facets, which depends only on which of them it has."""
    squares = np.full(len(block[0][1]), 1e-12, np.float32)
    for (_, scales), weight in zip(block, weights.values(), strict=True):
        squares += (scales > 0) * np.float32(weight)
    return np.sqrt(squares, out=squares)


def row_factors(block: Block, weights: Mapping[str, float]) -> list[Floats]:
    """For each facet, what its codes are multiplied by to give the joined vectors."""
    lengths = _lengths(block, weights)
    return [scales * weight**0.5 / lengths for (_, scales), weight in zip(block, weights.values(), strict=True)]


def products(index: SearchIndex, queries: Floats, weights: Mapping[str, float]) -> Score:
    """Joined vectors times `queries`, to within the rounding of queries to int8."""
    queries = queries * np.repeat(np.sqrt(list(weights.values())), [index.width(facet) for facet in weights])
    codes, steps = quantise(queries)
    steps *= np.linalg.norm(queries, axis=1)
    parts = by_facet(index, codes, weights)
    kernels, last_length = [_kernel(part) for part in parts], np.float32(1.001 * np.linalg.norm(parts[-1]))

    def score(block: Block, floor: Floats | None = None) -> Floats:
        inverse, total = 1 / _lengths(block, weights), None
        for (stored, scales), kernel in zip(block, kernels, strict=True):
            if not stored.shape[1]:
                continue
            if len(queries) == 1 and kernel is kernels[-1] and total is not None and floor is not None:
                # The last facet adds at most the product of two lengths, so few rows need it to be read.
                sums = total[:, 0]
                rows = np.flatnonzero(sums + last_length * inverse >= floor / steps)
                if 4 * len(rows) < len(stored):
                    if len(rows):
                        sums[rows] += kernel(stored.take(rows, axis=0))[:, 0] * (scales[rows] * inverse[rows])
                    break
            dots = kernel(stored)
            dots *= (scales * inverse)[:, None]
            total = dots if total is None else np.add(total, dots, out=total)
        if total is None:
            return np.zeros((len(inverse), len(queries)), np.float32)
        return total[:, : len(queries)] * steps

    return score


def _kernel(queries: Codes) -> Callable[[Codes], Floats]:
    """A function that gives rows of codes times `queries`, perhaps followed by columns of zeros."""
    if len(queries) == 1:  # This reads memory in one stream, and is as fast as memory is.
        return lambda rows: np.asarray(numkong.cdist(queries, rows, metric="dot", out_dtype="float32")).T
    packed = numkong.dots_pack(np.pad(queries, ((0, -len(queries) % TILE), (0, 0))), dtype="int8")
    return lambda rows: np.asarray(numkong.dots_packed(rows, packed)).astype(np.float32)


def scan(index: SearchIndex, facets: Sequence[str], columns: int, visit: Callable[[int, Block], Any]) -> list[Any]:
    """Call `visit(first position, block)` over the whole corpus, in parallel, and return its results in order."""
    stored, step = [index.stored(facet) for facet in facets], int(np.clip(CELLS // columns, 256, 32768))

    def blocks() -> Iterator[tuple[int, Block]]:
        for start, year in zip(index.corpus.starts, zip(*stored, strict=True), strict=False):
            for row in range(0, len(year[0][1]), step):
                yield start + row, [(codes[row : row + step], scales[row : row + step]) for codes, scales in year]

    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(lambda each: visit(*each), blocks()))


def best(
    index: SearchIndex,
    facets: Sequence[str],
    score: Score,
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
        scores = score(block, leaders.floor)
        rows, columns = np.divmod(np.flatnonzero(scores >= leaders.floor), len(keep))
        if not len(rows):
            return
        wanted = allowed[start + rows] & np.logical_or.reduce([scales[rows] > 0 for _, scales in block])
        rows, columns = rows[wanted], columns[wanted]
        with lock:
            leaders.add(start + rows, columns, scores[rows, columns])

    scan(index, facets, queries or len(keep), visit)
    return leaders.settle()


class _Leaders:
    """The best entries seen so far in each column. `floor` holds the scores that newcomers must reach."""

    def __init__(self, keep: Sequence[int]) -> None:
        self.keep, self.room, self.held = keep, 2 * sum(keep), 0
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
