"""Building the search index: id lookup, links in both directions, and the statistics of the text vectors."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from patent_atlas.arrays import offsets_of, run_starts
from patent_atlas.corpus.names import firm_key
from patent_atlas.corpus.view import Corpus
from patent_atlas.errors import AtlasError
from patent_atlas.retrieval.links import KINDS
from patent_atlas.store.draft import Draft
from patent_atlas.store.stage import Task
from patent_atlas.store.tables import in_scope
from patent_atlas.store.vectors import dequantise

STATISTICS_ROWS = 200_000


def build_index(task: Task) -> None:
    """Write everything a query needs beyond the yearly arrays, which the index pins rather than copies."""
    corpus, out = Corpus(task.inputs.__getitem__), task.out
    patents = pl.concat(corpus.scans("patents")).select(
        "patent_id", usable=in_scope(task.project.settings.corpus.types)
    )
    ids, usable = patents.collect().get_columns()
    order = ids.arg_sort()
    repeated = ids.gather(order).rle().struct.unnest().filter(pl.col("len") > 1)
    if repeated.height:
        raise AtlasError(
            f"Patent {repeated['value'][0]} is stored in two years, because its date changed. Build all years."
        )
    out.rows = corpus.size
    out.write_array("id_order", order.to_numpy())
    out.write_array("usable", usable.to_numpy())

    def link(kind: str) -> int:
        numbering = _Numbering()
        if kind == "citation":
            numbering.number(ids, ids)
        return _write_links(out, kind, corpus, numbering)

    # Two at a time, because the citations alone are half of the work.
    with ThreadPoolExecutor(2) as threads:
        out.meta.update(zip((f"{kind}_links" for kind in KINDS), threads.map(link, KINDS), strict=True))
    _write_text_statistics(task, corpus, usable.to_numpy())


class _Numbering:
    """Numbers keys in order of first appearance, and keeps the first label of each."""

    def __init__(self) -> None:
        self.hashes, self.numbers = np.empty(0, np.uint64), np.empty(0, np.int32)
        self.labels = [pl.Series(dtype=pl.String)]

    def number(self, keys: pl.Series, labels: pl.Series) -> NDArray[np.int32]:
        hashes, inverse = np.unique(keys.hash().to_numpy(), return_inverse=True)
        places = np.searchsorted(self.hashes, hashes)
        known = places < len(self.hashes)
        known[known] = self.hashes[places[known]] == hashes[known]
        first = np.empty(len(hashes), np.int64)
        first[inverse[::-1]] = np.arange(len(keys))[::-1]
        new = np.flatnonzero(~known)
        arrival = new[np.argsort(first[new])]
        numbers = np.empty(len(hashes), np.int32)
        numbers[known] = self.numbers[places[known]]
        numbers[arrival] = len(self.hashes) + np.arange(len(new))
        self.labels.append(labels.gather(first[arrival]).fill_null(""))
        self.hashes = np.insert(self.hashes, places[new], hashes[new])
        self.numbers = np.insert(self.numbers, places[new], numbers[new])
        return numbers[inverse]


def _pairs(corpus: Corpus, kind: str) -> Iterator[pl.DataFrame]:
    """Each year's links as position, key and label, in order of position."""
    table = {"cpc": "classifications"}.get(kind, f"{kind}s")
    for scan in corpus.scans(table):
        if kind == "citation":
            yield scan.select("position", key="cited_id", label="cited_id").collect()
        elif kind == "inventor":
            yield scan.select("position", key="inventor_id", label="name").drop_nulls("key").collect()
        elif kind == "assignee":
            rows = scan.select("position", label="name").drop_nulls().collect()
            keys = rows.select(pl.col("label").unique()).with_columns(key=firm_key(pl.col("label")))
            yield rows.join(keys, on="label", maintain_order="left")
        else:
            codes = scan.select("position", key="cpc").collect()
            groups = codes.with_columns(key=pl.col("key").str.split_exact("/", 1).struct[0])
            yield codes.merge_sorted(groups, "position").with_columns(label="key")


def _write_links(out: Draft, kind: str, corpus: Corpus, numbering: _Numbering) -> int:
    counts, entities = np.zeros(corpus.size, np.int64), []
    for pairs in _pairs(corpus, kind):
        positions = pairs["position"].to_numpy()
        runs = run_starts(positions)
        counts[positions[runs]] = np.diff(runs, append=len(positions))
        entities.append(numbering.number(pairs["key"], pairs["label"]))
    values = np.concatenate(entities)
    del entities
    starts = offsets_of(counts).astype(np.int32)
    forward = sparse.csr_array((np.ones(len(values), np.bool_), values, starts), (corpus.size, len(numbering.hashes)))
    forward.sum_duplicates()
    backward = forward.tocsc()
    out.write_array(f"{kind}_entity_starts", forward.indptr)
    out.write_array(f"{kind}_entities", forward.indices.astype(np.int32, copy=False))
    out.write_array(f"{kind}_patent_starts", backward.indptr)
    out.write_array(f"{kind}_patents", backward.indices.astype(np.int32, copy=False))
    labels = pl.concat(numbering.labels)
    out.write_array(f"{kind}_label_starts", offsets_of(labels.str.len_bytes().to_numpy()))
    out.write_array(f"{kind}_labels", np.frombuffer(labels.str.join("").cast(pl.Binary).item(), np.uint8))
    return int(forward.nnz)


def _write_text_statistics(task: Task, corpus: Corpus, usable: NDArray[np.bool_]) -> None:
    step = max(1, corpus.size // STATISTICS_ROWS)
    parts = []
    for year, start in zip(task.years("text_vectors").values(), corpus.starts, strict=False):
        codes, scales = year.output.array("text_codes")[::step], year.output.array("text_scales")[::step]
        present = (scales > 0) & usable[start : start + year.output.rows : step]
        if present.any():
            parts.append(dequantise(codes[present], scales[present]))
    vectors = np.concatenate(parts) if parts else np.zeros((1, 0), np.float32)
    mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    vectors -= mean
    variances, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64) / len(vectors))
    task.out.write_array("text_mean", mean)
    task.out.write_array("text_variances", variances.clip(min=0).astype(np.float32))
    task.out.write_array("text_axes", axes.astype(np.float32))
