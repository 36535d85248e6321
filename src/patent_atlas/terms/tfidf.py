"""The `tfidf_matrix` stage: the vocabulary, idf, norms and postings, in two passes over the yearly tokens."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patent_atlas.arrays import offsets_of
from patent_atlas.parallel import in_threads
from patent_atlas.progress import progress
from patent_atlas.store.stage import Task
from patent_atlas.terms import kernels
from patent_atlas.terms.matrix import MIN_PHRASE_USE, POSTING, WIDE_POSTING
from patent_atlas.terms.tokens import Tokenizer
from patent_atlas.terms.yearly import YearTokens

_BATCH = 20_000
Counts = tuple[NDArray[np.uint64], NDArray[np.uint32]]


class _Chunk(NamedTuple):
    first: int
    tokens: NDArray[np.uint32]
    offsets: NDArray[np.int64]
    year: YearTokens


def _chunks(years: list[YearTokens], size: int) -> Iterator[_Chunk]:
    first = 0
    for year in years:
        for start in range(0, year.output.rows, size):
            offsets = year.offsets[start : start + size + 1]
            yield _Chunk(first + start, year.tokens[offsets[0] : offsets[-1]], offsets - offsets[0], year)
        first += year.output.rows


def document_frequencies(chunks: Iterator[_Chunk], max_words: int) -> Counts:
    """Every term's key, in order, and the number of documents it is in."""

    def count(chunk: _Chunk) -> Counts:
        keys = kernels.distinct_per_document(chunk.year.keys(chunk.tokens, max_words), chunk.offsets)
        keys, counts = np.unique(keys, return_counts=True)
        return keys, counts.astype(np.uint32)

    # Tables of like size are merged, as in a merge sort, so no key is copied more than a few times.
    tables: list[Counts] = [(np.zeros(0, np.uint64), np.zeros(0, np.uint32))]
    for table in progress("vocabulary", unit="chunk", items=in_threads(count, chunks)):
        while tables and len(tables[-1][0]) <= 2 * len(table[0]):
            table = kernels.merge_counts(*tables.pop(), *table)
        tables.append(table)
    while len(tables) > 1:
        tables.append(kernels.merge_counts(*tables.pop(), *tables.pop()))
    return tables[0]


def build(task: Task) -> None:
    settings = task.stage.settings(task.project)
    years = [YearTokens(year.output) for year in task.years("term_counts").values()]
    size, max_words = min(_BATCH, task.project.settings.build.chunk_rows), settings["max_words"]
    documents = sum(year.output.meta["documents"] for year in years)
    fewest = settings["min_documents"] or min(2 + (documents >= 10**5) + (documents >= 10**6), settings["admission"])

    keys, frequency = document_frequencies(_chunks(years, size), max_words)
    distinct, kept = len(keys), frequency >= fewest
    keys, frequency = keys[kept], frequency[kept]
    stopped = filter(None, Tokenizer.of(years[0].output.settings).phrase_keys(settings["stop_terms"]))
    kept = ~np.isin(keys, np.fromiter(stopped, np.uint64), kind="sort")
    keys, frequency = keys[kept], frequency[kept].astype(np.int32)
    idf = (np.log(max(documents, 1) / frequency) + 1).astype(np.float32)
    shift = 63 - len(keys).bit_length()
    directory = offsets_of(np.bincount((keys >> shift).astype(np.int64), minlength=1 << 64 - shift)).astype(np.int32)
    words = np.zeros(len(keys) + 1, np.uint8)
    norms = np.zeros(sum(year.output.rows for year in years), np.float32)

    def count(chunk: _Chunk) -> tuple[Any, ...]:
        found = chunk.year.keys(chunk.tokens, max_words)
        ids = kernels.look_up(found.ravel(), keys, directory, shift).reshape(found.shape)
        for row in range(max_words):
            words[ids[row]] = row + 1
        starts, terms, counts, uses = kernels.count_cells(ids, chunk.tokens, chunk.offsets)
        norms[chunk.first : chunk.first + len(starts) - 1] = kernels.document_norms(starts, terms, uses, idf)
        return starts, terms, counts, uses, chunk.first

    offsets = offsets_of(frequency)
    # Filled in memory: scattered writes to a mapped file would send each page to the disk many times.
    postings, cursors = np.zeros(offsets[-1], POSTING), offsets.copy()
    counted = in_threads(count, _chunks(years if len(keys) else [], size))
    for starts, terms, counts, uses, first in progress("postings", unit="chunk", items=counted):
        if counts.max(initial=0) > np.iinfo(postings["use"].dtype).max // 2:
            postings = postings.astype(WIDE_POSTING)
        kernels.file_postings(starts, terms, counts, uses, first, cursors, postings)
    arrays = {
        "keys": keys,
        "document_frequency": frequency,
        "words": words[:-1],
        "noun_phrase": kernels.phrase_uses(offsets, postings) >= MIN_PHRASE_USE * frequency,
        "idf": idf,
        "norms": norms,
        "offsets": offsets,
        "postings": postings,
    }
    for name, values in arrays.items():
        task.out.write_array(name, values)
    task.out.rows = len(keys)
    task.out.meta.update(documents=documents, distinct_terms=distinct, min_documents=fewest, cells=len(postings))
