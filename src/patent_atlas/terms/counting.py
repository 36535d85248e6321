"""The `term_counts` stage: one year's text as tokens, from which its terms and their counts follow by position."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.arrays import offsets_of
from patent_atlas.parallel import in_threads
from patent_atlas.store.stage import Task
from patent_atlas.store.tables import in_scope
from patent_atlas.terms import kernels
from patent_atlas.terms.tokens import FORM_SHIFT, Chunks, Tokenizer

_BATCH = 4000
_MOST_CHUNKS = 3_000_000
_remembered = threading.local()


class BulkTokenizer(Tokenizer):
    """Finds chunks in compiled code, by their hashes, so that Python sees only the new ones."""

    size = 0
    _table = np.zeros((0, 2), np.uint64)

    def _number(self, texts: pl.Series) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        text = texts.str.join("").cast(pl.Binary).item()
        bounds = offsets_of(texts.str.len_bytes().to_numpy())
        codes, offsets, new, self._table = kernels.number_chunks(
            np.frombuffer(text, np.uint8), bounds, self._table, self.size
        )
        for start, end in new.tolist():
            self._add_chunk(text[start:end].decode())
        self.size += len(new)
        return codes, offsets


def _tokenizer(rules: Mapping[str, Any]) -> BulkTokenizer:
    """Last year's tokenizer, which knows most of this year's words, unless it has grown large."""
    if getattr(_remembered, "rules", None) != rules or _remembered.tokenizer.size > _MOST_CHUNKS:
        _remembered.rules, _remembered.tokenizer = rules, BulkTokenizer.of(rules)
    tokenizer: BulkTokenizer = _remembered.tokenizer
    return tokenizer


def build(task: Task) -> None:
    rules = task.stage.settings(task.project)
    text = pl.concat_str("title", "abstract", separator=" . ", ignore_nulls=True)
    texts = task.read("patents").scan().select(pl.when(in_scope(rules["types"])).then(text)).collect().to_series()
    size, tokenizer = min(_BATCH, task.project.settings.build.chunk_rows), _tokenizer(rules)
    _remembered.rules = None  # A tokenizer that is interrupted midway is not used again.
    batches = (tokenizer.read(texts.slice(start, size)) for start in range(0, len(texts) or 1, size))
    parts = list(in_threads(Chunks.encode, batches))
    _remembered.rules = rules
    tokens, sizes = np.concatenate([part[0] for part in parts]), np.concatenate([np.diff(part[1]) for part in parts])
    # Words are numbered again as they appear in this year, so the output does not depend on the years before.
    words = kernels.renumber(tokens, len(tokenizer.forms), FORM_SHIFT)
    spellings = pl.Series([tokenizer.forms[word] for word in words.tolist()], dtype=pl.String)
    task.out.write_array("tokens", tokens)
    task.out.write_array("offsets", offsets_of(sizes))
    task.out.write_array("word_keys", np.array(tokenizer.keys)[words])
    task.out.write_array("spellings", np.frombuffer(spellings.str.join("").item().encode(), np.uint8))
    task.out.write_array("spelling_offsets", offsets_of(spellings.str.len_bytes().to_numpy()))
    task.out.rows = len(texts)
    task.out.meta.update(documents=int(np.count_nonzero(sizes)), words=len(tokens), distinct_words=len(words))
