"""Naming clusters by the terms that set them apart."""

import numpy as np
import polars as pl

from patent_atlas.landscapes.expansion import Expansion
from patent_atlas.retrieval.reasons import distinct_phrases
from patent_atlas.retrieval.seeds import Examples

READ_PER_CLUSTER = 400
PHRASES = 3


def cluster_names(found: Expansion, seeds: Examples, count: int) -> list[str]:
    """A name for clusters 1 to `count`, from noun phrases common in each and rare in the others and the corpus."""
    matrix = seeds.index.terms
    members = pl.DataFrame(
        {
            "cluster": np.concatenate([found.seed_clusters[: len(seeds.positions)], found.clusters]),
            "position": np.concatenate([seeds.positions, found.ranking.positions]),
        }
    ).filter(pl.col("cluster") > 0, pl.int_range(pl.len()).over("cluster") < READ_PER_CLUSTER)
    clusters = members["cluster"].to_numpy()
    counts, sizes = matrix.counts(members["position"].to_numpy()), np.bincount(clusters, minlength=count + 1)
    pairs = pl.DataFrame({"cluster": clusters.repeat(np.diff(counts.indptr)), "term": counts.terms})
    pairs = pairs.group_by("cluster", "term").len().with_columns(everywhere=pl.sum("len").over("term"))
    cluster, term, inside, everywhere = (column.to_numpy().astype(np.int64) for column in pairs)
    share = (inside - 0.5) / sizes[cluster]
    elsewhere = (everywhere - inside) / np.maximum(len(clusters) - sizes[cluster], 1)
    usual = 0.7 * elsewhere + 0.3 * matrix.document_frequency[term] / seeds.index.size + 0.002
    form = np.where(matrix.words[term] > 1, 4.0, 1.0) * np.where(matrix.noun_phrase[term], 1, 0.01)
    scored = pairs.with_columns(score=pl.Series(share * np.log(share / usual) * form))
    leading = scored.sort("score", "term", descending=[True, False]).group_by("cluster").agg(pl.col("term").head(20))
    labels = seeds.index.term_labels(set(leading["term"].explode().drop_nulls()))
    names = {number: distinct_phrases(map(labels.__getitem__, terms), PHRASES) for number, terms in leading.iter_rows()}
    return [", ".join(names.get(number, [f"cluster {number}"])) for number in range(1, count + 1)]
