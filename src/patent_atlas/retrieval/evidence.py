"""The default ranker's second pass: every kind of evidence that a candidate belongs with a weighted set of patents."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patent_atlas.arrays import offsets_of
from patent_atlas.corpus.view import Positions
from patent_atlas.retrieval.links import Lists
from patent_atlas.retrieval.seeds import Examples
from patent_atlas.retrieval.text_space import TextSpace, term_weights
from patent_atlas.store.vectors import Floats, unit

Evidence = dict[str, Floats]
"""A value for each row of a pool, by `kind.measure`. The kind says which facet gets the credit."""

MAX_ANCHORS = 200
MAX_NEIGHBOURS = 2000
NEIGHBOURS = 12
MARK_WEIGHT = 0.25


class Incidence:
    """A sparse matrix of rows against whatever columns they use."""

    def __init__(self, rows: Positions, columns: NDArray[Any], values: NDArray[Any], height: int) -> None:
        from scipy import sparse

        self.columns, local = np.unique(columns, return_inverse=True)
        starts = offsets_of(np.bincount(rows, minlength=height))
        self.matrix = sparse.csr_array((values.astype(np.float32), local, starts), (height, len(self.columns)))
        self.own = np.bincount(rows, values**2, height).astype(np.float32)

    def shared(self, weights: Floats) -> Floats:
        """Each row's dot product with the weighted sum of the other rows."""
        total: Floats = self.matrix @ (self.matrix.T @ weights) - weights * self.own
        return np.where(total > 1e-7, total, 0)

    def against(self, rows: Positions) -> Floats:
        """Every row's dot product with each of `rows`."""
        chosen = self.matrix[rows]
        used = np.unique(chosen.indices)
        products: Floats = self.matrix[:, used] @ chosen[:, used].T.toarray()
        return products


class Pool:
    """Seeds, then negative examples, then candidates, with all that is known of each.

    Measures without a natural scale are standardised over the first `core` candidates, so that the same weights
    serve a corpus of any size and asking for more results does not change the scores of the first.
    """

    def __init__(
        self, seeds: Examples, negatives: Examples, candidates: Positions, kinds: Collection[str], core: int
    ) -> None:
        self.index, self.kinds = seeds.index, kinds
        self.seeds = np.unique(seeds.first_of_family)
        self.negatives = len(seeds) + np.unique(negatives.first_of_family)
        self.first = len(seeds) + len(negatives)
        self.size = self.first + len(candidates)
        self.core = slice(self.first, min(self.first + core, self.size))
        self.positions = np.concatenate(
            [seeds.positions, np.full(len(seeds.texts), -1), negatives.positions, candidates]
        )
        self._stored = np.flatnonzero(self.positions >= 0)
        self._parts = (seeds, Examples(self.index, self.positions[len(seeds) :]))
        families = np.where(self.positions >= 0, self.index.family[self.positions], -1 - np.arange(self.size))
        self.fresh = np.zeros(self.size, np.bool_)
        """Candidates that are the first of their family in the pool."""
        self.fresh[np.unique(families, return_index=True)[1]] = True
        self.fresh[: self.first] = False
        self.marked = np.isin(self.positions, seeds.marked)
        self.selectivity = max(0.0, 1 - (self.core.stop - self.core.start) / self.index.size) ** 2
        """Near 0 if the candidates are most of the corpus, when what sets them apart from it is only noise."""

    def weights(self, seeds: Positions) -> Floats:
        """A weight for each row: 1 for these seeds, less for those that are marks, and 0 for the rest."""
        weights = np.zeros(self.size, np.float32)
        marks = self.marked[seeds]
        # Together, marks weigh no more than half the other seeds, or than three seeds if that is more.
        weights[seeds] = np.where(marks, min(MARK_WEIGHT, max(3, (~marks).sum() / 2) / max(marks.sum(), 1)), 1)
        return weights

    def count(self, seeds: Positions) -> float:
        """How many seeds these are worth."""
        return max(1.0, float(self.weights(seeds).sum()))

    def vectors(self, facet: str) -> Floats:
        return np.vstack([part.vectors(facet) for part in self._parts])

    @cached_property
    def plain(self) -> Floats:
        return self.vectors("text")

    @cached_property
    def centred(self) -> Floats:
        return TextSpace(self.index).centred(self.plain)

    @cached_property
    def directions(self) -> Floats:
        return unit(self.centred)

    @cached_property
    def terms(self) -> Incidence:
        counts = [part.terms for part in self._parts]
        (seed_rows, seed_weights), (rows, weights) = (term_weights(self.index, each) for each in counts)
        return Incidence(
            np.concatenate([seed_rows, len(self._parts[0]) + rows]),
            np.concatenate([each.terms for each in counts]),
            np.concatenate([seed_weights, weights]),
            self.size,
        )

    @cached_property
    def links(self) -> dict[str, Incidence]:
        """Inventors, assignees, CPC codes, references and citers. A widely shared one says less."""
        index, found = self.index, {}
        for kind in filter(self.kinds.__contains__, ("inventor", "assignee")):
            rows, entities = self._gather(index.links[kind].entities)
            found[kind] = Incidence(rows, entities, index.links[kind].patents.lengths(entities) ** -0.25, self.size)
        for name, kind, forward in (
            ("cpc", "cpc", True),
            ("references", "citation", True),
            ("citers", "citation", False),
        ):
            if kind in self.kinds:
                out, back = (index.links[kind].entities, index.links[kind].patents)[:: 1 if forward else -1]
                rows, entities = self._gather(out)
                degrees = back.lengths(entities)
                weights = np.log((index.size + 1) / degrees) if kind == "cpc" else 1 / np.log1p(degrees)
                found[name] = Incidence(
                    rows, entities, weights / np.sqrt(np.bincount(rows, weights**2))[rows], self.size
                )
        return found

    @cached_property
    def cites(self) -> tuple[Positions, Positions]:
        """The citations inside the pool, as citing and cited rows."""
        rows, cited = self._gather(self.index.links["citation"].entities)
        order = np.argsort(self.positions)
        places = order[np.searchsorted(self.positions[order], cited).clip(max=self.size - 1)]
        inside = self.positions[places] == cited
        return rows[inside], places[inside]

    @cached_property
    def graph_vectors(self) -> Floats:
        return self.vectors("citation")

    @cached_property
    def neighbours(self) -> tuple[Positions, Positions]:
        """Each row paired with its nearest rows by text, among the examples and core candidates."""
        among = np.arange(self.core.stop)[:: -(-self.core.stop // (2 * MAX_NEIGHBOURS))]
        count = min(NEIGHBOURS, len(among) - 1)
        # The axes are in order of variance, and the last half of them decides most neighbours.
        leading = unit(self.centred[:, -max(128, self.centred.shape[1] // 2) :])
        others, found = np.ascontiguousarray(leading[among].T), []
        for start in range(0, self.size, 128):
            cosines = leading[start : start + 128] @ others
            own = np.flatnonzero((among >= start) & (among < start + 128))
            cosines[among[own] - start, own] = -1
            least = np.partition(cosines, -count, axis=1)[:, -count].clip(min=1e-6)
            found.append(start * len(among) + np.flatnonzero(cosines >= least[:, None]))
        rows, places = np.divmod(np.concatenate(found), len(among))
        return rows, among[places]

    def standard(self, values: NDArray[Any]) -> Floats:
        """Standard scores over the core candidates."""
        core = values[self.core]
        return ((values - core.mean()) / max(core.std(), 0.01 * np.abs(core).max(), 1e-6)).astype(np.float32)

    def evidence(self, weights: Floats) -> Evidence:
        """How each row compares with the rows that have weight, itself left out."""
        found: dict[str, Any] = {}
        share = weights / weights.sum()
        anchors = np.flatnonzero(weights)
        anchors = anchors[:: -(-len(anchors) // MAX_ANCHORS)]
        anchor_share = share[anchors] / share[anchors].sum()
        if "text" in self.kinds:
            found["text.plain"] = self.standard(_against_sum(self.plain, share))
            found["text.centre"] = self.standard(_against_sum(self.centred, share))
            cosine = self.standard(_against_sum(self.directions, share))
            found["text.distinct"] = self.selectivity * (found["text.centre"] - cosine)
            cosines = _without_own(self.directions @ self.directions[anchors].T, anchors)
            found["text.nearest"] = self.standard(np.log(np.exp(12 * cosines) @ anchor_share))
        if "terms" in self.kinds:
            found["terms.centre"] = self.standard(np.sqrt(self.terms.shared(share)))
            overlaps = _without_own(self.terms.against(anchors), anchors)
            found["terms.breadth"] = self.standard(np.sqrt(overlaps) @ anchor_share)
            found["terms.nearest"] = self.standard(np.sqrt(overlaps**2 @ anchor_share))
        for kind in filter(self.kinds.__contains__, ("inventor", "assignee")):
            found[f"{kind}.shared"] = np.log1p(100 * self.links[kind].shared(share))
        if "cpc" in self.kinds:
            found["cpc.shared"] = self.standard(np.sqrt(self.links["cpc"].shared(share)))
        if "citation" in self.kinds:
            found |= self._citation_evidence(share)
        return {name: values.astype(np.float32) for name, values in found.items()}

    @cached_property
    def ordinariness(self) -> Evidence:
        """How much each row resembles all the candidates. Such a patent scores well against any seeds."""
        share, found = np.zeros(self.size, np.float32), {}
        share[self.core] = 1 / (self.core.stop - self.core.start)
        if "text" in self.kinds:
            found["text.ordinary"] = self.selectivity * self.standard(_against_sum(self.directions, share))
        if "terms" in self.kinds:
            found["terms.ordinary"] = self.standard(np.sqrt(self.terms.shared(share)))
        return found

    def contrast(self, seeds: Positions) -> Evidence:
        """What tells the seeds from the negative examples: a kernel ridge regression on each kind of text."""
        labelled = [rows[:: -(-len(rows) // MAX_ANCHORS)] for rows in (seeds, self.negatives)]
        rows, found = np.concatenate(labelled), {}
        labels = np.repeat([1.0, 0.0], [len(each) for each in labelled])
        trust = len(self.negatives) / (len(self.negatives) + 3)
        for kind in filter(self.kinds.__contains__, ("text", "terms")):
            kernel = self.directions @ self.directions[rows].T if kind == "text" else np.sqrt(self.terms.against(rows))
            weights = np.linalg.solve(kernel[rows] + 0.7 * np.eye(len(rows)), labels - labels.mean())
            found[f"{kind}.contrast"] = trust * self.standard(kernel @ weights)
        return found

    def _citation_evidence(self, share: Floats) -> Evidence:
        citing, cited = self.cites

        def cited_by(weights: NDArray[Any]) -> NDArray[Any]:
            return np.bincount(cited, weights[citing], self.size)

        def cites(weights: NDArray[Any]) -> NDArray[Any]:
            return np.bincount(citing, weights[cited], self.size)

        def closest(overlaps: Floats) -> NDArray[Any]:
            return np.asarray(overlaps**2 / max((overlaps**2).sum(), 1e-3))

        coupled, co_cited = (self.links[name].shared(share) for name in ("references", "citers"))
        measures = {
            "cites": cites(share),
            "cited": cited_by(share),
            "coupled": coupled,
            "co_cited": co_cited,
            "cited_by_coupled": cited_by(closest(coupled)),
            "cites_co_cited": cites(closest(co_cited)),
        }
        found = {f"citation.{name}": np.log1p(30 * values) for name, values in measures.items()}
        return found | {"citation.vector": self.standard(_against_sum(self.graph_vectors, share))}

    def _gather(self, lists: Lists) -> tuple[Positions, Positions]:
        owners, values = lists.gather(self.positions[self._stored])
        return self._stored[owners], values


def _against_sum(vectors: Floats, weights: Floats) -> Floats:
    return vectors @ (weights @ vectors) - weights * np.einsum("ij,ij->i", vectors, vectors)


def _without_own(products: Floats, anchors: Positions) -> Floats:
    products[anchors, np.arange(len(anchors))] = 0
    return products
