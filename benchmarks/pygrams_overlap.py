"""Our popular terms against pyGrams' top 200 on its 10,000-patent sample, with the reason for each that we lack."""

from pathlib import Path

import polars as pl

from benchmarks.harness import project
from patent_atlas.terms.matrix import TermMatrix
from patent_atlas.terms.stoplists import built_in
from patent_atlas.terms.tokens import Tokenizer
from patent_atlas.trends import terms

TOP = 200


def _stems(phrases: list[str]) -> list[int | None]:
    """pyGrams prints `compute device` for our `computing device`, so terms are compared by their stems."""
    return Tokenizer((), normalise="stem").phrase_keys(phrases)


def run(data: Path, work: Path) -> pl.DataFrame:
    """One row for each fate of pyGrams' terms, for our default list and for our list of phrases."""
    documents = pl.read_parquet(data / "pygrams" / "uspto-10000.parquet").select("abstract", date="publication_date")
    atlas = project(work / "pygrams", "table", documents)
    atlas.build(only="term_trends")
    theirs = pl.read_csv(data / "pygrams" / "top200_uspto_10000.csv")["term"].to_list()
    matrix = TermMatrix(atlas.store.snapshot("tfidf_matrix"))
    known = set(_stems(matrix.labels(range(len(matrix.keys)))))
    unstopped = Tokenizer(built_in("stop_everywhere")).phrase_keys(theirs)
    stopped = set(_stems([*built_in("stop_alone"), *built_in("stop_phrases")]))
    rows = []
    for name, min_words in (("default", None), ("--min-words 2", 2)):
        ours = _stems(terms(atlas, "popular", top=10 * TOP, min_words=min_words)["term"].to_list())
        for term, stem, key in zip(theirs, _stems(theirs), unstopped, strict=True):
            fates = {
                "in our top 200": stem in ours[:TOP],
                "a single word": min_words and " " not in term,
                "on one of our stop lists": key is None or stem in stopped,
                "in our top 400": stem in ours[: 2 * TOP],
                "in our top 2,000": stem in ours,
                "lower, or no noun phrase; often it bridges a stop word": stem in known,
                "found only across a stop word": True,
            }
            rows.append((name, next(fate for fate, holds in fates.items() if holds), term))
    table = pl.DataFrame(rows, schema=["our_list", "fate", "term"], orient="row")
    summary = table.group_by("our_list", "fate").agg(terms=pl.len(), examples=pl.col("term").head(6))
    return summary.sort("our_list", "terms", "fate", descending=[True, True, False])
