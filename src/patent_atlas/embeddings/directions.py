"""Turning TransE's points into directions whose cosines retrieve well.

Raw vectors differ most in how far along the relation they lie, which says whether an entity cites or is cited and
nothing about its subject. That axis and the mean are removed, and the strongest remaining axes are damped.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from patent_atlas.embeddings.transe_state import TransE
from patent_atlas.store.vectors import Floats, unit

SAMPLE = 50_000
DAMPING = 0.25
"""Each axis is divided by its variance to this power; 0.5 would whiten fully."""


def damping(vectors: Floats, power: float, floor: float) -> Floats:
    """A matrix that shrinks the axes that `vectors` crowd along. Axes with fewer than about `floor` are left alike."""
    weights, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    return ((axes * (weights + weights.mean() + floor) ** -power) @ axes.T).astype(np.float32)


@dataclass(frozen=True)
class Directions:
    """An affine map, fitted to a model's neighbour entities."""

    model: TransE
    centre: Floats
    matrix: Floats

    @classmethod
    def fit(cls, model: TransE, first: int = 0) -> Self:
        """Fit to the entities from `first` on."""
        sample = model.vectors(slice(first, None, 1 + (len(model.table) - first) // SAMPLE))
        centre, axis = sample.mean(axis=0), unit(model.relation[None])
        projection = np.eye(len(centre), dtype=np.float32) - axis.T @ axis
        sample = unit((sample - centre) @ projection)
        return cls(model, centre, projection @ damping(sample, DAMPING, 1e-9))

    def of(self, rows: Any) -> Floats:
        """The unit directions of some entities."""
        return unit((self.model.vectors(rows) - self.centre) @ self.matrix)
