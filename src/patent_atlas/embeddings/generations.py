"""What a graph model remembers of the triplets it was trained on, and how far today's triplets are from them."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from patent_atlas.arrays import among
from patent_atlas.embeddings.graph import pairs
from patent_atlas.embeddings.triplets import Keys, Relation, look_up, scramble
from patent_atlas.store.output import Output

SKETCH = 1_000_000
"""About how many triplets a model remembers. Beyond that they are sampled by hash, so both sides pick the same."""


def sketch(triplets: Iterable[tuple[Keys, Keys]], trained: int) -> Keys:
    """The sorted hashes of the triplets in the sample of a model that was trained on `trained` of them."""
    ceiling = np.uint64((2**64 - 1) * SKETCH // max(trained, SKETCH))
    hashes = (scramble(scramble(patents) + neighbours) for patents, neighbours in triplets)
    return np.sort(np.concatenate([each[each <= ceiling] for each in hashes]))


def mentions(years: Sequence[Output]) -> pl.DataFrame:
    """Which inventor stands at each (patent, sequence)."""
    return pl.concat(year.scan().select("patent", "sequence", "neighbour") for year in years).collect()


def match_inventors(model: Output, years: Sequence[Output]) -> pl.DataFrame:
    """For each of today's inventors that the model knows: the `trained` key at most of their `mentions`."""
    trained = model.scan("mentions").rename({"neighbour": "trained"})
    both = mentions(years).lazy().join(trained, on=("patent", "sequence"))
    votes = both.group_by("neighbour", "trained").len("mentions")
    best = votes.sort("neighbour", "mentions", "trained", descending=[False, True, False])
    return best.filter(pl.col("neighbour").is_first_distinct()).collect()


def drift(relation: Relation, model: Output, years: Sequence[Output]) -> float:
    """The triplets added since training, or those removed if they are more, as a share of those trained on."""
    triplets: Iterable[tuple[Keys, Keys]] = pairs(years)
    if relation.bipartite:
        # Where one inventor has been split in two, only the larger part is still that inventor.
        matches = match_inventors(model, years)
        same = matches.sort("mentions", descending=True, maintain_order=True).unique("trained", keep="first")
        same = same.sort("neighbour")
        keys, rows = same["neighbour"].to_numpy(), np.arange(same.height, dtype=np.int32)
        former = np.append(same["trained"].to_numpy(), np.uint64(0))
        triplets = ((own, former[look_up(keys, rows, others)]) for own, others in triplets)
    before, now = model.array("sketch"), sketch(triplets, model.meta["triplets"])
    common = int(np.count_nonzero(among(before, now)))
    return (max(len(before), len(now)) - common) / max(len(before), 1)
