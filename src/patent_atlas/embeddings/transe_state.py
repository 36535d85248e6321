"""A TransE model (Bordes et al., 2013) in 16-bit fixed point, and the constants that its trainers share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patent_atlas.store.vectors import Floats

UNIT = 1 / 4096
"""The value of one step of a coordinate. Sixteen bits then span -8 to 8; trained coordinates stay within about 4."""
LIMIT = 32767
BATCH = 64
NEGATIVES = 64
"""Each batch of triplets is scored against this many corrupted neighbours, in one matrix product."""
MARGIN = 1.0
"""How much nearer than the negatives a true neighbour is asked to be."""


@dataclass(frozen=True)
class TransE:
    """A patent plus `relation` lies near its neighbours. For <inventor, write, patent> that is minus `write`."""

    table: NDArray[np.int16]
    relation: Floats
    unit: float = UNIT

    def vectors(self, rows: Any) -> Floats:
        """The vectors of some entities."""
        return np.multiply(self.table[rows], self.unit, dtype=np.float32)


@dataclass(frozen=True)
class State:
    """A model in training. `squares` is Adagrad's running sum of squared gradients, one number a row."""

    table: NDArray[np.int16]
    squares: Floats
    relation: Floats


TrainOn = Callable[[NDArray[np.int32], float, np.random.Generator], None]
"""Trains on one slab of triplets at a learning rate."""
