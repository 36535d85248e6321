"""Reading one year of `term_counts`."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patent_atlas.arrays import ranges
from patent_atlas.store.output import Output
from patent_atlas.terms.tokens import FORM_SHIFT, term_keys


class YearTokens:
    """A year's tokens, memory-mapped."""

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
