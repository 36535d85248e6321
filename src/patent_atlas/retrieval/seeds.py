"""Turning what a user supplies (numbers, files, free text, or a term, code or name) into examples to rank by."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from patent_atlas.corpus.view import Filters, Positions
from patent_atlas.errors import AtlasError
from patent_atlas.progress import log
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.sources import limits
from patent_atlas.sources.seeds import parse_seeds, read_seed_file, why_unmatched
from patent_atlas.store.vectors import Floats
from patent_atlas.terms.matrix import Sparse

MAX_TEXT = 100_000
_FILE_SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx", ".xls", ".parquet")

SeedInput = str | int | Path | Iterable[str | int | Path] | pl.DataFrame | None


def read_ids(index: SearchIndex, given: SeedInput) -> list[str]:
    """The distinct ids in numbers, files or a frame's patent_id column, in stored spelling."""
    if isinstance(given, pl.DataFrame):
        given = given["patent_id"]
    items: Iterable[Any] = [given] if isinstance(given, str | int | Path) else () if given is None else given
    typed: list[str] = []
    for item in items:
        text = str(item)
        names_file = isinstance(item, Path) or text.lower().endswith(_FILE_SUFFIXES) or os.path.isfile(text)  # noqa: PTH113
        typed += _read_file(Path(text).expanduser()) if names_file and index.find(text) is None else [text]
        if len(typed) > limits.SEEDS:
            raise AtlasError(f"There are more than {limits.SEEDS:,} seeds. A sample of a few hundred serves as well.")
    return list(dict.fromkeys(stored_spellings(index, typed)))


def _read_file(path: Path) -> list[str]:
    if not path.is_file():
        raise AtlasError(f"The seed file {path} does not exist.")
    if not (ids := read_seed_file(path)):
        raise AtlasError(f"The seed file {path} holds no patent numbers.")
    return ids


def stored_spellings(index: SearchIndex, typed: Iterable[str]) -> list[str]:
    """Ids from text that never names a file. What is not an id as it stands is parsed, all in one go."""
    exact = {text: index.find(text) is not None for text in typed}
    others = [text for text, found in exact.items() if not found]
    return [text for text, found in exact.items() if found] + (parse_seeds("\n".join(others)) if others else [])


def choose_ids(index: SearchIndex, sample: int, **choice: str | None) -> list[str]:
    """Patents that have the given term, cpc, assignee and inventor: all of them, or a seeded sample."""
    asked = {name: value for name, value in choice.items() if value}
    if not asked:
        return []
    mask = index.allowed(Filters.parse(cpc=asked.get("cpc"), assignee=asked.get("assignee")))
    if "inventor" in asked:
        mask &= index.corpus.with_name("inventors", [asked["inventor"]])
    found = np.flatnonzero(mask)
    if "term" in asked:
        term = index.terms.find(asked["term"])
        found = found[:0] if term is None else np.intersect1d(found, index.terms.postings(term)[0], assume_unique=True)
    return sample_ids(index, found, sample, **asked)


def sample_ids(index: SearchIndex, found: Positions, sample: int, **asked: str) -> list[str]:
    """The ids of at most `sample` of the patents that were found for what was `asked`."""
    described = " and ".join(f"{name} {value!r}" for name, value in asked.items())
    if not len(found):
        raise AtlasError(f"No patent has the {described}." + " A term has one to three words." * ("term" in asked))
    if len(found) <= sample:
        log.info(f"The seeds are all {len(found):,} patents with the {described}.")
        return index.ids(found)
    log.info(f"The seeds are a sample of {sample:,} of the {len(found):,} patents with the {described}.")
    return index.ids(np.sort(np.random.default_rng(0).choice(found, sample, replace=False)))


@dataclass(frozen=True)
class Examples:
    """Patents of the corpus, in order of position, followed by free texts."""

    index: SearchIndex
    positions: Positions
    texts: tuple[str, ...] = ()
    unmatched: tuple[str, ...] = ()
    marked: tuple[int, ...] = ()
    """Those positions that a user picked from earlier results. They are a biased sample, so they count for less."""

    @classmethod
    def find(cls, index: SearchIndex, ids: Iterable[str], texts: Iterable[str] = ()) -> "Examples":
        """Look ids up. Order and repeats make no difference."""
        found = {patent_id: index.find(patent_id) for patent_id in ids}
        positions = np.array(sorted(position for position in found.values() if position is not None), np.int64)
        written = tuple(sorted({text.strip() for text in texts} - {""}))
        if any(len(text) > MAX_TEXT for text in written):
            raise AtlasError(f"A text is longer than {MAX_TEXT:,} characters. Describe the invention more briefly.")
        return cls(index, positions, written, tuple(name for name, position in found.items() if position is None))

    def __len__(self) -> int:
        return len(self.positions) + len(self.texts)

    def labels(self) -> list[str]:
        """Each example's id, or `text 1` and so on."""
        return [*self.index.ids(self.positions), *(f"text {number + 1}" for number in range(len(self.texts)))]

    def vectors(self, facet: str) -> Floats:
        """Unit vectors. Free text has the text facet only."""
        stored = self.index.vectors(facet, self.positions)
        if not self.texts:
            return stored
        free = self._encoded if facet == "text" else np.zeros((len(self.texts), stored.shape[1]), np.float32)
        return np.vstack([stored, free])

    @cached_property
    def terms(self) -> Sparse:
        """Term counts."""
        stored = self.index.terms.counts(self.positions)
        if not self.texts:
            return stored
        free = self.index.terms.count(list(self.texts))
        starts = np.concatenate([stored.indptr, stored.indptr[-1] + free.indptr[1:]])
        return Sparse(starts, np.concatenate([stored.terms, free.terms]), np.concatenate([stored.counts, free.counts]))

    @cached_property
    def _encoded(self) -> Floats:
        return self.index.encode(self.texts)

    @cached_property
    def first_of_family(self) -> Positions:
        """For each example, the first example of its family."""
        families = np.concatenate([self.index.family[self.positions], -1 - np.arange(len(self.texts))])
        _, first, inverse = np.unique(families, return_index=True, return_inverse=True)
        return first[inverse]


def check_matched(seeds: Examples, negatives: Examples) -> None:
    """Name every id that matched nothing, and refuse a query that has no seed left or contradicts itself."""
    if not len(seeds):
        if seeds.unmatched:
            raise AtlasError(f"No seed is in this corpus: {_explained(seeds.unmatched[:20])}.")
        raise AtlasError("Give at least one seed: a patent number, a file of them, or --text.")
    for role, examples in (("seeds", seeds), ("negative examples", negatives)):
        if examples.unmatched:
            log.warning(f"{len(examples.unmatched):,} of the {role} cannot be used: {_explained(examples.unmatched)}.")
    if both := seeds.index.ids(np.intersect1d(seeds.positions, negatives.positions)):
        raise AtlasError(f"{', '.join(both)} cannot be both a seed and a negative example.")


def _explained(ids: Sequence[str]) -> str:
    by_reason: dict[str, list[str]] = {}
    for patent_id in ids:
        by_reason.setdefault(why_unmatched(patent_id), []).append(patent_id)
    return "; ".join(f"{', '.join(names)} ({reason})" for reason, names in by_reason.items())
