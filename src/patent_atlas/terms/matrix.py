"""Reading `tfidf_matrix`: terms by patent and patents by term, from memory-mapped files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from patent_atlas.arrays import by_run, offsets_of, owners, ranges
from patent_atlas.parallel import in_threads
from patent_atlas.store.output import Output
from patent_atlas.terms.tokens import FORM_SHIFT, Tokenizer, term_keys
from patent_atlas.terms.yearly import YearTokens

POSTING = np.dtype([("position", "<u4"), ("count", "u1"), ("use", "u1")])
"""`use` is twice the occurrences that no longer term covers, plus 1 if any occurrence ends a noun phrase."""
WIDE_POSTING = np.dtype([("position", "<u4"), ("count", "<u2"), ("use", "<u2")])
"""For a corpus in which some text repeats a term too often for a byte."""
MIN_PHRASE_USE = 0.25
"""A term is a noun phrase if it ends one in this share of its documents."""
LABEL_SAMPLE = 15
_BLOCK = 1 << 20


class Sparse(NamedTuple):
    """Row i has the terms `terms[indptr[i]:indptr[i + 1]]`, ascending, with their counts."""

    indptr: NDArray[np.int64]
    terms: NDArray[np.int32]
    counts: NDArray[np.int32]


class TermMatrix:
    """The counts of every term in every patent. A term's id is its place in the vocabulary of this output."""

    def __init__(self, output: Output) -> None:
        self.output = output
        self.keys: NDArray[np.uint64] = output.array("keys")
        self.document_frequency: NDArray[np.int32] = output.array("document_frequency")
        self.words: NDArray[np.uint8] = output.array("words")
        self.noun_phrase: NDArray[np.bool_] = output.array("noun_phrase")
        self.idf: NDArray[np.float32] = output.array("idf")
        self.norms: NDArray[np.float32] = output.array("norms")
        self.offsets: NDArray[np.int64] = output.array("offsets")
        self.cells: NDArray[Any] = output.array("postings")
        self.size = len(self.norms)
        self.documents: int = output.meta["documents"]
        self.max_words: int = output.settings["max_words"]
        self._years: dict[int, YearTokens] = {}

    def counts(self, positions: ArrayLike) -> Sparse:
        """The occurrences of each term in these patents, in the order given. Nested terms are not discounted."""
        wanted = np.asarray(positions, np.int64)
        rows, keys = [np.zeros(0, np.int64)], [np.zeros((self.max_words, 0), np.uint64)]
        for year, owner, tokens in self._tokens(wanted):
            rows.append(owner)
            keys.append(year.keys(tokens, self.max_words))
        return self._count(np.concatenate(rows), np.concatenate(keys, axis=1), len(wanted))

    def count(self, texts: Sequence[str]) -> Sparse:
        """The occurrences of each term in free texts."""
        tokenizer = self._tokenizer()
        tokens, offsets = tokenizer.read(texts).encode()
        word_keys = np.array(tokenizer.keys)[tokens >> FORM_SHIFT]
        return self._count(owners(np.diff(offsets)), term_keys(word_keys, tokens, self.max_words), len(texts))

    def postings(self, term_id: int) -> tuple[NDArray[np.uint32], NDArray[np.unsignedinteger]]:
        """The positions of the patents that have a term, ascending, and its count in each."""
        cells = self.cells[self.offsets[term_id] : self.offsets[term_id + 1]]
        return cells["position"], cells["count"]

    def gather(self, term_ids: NDArray[Any], mask: NDArray[np.bool_]) -> tuple[NDArray[np.int64], NDArray[Any]]:
        """The postings of some terms in the patents of `mask`: each one's index in `term_ids`, and the postings."""
        first, end = (
            self._seek(term_ids, int(mask.argmax())),
            self._seek(term_ids, self.size - int(mask[::-1].argmax())),
        )
        lengths = end - first
        cells = self.cells.take(ranges(first, lengths))
        kept = np.flatnonzero(mask.take(cells["position"]))
        return owners(lengths).take(kept), cells.take(kept)

    def scan(self, mask: NDArray[np.bool_]) -> Iterator[tuple[NDArray[np.int64], NDArray[Any]]]:
        """All the postings in the patents of `mask`, in blocks of (term ids, postings)."""

        def block(start: int) -> tuple[NDArray[np.int64], NDArray[Any]]:
            cells = self.cells[start : start + _BLOCK]
            kept = np.flatnonzero(mask.take(cells["position"]))
            first, last = np.searchsorted(self.offsets, [start, start + len(cells) - 1], side="right") - 1
            bounds = np.searchsorted(kept, self.offsets[first : last + 2] - start)
            return first + owners(np.diff(bounds)), cells.take(kept)

        return in_threads(block, range(0, len(self.cells), _BLOCK))

    def weights(self, term_ids: NDArray[Any], cells: NDArray[Any]) -> NDArray[np.float32]:
        """The tf-idf of postings: occurrences that no longer term covers, times idf, over the document's norm."""
        weights: NDArray[np.float32] = (cells["use"] >> 1) * self.idf[term_ids] / self.norms[cells["position"]]
        return weights

    def find(self, phrase: str) -> int | None:
        """The id of a term, in any of its inflections."""
        found = int(self._ids(np.array([self._tokenizer().phrase_keys([phrase])[0] or 0], np.uint64))[0])
        return found if found >= 0 else None

    def labels(self, term_ids: ArrayLike) -> list[str]:
        """Each term's commonest spelling in an even sample of its patents."""
        terms = np.asarray(term_ids, np.int64)
        return self.spell(terms, [self.postings(term)[0] for term in terms])

    def spell(self, term_ids: NDArray[Any], patents: Sequence[NDArray[Any]]) -> list[str]:
        """Each term's commonest spelling in an even sample of the patents given for it."""
        samples = [each[:: -(-len(each) // LABEL_SAMPLE) or 1] for each in patents]
        subject = owners(np.array([len(each) for each in samples], np.int64))
        keys, words = self.keys[term_ids], self.words[term_ids].tolist()
        votes: list[Counter[str]] = [Counter() for _ in samples]
        for year, owner, tokens in self._tokens(np.concatenate([np.zeros(0, np.int64), *samples])):
            ends = np.flatnonzero((year.keys(tokens, self.max_words) == keys[subject[owner]]).any(axis=0))
            forms = (tokens[np.maximum(ends[:, None] + np.arange(-2, 1), 0)] >> FORM_SHIFT).tolist()
            indices = subject[owner[ends]].tolist()
            found = Counter((index, *each[-words[index] :]) for index, each in zip(indices, forms, strict=True))
            for (index, *spelling), count in found.items():
                votes[index][year.spell(spelling)] += count
        return [min(each, key=lambda form: (-each[form], len(form), form), default="") for each in votes]

    def _seek(self, term_ids: NDArray[Any], position: int) -> NDArray[np.int64]:
        """Each term's first posting at or after a position, by bisection."""
        low, high = self.offsets[term_ids], self.offsets[term_ids + 1]
        while (unsettled := low < high).any():
            middle = (low + high) // 2
            before = unsettled & (self.cells.take(middle, mode="clip")["position"] < position)
            low, high = np.where(before, middle + 1, low), np.where(before, high, middle)
        return np.asarray(low)

    def _tokens(self, positions: NDArray[np.int64]) -> Iterator[tuple[YearTokens, NDArray[np.int64], NDArray[Any]]]:
        """For each year touched: its reader, and its patents' tokens with the index in `positions` of each."""
        outputs = list(self.output.pinned("term_counts").values())
        starts = offsets_of(np.array([output.rows for output in outputs]))
        for index, places, rows in by_run(starts, positions):
            if index not in self._years:
                self._years[index] = YearTokens(outputs[index])
            tokens, lengths = self._years[index].rows(rows)
            yield self._years[index], np.repeat(places, lengths), tokens

    def _tokenizer(self) -> Tokenizer:
        return Tokenizer.of(next(iter(self.output.pinned("term_counts").values())).settings)

    def _ids(self, keys: NDArray[np.uint64]) -> NDArray[np.int64]:
        if not len(self.keys):
            return np.full(len(keys), -1)
        order = np.argsort(keys)  # Neighbouring searches share pages.
        places = np.empty(len(keys), np.int64)
        places[order] = np.searchsorted(self.keys, keys[order]).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, places, -1)

    def _count(self, rows: NDArray[np.int64], keys: NDArray[np.uint64], height: int) -> Sparse:
        present = keys != 0
        ids = self._ids(keys[present])
        cells = np.broadcast_to(rows, keys.shape)[present] << 32 | ids
        cells, counts = np.unique(cells[ids >= 0], return_counts=True)
        indptr = offsets_of(np.bincount(cells >> 32, minlength=height))
        return Sparse(indptr, (cells & 0xFFFFFFFF).astype(np.int32), counts.astype(np.int32))
