"""Which patents have which cited documents, inventors, assignees or CPC codes, memory-mapped in both directions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from patent_atlas.arrays import owners, ranges
from patent_atlas.corpus.view import Positions
from patent_atlas.store.output import Output

KINDS = ("citation", "inventor", "assignee", "cpc")


@dataclass(frozen=True)
class Lists:
    """A list of numbers for each row: row i is `values[starts[i]:starts[i + 1]]`."""

    starts: NDArray[np.integer]
    values: NDArray[np.int32]

    def __getitem__(self, row: int) -> NDArray[np.int32]:
        return self.values[self.starts[row] : self.starts[row + 1]]

    def lengths(self, rows: NDArray[np.integer]) -> Positions:
        return np.subtract(self.starts[rows + 1], self.starts[rows], dtype=np.int64)

    def gather(self, rows: NDArray[np.integer]) -> tuple[Positions, Positions]:
        """The lists of `rows`, end to end: for each value, the index into `rows` of its owner, and the value."""
        lengths = self.lengths(rows)
        return owners(lengths), self.values[ranges(self.starts[rows], lengths)].astype(np.int64)


class Links:
    """One kind of link. Among cited documents, the patents of the corpus come first, numbered by position."""

    def __init__(self, index: Output, kind: str) -> None:
        self.entities = Lists(index.array(f"{kind}_entity_starts"), index.array(f"{kind}_entities"))
        """The entities of each patent."""
        self.patents = Lists(index.array(f"{kind}_patent_starts"), index.array(f"{kind}_patents"))
        """The patents of each entity."""
        self._labels = Lists(index.array(f"{kind}_label_starts"), index.array(f"{kind}_labels"))

    def __bool__(self) -> bool:
        return len(self.entities.values) > 0

    def label(self, entity: int) -> str:
        """The entity's number, name or code."""
        return self._labels[entity].tobytes().decode()
