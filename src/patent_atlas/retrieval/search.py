"""One query against an open index, by any method: the ranking, its families, and the rows a user sees."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from patent_atlas.corpus.view import Mask, Positions
from patent_atlas.errors import AtlasError
from patent_atlas.retrieval.auto import rank_by_evidence
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.retrieval.paper import COMBINATIONS, rank_by_cosine
from patent_atlas.retrieval.ranking import Ranking
from patent_atlas.retrieval.reasons import explain
from patent_atlas.retrieval.seeds import Examples
from patent_atlas.settings.retrieval import RetrievalSettings

METHODS = ("auto", *COMBINATIONS)


def rank(
    seeds: Examples,
    negatives: Examples,
    method: str,
    facets: Sequence[str] | None,
    settings: RetrievalSettings,
    keep: int,
    allowed: Mask,
    *,
    without: Sequence[str] = (),
) -> Ranking:
    """The best `keep` patents. `auto` returns all its candidates, and ignores the evidence in `without`."""
    if method not in METHODS:
        raise AtlasError(f"There is no method named {method!r}. The methods are: {', '.join(METHODS)}.")
    if method == "auto":
        return rank_by_evidence(seeds, negatives, facets, keep, allowed, without=without)
    if len(negatives):
        raise AtlasError(f"The {method} method cannot use negative examples. Use the auto method.")
    return rank_by_cosine(seeds, method, settings.weights(seeds.index.facets(facets)), keep, allowed)


def first_of_families(index: SearchIndex, positions: Positions) -> Positions:
    """Which rows of a ranking are the best of their family."""
    return np.sort(np.unique(index.family[positions], return_index=True)[1])


def hit_rows(ranking: Ranking, seeds: Examples, facets: list[str], allowed: Mask | None) -> pl.DataFrame:
    """Hits with their reasons. Given `allowed`, each lists the other allowed members of its family."""
    index = seeds.index
    families = index.family[ranking.positions]
    rows = index.describe(ranking.positions).insert_column(1, pl.Series("score", ranking.scores, pl.Float64))
    rows = rows.with_columns(family=pl.Series(index.ids(families), dtype=pl.String))
    if allowed is not None:
        others: dict[int, list[str]] = {}
        members = np.setdiff1d(np.flatnonzero(index.relatives(ranking.positions) & allowed), ranking.positions)
        for family, member in zip(index.family[members].tolist(), index.ids(members), strict=True):
            others.setdefault(family, []).append(member)
        listed = [others.get(family, []) for family in families.tolist()]
        rows = rows.with_columns(continuations=pl.Series(listed, dtype=pl.List(pl.String)))
    return rows.hstack(explain(ranking, seeds, facets))
