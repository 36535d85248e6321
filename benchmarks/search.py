"""The top 1,000 of a million joined vectors, for 1 and 15 centres, against numpy and faiss on float32 in memory."""

from pathlib import Path

import faiss
import numpy as np
import polars as pl

from benchmarks.harness import race
from benchmarks.invented import build_stages, invented_project
from patent_atlas.landscapes.nearest import nearest_to_centres
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.retrieval.scan import stored_joined
from patent_atlas.store.vectors import unit

TOP = 1000


def run(data: Path, work: Path) -> pl.DataFrame:
    atlas = invented_project(work, 1_000_000)
    build_stages(atlas)
    index = SearchIndex.open(atlas)
    weights = atlas.settings.retrieval.weights(index.facets(None))
    flat = faiss.IndexFlatIP(sum(map(index.width, weights)))
    vectors = np.vstack([stored_joined(index, part, weights) for part in np.array_split(np.arange(index.size), 50)])
    flat.add(vectors)
    stored = sum(array.nbytes for facet in weights for year in index.stored(facet) for array in year)
    rows = []
    for count in (1, 15):
        centres = unit(vectors[np.random.default_rng(count).integers(index.size, size=(count, 10))].mean(axis=1))
        searches = {
            "numpy": lambda centres=centres: np.argpartition(centres @ vectors.T, -TOP, axis=1)[:, -TOP:],
            "faiss flat": lambda centres=centres: flat.search(centres, TOP)[1],
            "ours": lambda centres=centres: [
                found
                for found, _ in nearest_to_centres(
                    index, centres, weights, "cosine", [TOP] * len(centres), index.usable
                )
            ],
        }
        took = race(searches, 9)
        peer = min(took["numpy"].seconds, took["faiss flat"].seconds)
        for name, each in took.items():
            recall = np.mean(
                [np.isin(exact, found) for exact, found in zip(took["numpy"].value, each.value, strict=True)]
            )
            held = stored if name == "ours" else vectors.nbytes
            rows.append((count, name, each.seconds, peer / each.seconds, recall, held / 2**30))
    columns = ["centres", "search", "seconds", "times_the_faster_peer", "recall", "vectors_gib"]
    return pl.DataFrame(rows, schema=columns, orient="row")
