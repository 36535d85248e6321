"""What both ways of expanding a seed set return."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patent_atlas.retrieval.ranking import Ranking


@dataclass(frozen=True)
class Expansion:
    """Results, most confident first, with a cluster for each result and seed. Clusters are numbered from 1."""

    ranking: Ranking
    confidence: NDArray[np.floating]
    clusters: NDArray[np.int64]
    seed_clusters: NDArray[np.int64]
    """0 for a seed that could not be searched from."""
    seed_states: list[str]
    statistics: list[dict[str, Any]] = field(default_factory=list)
    """The method's own figures for each cluster, in order."""
    summary: dict[str, Any] = field(default_factory=dict)
