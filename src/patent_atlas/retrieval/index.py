"""One build of the search index, opened for queries."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.arrays import by_run
from patent_atlas.corpus.view import Corpus, Filters, Mask, Positions
from patent_atlas.errors import AtlasError
from patent_atlas.project import Project
from patent_atlas.retrieval.links import KINDS, Links
from patent_atlas.store.output import Output
from patent_atlas.store.vectors import Codes, Floats, dequantise
from patent_atlas.terms.matrix import TermMatrix

FACETS = ("text", "citation", "inventor")


class SearchIndex:
    """Everything here comes from one build, whatever is built while it is open."""

    def __init__(self, output: Output) -> None:
        self.output = output
        self.corpus = Corpus(output.pinned)
        self.size = self.corpus.size
        self.usable: Mask = output.array("usable")
        self.family: NDArray[np.int32] = output.pinned("families")["all"].array("family")
        self.links = {kind: Links(output, kind) for kind in KINDS}
        self._id_order = output.array("id_order")
        self._term_labels: dict[int, str] = {}
        self._stored: dict[str, list[tuple[Codes, Floats]]] = {}

    @classmethod
    def open(cls, project: Project) -> Self:
        """The index in force."""
        return cls(project.store.snapshot("search_index"))

    @cached_property
    def terms(self) -> TermMatrix:
        return TermMatrix(self.output.pinned("tfidf_matrix")["all"])

    def term_labels(self, terms: Collection[int]) -> Mapping[int, str]:
        """The spellings of at least these terms. Finding one reads several patents, so they are remembered."""
        if unseen := [term for term in terms if term not in self._term_labels]:
            self._term_labels.update(zip(unseen, self.terms.labels(unseen), strict=True))
        return self._term_labels

    def stored(self, facet: str) -> list[tuple[Codes, Floats]]:
        """A facet's codes and scales for each year."""
        if facet not in self._stored:
            years = self.output.pinned("text_vectors" if facet == "text" else "graph_vectors").values()
            self._stored[facet] = [(year.array(f"{facet}_codes"), year.array(f"{facet}_scales")) for year in years]
        return self._stored[facet]

    def width(self, facet: str) -> int:
        """The length of a facet's vectors; 0 if the corpus lacks it."""
        return max(codes.shape[1] for codes, _ in self.stored(facet))

    def gather(self, facet: str, positions: Positions) -> tuple[Codes, Floats]:
        """The codes and scales of these patents."""
        codes, scales = np.zeros((len(positions), self.width(facet)), np.int8), np.zeros(len(positions), np.float32)
        for year, places, rows in by_run(self.corpus.starts, positions):
            stored_codes, stored_scales = self.stored(facet)[year]
            if stored_codes.shape[1]:
                codes[places], scales[places] = stored_codes.take(rows, axis=0), stored_scales[rows]
        return codes, scales

    def vectors(self, facet: str, positions: Positions) -> Floats:
        """Unit vectors of these patents, with zeros where the facet is missing."""
        return dequantise(*self.gather(facet, positions))

    def encode(self, texts: Sequence[str]) -> Floats:
        """Free text in the space of the stored text vectors."""
        from patent_atlas.embeddings.encoder import encode_query

        outputs = self.output.pinned("text_vectors").values()
        return encode_query(max(outputs, key=lambda output: output.rows), list(texts))

    def ids(self, positions: Iterable[Any]) -> list[str]:
        return [self.links["citation"].label(position) for position in positions]

    def find(self, patent_id: str) -> int | None:
        """The position of a patent, given its stored id."""
        order, label = self._id_order, self.links["citation"].label
        place = bisect_left(order, patent_id, key=label)
        return int(order[place]) if place < len(order) and label(order[place]) == patent_id else None

    def allowed(self, filters: Filters, *left_out: Positions) -> Mask:
        """The patents that may be results."""
        passing = self.corpus.mask(filters)
        mask = self.usable.copy() if passing is None else self.usable & passing
        for positions in left_out:
            mask[positions] = False
        return mask

    def relatives(self, positions: Positions) -> Mask:
        """These patents and the rest of their families."""
        families = np.zeros(self.size, np.bool_)
        families[self.family[positions]] = True
        return families[self.family] if len(positions) else families

    def facets(self, asked: Sequence[str] | None) -> list[str]:
        """The facets to use: those asked for, or else all that the corpus has."""
        present = [facet for facet in FACETS if (self.width(facet) if facet == "text" else self.links[facet])]
        names = [name.lower().removesuffix("s") for name in asked or ()]
        for name, typed in zip(names, asked or (), strict=True):
            if name not in FACETS:
                raise AtlasError(f"There is no facet named {typed!r}. The facets are: {', '.join(FACETS)}.")
            if name not in present:
                raise AtlasError(f"This corpus has no {name} facet. It has: {', '.join(present) or 'none'}.")
        return [facet for facet in present if facet in names or not names]

    def describe(self, positions: Positions) -> pl.DataFrame:
        """patent_id, title and date of these patents, in order."""
        return self.corpus.rows("patents", positions, ["patent_id", "title", "date"]).drop("position")
