"""Flagging seeds that repeat another or have nothing in common with the rest."""

from collections.abc import Sequence

import numpy as np

from patent_atlas.progress import log
from patent_atlas.retrieval.seeds import Examples
from patent_atlas.retrieval.text_space import TextSpace
from patent_atlas.store.vectors import Floats, unit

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
    plain = seeds.vectors("text")[distinct]
    distinct, plain = distinct[plain.any(axis=1)], plain[plain.any(axis=1)]
    if len(distinct) >= FEWEST_TO_JUDGE:
        vectors = TextSpace(seeds.index).whitened(plain)
        # The cosine of unrelated whitened vectors has a standard deviation of about 1 / sqrt(length).
        chance = vectors.shape[1] ** -0.5
        # In a corpus on the seeds' own topic, whitening removes what they share; the plain vectors keep it.
        raw = _to_the_rest(plain)
        usual = np.median(raw) - 3 * np.median(np.abs(raw - np.median(raw)))
        for suspect in np.flatnonzero(
            (_to_the_rest(vectors) < 1.5 * chance) & (raw < min(usual, 0.8 * np.median(raw)))
        ):
            if np.delete(vectors @ vectors[suspect], suspect).max() < 5 * chance:
                states[distinct[suspect]] = "stray"
    return list(states)


def _to_the_rest(vectors: Floats) -> Floats:
    return np.einsum("ij,ij->i", vectors, unit(vectors.sum(axis=0) - vectors))


def note_seed_states(seeds: Examples, states: Sequence[str]) -> None:
    """Tell the user which seeds were flagged."""
    labels = seeds.labels()
    for state, note in _NOTES.items():
        if flagged := [label for label, own in zip(labels, states, strict=True) if own == state]:
            more = f" and {len(flagged) - 25:,} more" * (len(flagged) > 25)
            log.warning(f"{note}: {', '.join(flagged[:25])}{more}.")
