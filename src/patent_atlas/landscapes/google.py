"""Google's patent set expansion, corrected: cluster the seeds by SNN, then search from each cluster's centre."""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
from scipy.spatial.distance import cdist

from patent_atlas.corpus.view import Mask, Positions
from patent_atlas.errors import AtlasError
from patent_atlas.landscapes.definition import SnnOptions
from patent_atlas.landscapes.expansion import Expansion
from patent_atlas.landscapes.nearest import nearest_to_centres
from patent_atlas.landscapes.snn import OUTLIER, SnnParameters, snn_clusters
from patent_atlas.retrieval.paper import seed_vectors
from patent_atlas.retrieval.ranking import Ranking
from patent_atlas.retrieval.scan import top
from patent_atlas.retrieval.seeds import Examples
from patent_atlas.settings.landscapes import LandscapeSettings
from patent_atlas.store.vectors import Floats, unit

MAX_SNN_SEEDS = 15_000
SMALL_CLUSTER = 5
ZERO = 1e-5
"""Distances below this are rounding error."""


def distances(left: Floats, right: Floats, metric: str) -> Floats:
    """Every row of `left` against every row of `right`."""
    if metric == "cosine":
        return np.maximum(1 - unit(left) @ unit(right).T, 0)
    return cdist(left, right, "cityblock").astype(np.float32)


def confidence(distance: Floats, half: float) -> Floats:
    """1 at the centre, one half at distance `half`, and falling from there."""
    return 1 - distance**2 / (distance**2 + half**2)


def centre_and_spread(members: Floats, options: SnnOptions) -> tuple[Floats, Floats]:
    """A cluster's centre, and each member's distance to the centre that the other members would have."""
    if len(members) == 1:
        return members[0], np.zeros(0, np.float32)
    if options.centre == "medoid":
        between = distances(members, members, options.metric)
        totals = between.sum(axis=1)
        without = totals - between
        np.fill_diagonal(without, np.inf)
        return members[totals.argmin()], between[np.arange(len(members)), without.argmin(axis=1)]
    others = (members.sum(axis=0) - members) / (len(members) - 1)
    if options.metric == "cosine":
        return members.mean(axis=0), np.maximum(1 - (members * unit(others)).sum(axis=1), 0)
    return members.mean(axis=0), np.abs(members - others).sum(axis=1)


def expand_by_snn(
    seeds: Examples, weights: Mapping[str, float], options: SnnOptions, limits: LandscapeSettings, allowed: Mask
) -> Expansion:
    """Continuations among the seeds count once, and each outlier is searched as a cluster of one."""
    if len(seeds) > MAX_SNN_SEEDS:
        raise AtlasError(f"The snn method takes at most {MAX_SNN_SEEDS:,} seeds. Use fewer, or the auto method.")
    vectors, present = seed_vectors(seeds, weights)
    first = np.where(present[seeds.first_of_family], seeds.first_of_family, np.arange(len(seeds)))
    used = np.flatnonzero(present & (first == np.arange(len(seeds))))
    between = distances(vectors[used], vectors[used], options.metric)
    parameters = SnnParameters.for_seeds(len(used), options.k, options.eps, options.min_points)
    labels = snn_clusters(between, parameters)
    outliers = labels == OUTLIER
    summary = {**asdict(parameters), "outliers": int(outliers.sum()), "silhouette": _silhouette(between, labels)}
    labels[outliers] = labels.max() + 1 + np.arange(outliers.sum())

    groups = [vectors[used[labels == label]] for label in range(labels.max() + 1)]
    centres, spreads = zip(*(centre_and_spread(members, options) for members in groups), strict=True)
    keep = [limits.snn_results_per_seed * len(members) for members in groups]
    found = nearest_to_centres(seeds.index, np.array(centres), weights, options.metric, keep, allowed)
    scales = _scales(spreads, [distance for _, distance in found], limits.snn_spread)

    hits, statistics = [], []
    for number, ((positions, distance), spread, (half, radius)) in enumerate(zip(found, spreads, scales, strict=True)):
        near = distance < radius
        hits.append((positions[near], confidence(distance[near], half), np.full(near.sum(), number + 1)))
        statistics.append(_figures(spread) | {"half_confidence_distance": half})
    positions, confidences, clusters = (np.concatenate(column) for column in zip(*hits, strict=True))
    order = top(confidences, len(positions), positions)
    order = order[np.sort(np.unique(positions[order], return_index=True)[1])]

    seed_clusters, states = np.zeros(len(seeds), np.int64), np.full(len(seeds), "duplicate", object)
    seed_clusters[used], states[used] = labels + 1, np.where(outliers, "outlier", "used")
    states[~present] = "no vector"
    ranking = Ranking(positions[order], confidences[order], {})
    return Expansion(ranking, ranking.scores, clusters[order], seed_clusters[first], list(states), statistics, summary)


def _figures(spread: Floats) -> dict[str, float | None]:
    values = map(float, (spread.mean(), spread.std(), spread.min(), spread.max())) if len(spread) else [None] * 4
    return dict(zip(("mean_distance", "sd_distance", "min_distance", "max_distance"), values, strict=True))


def _scales(spreads: tuple[Floats, ...], found: list[Floats], reach: float) -> list[tuple[float, float]]:
    """Each cluster's half-confidence distance and search radius."""
    own: list[tuple[float, float] | None] = []
    for spread in spreads:
        if len(spread) == 0 or spread.max() < ZERO:
            own.append(None)
            continue
        half = spread.max() if len(spread) < SMALL_CLUSTER else spread.mean() + 2 * spread.std()
        own.append((float(half), float(spread.mean() + reach * spread.std())))
    if known := [scale for scale in own if scale]:
        half, radius = np.median(known, axis=0)
    else:
        nearest = np.concatenate(found)
        half, radius = np.median(nearest[nearest > ZERO]) if (nearest > ZERO).any() else 1.0, np.inf
    return [scale or (float(half), float(radius)) for scale in own]


def _silhouette(between: Floats, labels: Positions) -> float | None:
    """The mean silhouette of the clustered seeds, where there are two clusters or more."""
    inside = np.flatnonzero(labels != OUTLIER)
    if not 1 < labels.max() + 1 < len(inside):
        return None
    from sklearn.metrics import silhouette_score

    matrix = between[np.ix_(inside, inside)]
    np.fill_diagonal(matrix, 0)
    return round(float(silhouette_score(matrix, labels[inside], metric="precomputed")), 4)
