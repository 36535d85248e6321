"""Shared-nearest-neighbour clustering of seeds (Ertöz, Steinbach and Kumar, 2003), as Google's expansion uses it."""

from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

OUTLIER = -1


@dataclass(frozen=True)
class SnnParameters:
    """The list length, the shared neighbours that make a link, and the links that make a seed core."""

    k: int
    eps: int
    min_points: int

    @classmethod
    def for_seeds(cls, count: int, k: int | None = None, eps: int | None = None, min_points: int | None = None) -> Self:
        """The published defaults for values not given, held at those of 16 seeds so that eps never falls to 0."""
        k = min(max(2, isqrt(count) // 2) if k is None else k, count - 1)
        half = max(1, k // 2)
        return cls(k, half if eps is None else eps, half if min_points is None else min_points)


def snn_clusters(distances: NDArray[np.floating], parameters: SnnParameters) -> NDArray[np.int64]:
    """A cluster number for each seed, in order of each cluster's first core seed, or `OUTLIER`.

    Ties between distances, and between clusters, go to the lower number. With eps = 0 every pair is linked.
    """
    count, k = len(distances), parameters.k
    others = distances.copy()
    np.fill_diagonal(others, np.inf)
    nearest = np.argsort(others, axis=1, kind="stable")[:, :k]
    lists = sparse.csr_array((np.ones(count * k, np.int32), nearest.ravel(), np.arange(count + 1) * k), (count, count))
    similarity = (lists @ lists.T) * (lists * lists.T)
    linked = similarity.toarray() >= parameters.eps
    np.fill_diagonal(linked, False)
    core = np.flatnonzero(linked.sum(axis=1) >= parameters.min_points)
    labels = np.full(count, OUTLIER)
    if len(core):
        labels[core] = connected_components(sparse.csr_array(linked[np.ix_(core, core)]), directed=False)[1]
        for seed in np.setdiff1d(np.arange(count), core):
            if (votes := labels[core[linked[seed, core]]]).size:
                labels[seed] = np.bincount(votes).argmax()
    return labels
