"""The two knowledge graphs, and each year's triplets as 64-bit keys.

Both graphs have one relation and a patent at one end, so a triplet is stored as a patent and its *neighbour*: the
document it cites, or its inventor.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
import xxhash
from numpy.typing import NDArray

from patent_atlas.errors import AtlasError
from patent_atlas.store.stage import Task

Keys = NDArray[np.uint64]
_HASHED = 1 << 63


@dataclass(frozen=True)
class Relation:
    """One graph, and the table it is drawn from."""

    facet: str
    verb: str
    table: str
    neighbour: str
    """The table's column that holds the neighbour's id."""
    columns: tuple[str, ...]
    """The columns that a triplet is made from."""

    @property
    def bipartite(self) -> bool:
        """Whether neighbours are of another kind than patents. Such a neighbour is the triplet's head."""
        return self.facet == "inventor"

    @property
    def triplets(self) -> str:
        return f"{self.facet}_triplets"

    def links(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """The rows of the table that are triplets: each link once, with both ends known and different."""
        if self.bipartite:
            return rows.drop_nulls(self.neighbour).filter(pl.struct("row", self.neighbour).is_first_distinct())
        return rows.filter(pl.col(self.neighbour) != pl.col("patent_id"))


CITATION = Relation("citation", "cite", "citations", "cited_id", ("patent_id", "row", "cited_id"))
INVENTOR = Relation("inventor", "write", "inventors", "inventor_id", ("row", "sequence", "inventor_id"))
RELATIONS = {relation.facet: relation for relation in (CITATION, INVENTOR)}


def relation_named(facet: str) -> Relation:
    """The graph that a user named."""
    if facet not in RELATIONS:
        raise AtlasError(f"{facet!r} is not a graph. Choose {' or '.join(RELATIONS)}.")
    return RELATIONS[facet]


def keys_of(ids: pl.Series) -> Keys:
    """A key for each id, the same in every year and release. A plain number is its own key, which stores compactly."""
    plain = ids.str.contains(r"\A[1-9][0-9]{0,17}\z")
    keys = ids.cast(pl.UInt64, strict=False).fill_null(0).to_numpy(writable=True)
    others = ids.filter(~plain).cast(pl.Binary).to_list()
    keys[~plain.to_numpy()] = np.fromiter(map(xxhash.xxh3_64_intdigest, others), np.uint64) | np.uint64(_HASHED)
    return keys


def scramble(keys: Keys) -> Keys:
    """A hash of each key (the SplitMix64 mixer)."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))


def look_up(known: Keys, values: NDArray[np.int32], keys: Keys) -> NDArray[np.int32]:
    """The value of each key among the sorted `known`, or -1."""
    if not len(known):
        return np.full(len(keys), -1, np.int32)
    places = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[places] == keys, values[places], np.int32(-1))


def build(relation: Relation, task: Task) -> None:
    """Write the triplets of the task's year, and the key of each of its patents."""
    patents = keys_of(task.read("patents").table().to_series())
    links = relation.links(task.read(relation.table).scan()).collect()
    triplets = links.drop("patent_id", relation.neighbour, strict=False).with_columns(
        patent=patents[links["row"].to_numpy()], neighbour=keys_of(links[relation.neighbour])
    )
    task.out.write_table(triplets)
    task.out.write_array("patents", patents)
