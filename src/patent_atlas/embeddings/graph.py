"""Numbering the entities of many years' triplets, to make the one integer graph that a model is trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from patent_atlas.arrays import run_starts
from patent_atlas.embeddings.triplets import Keys, Relation, look_up
from patent_atlas.store.output import Output

Rows = NDArray[np.int32]


@dataclass(frozen=True)
class Graph:
    """Integer triplets of one relation."""

    edges: Rows
    """A row a triplet: the patent, then its neighbour."""
    entities: int
    first_neighbour: int = 0
    """Entities from this one on can be neighbours."""


@dataclass(frozen=True)
class Names:
    """The sorted keys of possible neighbours, and for each its entity, counted from `Graph.first_neighbour`."""

    keys: Keys
    rows: Rows


def pairs(years: Sequence[Output]) -> Iterator[tuple[Keys, Keys]]:
    """The patent and neighbour keys of each year's triplets."""
    for year in years:
        triplets = year.table(columns=("patent", "neighbour"))
        yield triplets["patent"].to_numpy(), triplets["neighbour"].to_numpy()


def assemble(relation: Relation, years: Sequence[Output]) -> tuple[Graph, Names]:
    """The graph of these years' triplets."""
    seen, repeated = np.empty(0, np.uint64), np.empty(0, np.uint64)
    for _, neighbours in pairs(years):
        keys = np.sort(np.concatenate([seen, neighbours]))
        seen, repeated = _distinct(keys), _distinct(np.concatenate([repeated, keys[1:][keys[1:] == keys[:-1]]]))
    edges = np.empty((sum(year.rows for year in years), 2), np.int32)
    if relation.bipartite:
        return _number_inventors(years, seen, edges)
    corpus = _distinct(np.concatenate([year.array("patents") for year in years]))
    shared = _distinct(np.concatenate([repeated, np.intersect1d(seen, corpus, assume_unique=True)]))
    return _number_citations(years, shared, edges)


def _number_inventors(years: Sequence[Output], inventors: Keys, edges: Rows) -> tuple[Graph, Names]:
    filled = patents = 0
    for own, neighbours in pairs(years):
        distinct, rows = np.unique(own, return_inverse=True)
        edges[filled : filled + len(own)] = np.stack([patents + rows, np.searchsorted(inventors, neighbours)], axis=1)
        filled, patents = filled + len(own), patents + len(distinct)
    edges[:, 1] += patents
    return Graph(edges, patents + len(inventors), patents), Names(inventors, np.arange(len(inventors), dtype=np.int32))


def _number_citations(years: Sequence[Output], shared: Keys, edges: Rows) -> tuple[Graph, Names]:
    """A document outside the corpus that is cited once links nothing, so it is only another name for its citer."""
    rows = np.arange(len(shared), dtype=np.int32)
    filled, citers, lone, lone_citers = 0, [], [], []
    for own, neighbours in pairs(years):
        found = look_up(shared, rows, neighbours)
        linked = found >= 0
        edges[filled : filled + linked.sum(), 1] = found[linked]
        filled += int(linked.sum())
        citers.append(_runs(own[linked]))
        lone.append(neighbours[~linked])
        lone_citers.append(own[~linked])
    keys = _distinct(np.concatenate([shared, *(each for each, _ in citers)]))
    rows, renumbered = np.arange(len(keys), dtype=np.int32), np.searchsorted(keys, shared)
    filled = 0
    for each, counts in citers:
        year = edges[filled : filled + counts.sum()]
        year[:, 0], year[:, 1] = np.repeat(np.searchsorted(keys, each), counts), renumbered[year[:, 1]]
        filled += len(year)
    all_keys = np.concatenate([keys, *lone])
    all_rows = np.concatenate([rows, look_up(keys, rows, np.concatenate(lone_citers))])
    order = np.argsort(all_keys)
    return Graph(edges[:filled], len(keys)), Names(all_keys[order], all_rows[order])


def _runs(keys: Keys) -> tuple[Keys, NDArray[np.intp]]:
    """Each run of equal keys, and its length."""
    starts = run_starts(keys)
    return keys[starts], np.diff(starts, append=len(keys))


def _distinct(keys: Keys) -> Keys:
    """`np.unique` by sorting, which is several times faster than its hashing on millions of keys."""
    keys = np.sort(keys)
    return keys[run_starts(keys)]
