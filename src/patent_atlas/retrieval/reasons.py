"""Why each hit was found: its nearest seed, and the phrases, citations and inventors it shares with the seeds."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from patent_atlas.arrays import owners
from patent_atlas.corpus.view import Positions
from patent_atlas.retrieval.ranking import Ranking
from patent_atlas.retrieval.scan import joined, stored_joined
from patent_atlas.retrieval.seeds import Examples

SHOWN = 3
_WORDS = pl.List(pl.String)


def explain(ranking: Ranking, seeds: Examples, facets: list[str]) -> pl.DataFrame:
    """A row for each hit: what each kind of evidence added to its score, what it shares, and a sentence."""
    index, hits = seeds.index, ranking.positions
    citations, inventors = index.links["citation"], index.links["inventor"]
    _, seed_references = citations.entities.gather(seeds.positions)
    citing_seeds = _shared(citations.patents.gather(np.asarray(hits)), seeds.positions, citations.label, len(hits))
    references = citations.entities.gather(hits)
    seed_inventors = inventors.entities.gather(seeds.positions)[1]
    rows = pl.DataFrame(
        {
            **{f"from_{name}": part for name, part in ranking.parts.items()},
            "nearest_seed": pl.Series(_nearest_seeds(hits, seeds, facets), dtype=pl.String),
            "shared_phrases": _shared_phrases(hits, seeds),
            "cites_seeds": _shared(references, seeds.positions, citations.label, len(hits)),
            "cited_by_seeds": citing_seeds,
            "shared_citations": _shared(references, seed_references, citations.label, len(hits)),
            "shared_inventors": _shared(inventors.entities.gather(hits), seed_inventors, inventors.label, len(hits)),
        }
    )
    continues = pl.Series(np.isin(index.family[hits], index.family[seeds.positions]))
    clauses = {
        "shared_phrases": "phrases: ",
        "cites_seeds": "cites seed ",
        "cited_by_seeds": "cited by seed ",
        "shared_citations": "also cites ",
        "shared_inventors": "inventors: ",
    }
    sentence = pl.concat_str(
        pl.when(continues).then(pl.lit("same family as ")).otherwise(pl.lit("nearest to ")) + pl.col("nearest_seed"),
        *(
            pl.when(pl.col(name).list.len() > 0).then(lead + pl.col(name).list.join(", "))
            for name, lead in clauses.items()
        ),
        separator="; ",
        ignore_nulls=True,
    )
    return rows.with_columns(reason=sentence)


def _nearest_seeds(hits: Positions, seeds: Examples, facets: list[str]) -> list[str]:
    weights = dict.fromkeys(["text"] if "text" in facets else facets, 1.0)
    vectors, labels = joined({facet: seeds.vectors(facet) for facet in weights}, weights), seeds.labels()
    families = dict(zip(seeds.index.family[seeds.positions].tolist(), labels, strict=False))
    nearest: list[int] = []
    for start in range(0, len(hits), 1024):
        nearest += (stored_joined(seeds.index, hits[start : start + 1024], weights) @ vectors.T).argmax(axis=1).tolist()
    return [
        families.get(own, labels[seed]) for own, seed in zip(seeds.index.family[hits].tolist(), nearest, strict=True)
    ]


def _shared(
    pairs: tuple[Positions, Positions], of_seeds: Positions, label: Callable[[int], str], hits: int
) -> pl.Series:
    """For each hit, its entities that most seeds have too."""
    entities, counts = np.unique(of_seeds, return_counts=True)
    return pl.Series([list(map(label, each)) for each in _leading(pairs, entities, counts, hits, SHOWN)], dtype=_WORDS)


def _shared_phrases(hits: Positions, seeds: Examples) -> pl.Series:
    matrix = seeds.index.terms
    terms, counts = np.unique(seeds.terms.terms, return_counts=True)
    rarity = np.log(seeds.index.size / np.maximum(matrix.document_frequency[terms], 1))
    interest = (
        np.sqrt(counts) * rarity * np.minimum(matrix.words[terms], 2) * np.where(matrix.noun_phrase[terms], 1, 0.1)
    )
    found = matrix.counts(hits)
    pairs = owners(np.diff(found.indptr)), found.terms.astype(np.int64)
    leading = _leading(pairs, terms, interest, len(hits), 3 * SHOWN)
    labels = seeds.index.term_labels({term for each in leading for term in each})
    return pl.Series([distinct_phrases((labels[term] for term in each), SHOWN) for each in leading], dtype=_WORDS)


def distinct_phrases(phrases: Iterable[str], count: int) -> list[str]:
    """The first phrases that each bring mostly new words."""
    chosen: list[str] = []
    seen: set[str] = set()
    for phrase in phrases:
        words = {word.removesuffix("s") for word in phrase.lower().split()}
        if 2 * len(words - seen) > len(words) and len(chosen) < count:
            chosen.append(phrase)
            seen |= words
    return chosen


def _leading(pairs: tuple[Positions, Positions], wanted: Any, interest: Any, rows: int, count: int) -> list[list[int]]:
    """For each row, the `count` most interesting of its entities that are among the sorted `wanted`."""
    owner, entities = (each[np.isin(pairs[1], wanted)] for each in pairs)
    order = np.lexsort((entities, -interest[np.searchsorted(wanted, entities)], owner))
    starts = np.searchsorted(owner[order], np.arange(rows + 1)).tolist()
    ordered = entities[order].tolist()
    return [ordered[start : min(end, start + count)] for start, end in pairwise(starts)]
