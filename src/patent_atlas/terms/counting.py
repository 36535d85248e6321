"""The `term_counts` stage: one year's text as tokens, from which its terms and their counts follow by position."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.store.output import Output
from patent_atlas.store.stage import Task
from patent_atlas.store.tables import in_scope
from patent_atlas.terms.arrays import in_threads, offsets_of, ranges
from patent_atlas.terms.lexicon import Kind
from patent_atlas.terms.tokens import FORM_SHIFT, Word, term_keys, tokenizer

_BATCH = 10_000


def build(task: Task) -> None:
    rules = task.stage.settings(task.project)
    text = pl.concat_str("title", "abstract", separator=" . ", ignore_nulls=True)
    texts = task.read("patents").scan().select(pl.when(in_scope(rules["types"])).then(text)).collect().to_series()
    size = min(_BATCH, task.project.settings.build.chunk_rows)
    batches = (texts.slice(start, size) for start in range(0, len(texts), size))
    forms: dict[Word, int] = {}
    parts, lengths = [np.zeros(0, np.uint32)], [np.zeros(0, np.int64)]
    for words, tokens, offsets in in_threads(tokenizer(rules).encode, batches):
        ids = [forms.setdefault(word, len(forms)) if word.kind >= Kind.NOUN else 0 for word in words]
        shifted = np.array(ids, np.uint32) << FORM_SHIFT
        parts.append(shifted.take(tokens >> FORM_SHIFT) | tokens & (1 << FORM_SHIFT) - 1)
        lengths.append(np.diff(offsets))
    tokens, sizes = np.concatenate(parts), np.concatenate(lengths)
    spellings = pl.Series([word.form for word in forms], dtype=pl.String)
    task.out.write_array("tokens", tokens)
    task.out.write_array("offsets", offsets_of(sizes))
    task.out.write_array("word_keys", np.array([word.key for word in forms], np.uint64))
    task.out.write_array("spellings", np.frombuffer(spellings.str.join("").item().encode(), np.uint8))
    task.out.write_array("spelling_offsets", offsets_of(spellings.str.len_bytes().to_numpy()))
    task.out.rows = len(texts)
    task.out.meta.update(documents=int(np.count_nonzero(sizes)), words=len(tokens), distinct_words=len(forms))


class YearTokens:
    """Reads one `term_counts` output."""

    def __init__(self, output: Output) -> None:
        self.output = output
        self.tokens, self.offsets, self.word_keys = map(output.array, ("tokens", "offsets", "word_keys"))

    def rows(self, rows: NDArray[Any]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """The tokens of these rows, end to end, and how many each row has."""
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        return self.tokens[ranges(self.offsets[rows], lengths)], lengths

    def keys(self, tokens: NDArray[np.uint32], max_words: int) -> NDArray[np.uint64]:
        """The keys of the terms that end at each of these tokens."""
        return term_keys(self.word_keys.take(tokens >> FORM_SHIFT), tokens, max_words)

    def spell(self, forms: list[int]) -> str:
        """Words as they were written, in lower case."""
        text, offsets = self._spellings
        return " ".join(text[offsets[form] : offsets[form + 1]].tobytes().decode() for form in forms)

    @cached_property
    def _spellings(self) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        return self.output.array("spellings"), self.output.array("spelling_offsets")
