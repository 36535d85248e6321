"""A simulated review: the labels of Bergeaud and Verluise mark the first ten results, five times over.

Both rankings are then judged on the same patents: the topic's positives and hard negatives that were not marked.
"""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import corpora
from benchmarks.retrieval import labelled_topics, ranked
from patent_atlas.corpus.view import Filters
from patent_atlas.evaluation.retrieval import draw_seeds, rank_metrics
from patent_atlas.retrieval.index import SearchIndex

ROUNDS, MARKS, DRAWS = 5, 10, 10


def run(data: Path, work: Path) -> pl.DataFrame:
    atlas, labels = corpora.hard_negative_corpus(data, work)
    index, rows = SearchIndex.open(atlas), []
    for topic, (positives, hard) in labelled_topics(index, labels).items():
        for draw in range(DRAWS):
            good, bad = draw_seeds(index, positives, 10, draw), hard[:0]
            seeds = good
            first = found = ranked(atlas, index, good, index.allowed(Filters(), good))
            for _ in range(ROUNDS):
                right = np.isin(found[:MARKS], positives)
                good, bad = np.union1d(good, found[:MARKS][right]), np.union1d(bad, found[:MARKS][~right])
                marks = {"negatives": bad, "marked": np.setdiff1d(good, seeds)}
                found = ranked(atlas, index, good, index.allowed(Filters(), good, bad), **marks)
            wanted = np.setdiff1d(positives, good)
            for name, order in (("seeds alone", first), ("with 50 marks", found)):
                order = order[np.isin(order, wanted) | np.isin(order, np.setdiff1d(hard, bad))]
                average = rank_metrics(order, wanted, len(order))["mean_average_precision"]
                rows.append((topic, name, np.isin(order[:200], wanted).mean(), average))
    scores = pl.DataFrame(rows, schema=["topic", "ranking", "precision_200", "mean_average_precision"], orient="row")
    return (
        pl.concat([scores, scores.with_columns(topic=pl.lit("all"))])
        .group_by("topic", "ranking", maintain_order=True)
        .mean()
    )
