"""Flagging seeds that repeat another or have nothing in common with the rest."""

from collections.abc import Sequence

import numpy as np

from patent_atlas.progress import log
from patent_atlas.retrieval.seeds import Examples
from patent_atlas.retrieval.text_space import TextSpace

FEWEST_TO_JUDGE = 4
_NOTES = {
    "duplicate": "These seeds are continuations of other seeds, so each family counts once",
    "stray": "These seeds have little in common with the others; check that they belong",
    "outlier": "These seeds fit no cluster, so each was searched on its own",
}


def seed_states(seeds: Examples) -> list[str]:
    """`used`, `duplicate` or `stray` for each seed. A stray seed is still searched from."""
    states = np.full(len(seeds), "duplicate", object)
    distinct = np.unique(seeds.first_of_family)
    states[distinct] = "used"
    vectors = TextSpace(seeds.index).whitened(seeds.vectors("text")[distinct])
    written = np.any(vectors, axis=1)
    distinct, vectors = distinct[written], vectors[written]
    if len(distinct) >= FEWEST_TO_JUDGE:
        others = vectors.sum(axis=0) - vectors
        to_rest = (vectors * others).sum(axis=1) / np.maximum(np.linalg.norm(others, axis=1), 1e-9)
        # The cosine of unrelated whitened vectors has a standard deviation of about 1 / sqrt(length).
        chance = vectors.shape[1] ** -0.5
        for suspect in np.flatnonzero((to_rest < 1.5 * chance) & (to_rest < np.median(to_rest) / 3)):
            if np.delete(vectors @ vectors[suspect], suspect).max() < 5 * chance:
                states[distinct[suspect]] = "stray"
    return list(states)


def note_seed_states(seeds: Examples, states: Sequence[str]) -> None:
    """Tell the user which seeds were flagged."""
    labels = seeds.labels()
    for state, note in _NOTES.items():
        if flagged := [label for label, own in zip(labels, states, strict=True) if own == state]:
            more = f" and {len(flagged) - 25:,} more" * (len(flagged) > 25)
            log.warning(f"{note}: {', '.join(flagged[:25])}{more}.")
