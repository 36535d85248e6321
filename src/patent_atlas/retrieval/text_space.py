"""Text vectors and term weights as the default ranker sees them: measured against the rest of the corpus."""

from typing import Any

import numpy as np

from patent_atlas.arrays import owners
from patent_atlas.corpus.view import Positions
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.store.vectors import Floats, unit
from patent_atlas.terms.matrix import Sparse

SHRINKAGE = 2.0
"""Whitening divides by the square root of an axis's variance plus this many times the mean variance."""
RARITY_POWER = 1.4
BY_WORDS = np.array([0, 1, 0.6, 0.4], np.float32)
"""A phrase's words are counted on their own too, so longer terms weigh less."""


class TextSpace:
    """Centring and whitening, so that what every patent has in common counts for little."""

    def __init__(self, index: SearchIndex) -> None:
        variances = index.output.array("text_variances")
        self.mean = index.output.array("text_mean")
        damped = variances + SHRINKAGE * variances.sum() / max(len(variances), 1) + 1e-9
        self.axes = (index.output.array("text_axes") / np.sqrt(damped)).astype(np.float32)

    def centred(self, vectors: Floats) -> Floats:
        """Whitened coordinates. A missing vector stays zero."""
        return ((vectors - self.mean) * np.any(vectors, axis=1, keepdims=True)) @ self.axes

    def whitened(self, vectors: Floats) -> Floats:
        """Whitened directions."""
        return unit(self.centred(vectors))

    def query(self, centres: Floats) -> Floats:
        """Queries that order the stored vectors as `centres` order the whitened ones."""
        return centres @ self.axes.T


def rarity(index: SearchIndex, terms: Any) -> Floats:
    """The weight of one occurrence of each term."""
    idf = np.log((index.size + 1) / np.maximum(index.terms.document_frequency[terms], 1), dtype=np.float32)
    return idf**RARITY_POWER * BY_WORDS[index.terms.words[terms]]


def term_weights(index: SearchIndex, counts: Sparse) -> tuple[Positions, Floats]:
    """The row of each entry of `counts`, and its tf-idf weight; each row has unit length."""
    rows = owners(np.diff(counts.indptr))
    weights = (1 + np.log(counts.counts, dtype=np.float32)) * rarity(index, counts.terms)
    lengths = np.sqrt(np.bincount(rows, weights**2)).clip(1e-9)
    return rows, (weights / lengths[rows]).astype(np.float32)


def main_axes(vectors: Floats, count: int = 16) -> Floats:
    """Unit vectors in the main ways that these rows differ from each other. The rest only blurs their groups."""
    centred = vectors - vectors.mean(axis=0)
    return unit(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -count:])


def k_means(vectors: Floats, count: int) -> Positions:
    """A group, numbered from 0 by falling size, for each unit vector. The same input gives the same groups."""
    random = np.random.default_rng(0)
    sample = vectors[random.permutation(len(vectors))[:4000]]
    tries = []
    for _ in range(4):
        centres = sample[random.choice(len(sample), min(count, len(sample)), replace=False)]
        for _ in range(15):
            members = (sample @ centres.T).argmax(axis=1) == np.arange(len(centres))[:, None]
            before, centres = centres, unit(members.astype(np.float32) @ sample)
            if np.array_equal(before, centres):
                break
        tries.append(((sample @ centres.T).max(axis=1).sum(), centres))
    groups = (vectors @ max(tries, key=lambda each: each[0])[1].T).argmax(axis=1)
    return np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups]
