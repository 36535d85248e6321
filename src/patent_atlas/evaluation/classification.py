"""`evaluate classification`: how well each way of combining the facets predicts CPC classes (Siddharth, Li and Luo)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.corpus.view import Mask, Positions
from patent_atlas.errors import AtlasError
from patent_atlas.progress import log, progress
from patent_atlas.project import Project
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.store.vectors import Floats

LETTERS = {"A": "text", "B": "citation", "C": "inventor"}
EMBEDDINGS = ("A", "B", "C", "A+B", "A+C", "B+C", "A+B+C", "[A,B]", "[A,C]", "[B,C]", "[A,B,C]")
LEVELS = {"class": 3, "subclass": 4}
"""How many characters of a CPC symbol each level keeps."""
HIDDEN = 384
DROPOUT = 0.1


@dataclass(frozen=True)
class Schedule:
    batch: int
    rate: float
    epochs: int = 10


PAPER = Schedule(batch=16, rate=5e-5)
"""Made for millions of patents: on thousands it stops before it has learned much."""
QUICK = Schedule(batch=128, rate=2e-3)


def evaluate_classification(
    project: Project, sample: int = 20_000, level: str = "class", paper: bool = False, seed: int = 0
) -> pl.DataFrame:
    """One row for each of the paper's 11 embeddings that this corpus has the facets for.

    At most `sample` patents are used. `paper` trains with the paper's batch size and learning rate.
    """
    if level not in LEVELS or sample < 1 or seed < 0:
        raise AtlasError(f"The level must be {' or '.join(LEVELS)}, the sample at least 1, and the seed at least 0.")
    index, random = SearchIndex.open(project), np.random.default_rng(seed)
    labelled = np.flatnonzero(index.corpus.where("classifications", pl.col("cpc").is_not_null()) & index.usable)
    if not len(labelled):
        raise AtlasError("This corpus has no CPC codes to predict. Use a source that has them.")
    positions = np.sort(random.permutation(labelled)[:sample])
    parts = split_families(index.family[positions], random)
    labels = _labels(index, positions, LEVELS[level])
    facets = {letter: index.vectors(facet, positions) for letter, facet in LETTERS.items()}
    inputs = {name: vectors for name in EMBEDDINGS if (vectors := combine(name, facets)) is not None}
    if not inputs:
        raise AtlasError("These patents have no text, citation or inventor vectors. Use a source that has one of them.")
    if left_out := [name for name in EMBEDDINGS if name not in inputs]:
        log.info(f"Left out, because a facet is missing or differs in length: {' '.join(left_out)}.")
    log.info(f"A is text, B citations and C inventors. {len(positions):,} patents in {labels.shape[1]} CPC classes.")
    rows = []
    for name in progress("training classifiers", unit="embedding", items=inputs):
        logits = predict(inputs[name], labels, parts, PAPER if paper else QUICK, seed)
        rows.append({"embedding": name, "dimensions": inputs[name].shape[1], **scores(logits, labels[parts[2]])})
    return pl.DataFrame(rows)


def split_families(family: NDArray[Any], random: np.random.Generator) -> list[Mask]:
    """Training, validation and test patents, 8:1:1, with each family wholly in one."""
    families, member = np.unique(family, return_inverse=True)
    if len(families) < 10:
        raise AtlasError(f"{len(families)} patent families with CPC codes cannot be split 8:1:1. Use at least 10.")
    tenth = random.permutation(len(families))[member] % 10
    return [tenth >= 2, tenth == 1, tenth == 0]


def combine(name: str, facets: Mapping[str, Floats]) -> Floats | None:
    """The sum or concatenation that `name` spells, or None if it cannot be formed."""
    blocks = [vectors for letter, vectors in facets.items() if letter in name]
    if not all(block.any() for block in blocks) or ("+" in name and len({block.shape for block in blocks}) > 1):
        return None
    return np.sum(blocks, axis=0) if "+" in name else np.hstack(blocks)


def predict(vectors: Floats, labels: Mask, parts: list[Mask], schedule: Schedule, seed: int) -> Floats:
    """Train the paper's classifier, and give the test patents' logits from the epoch that validated best."""
    import torch
    from torch import nn

    # Coordinates of about 1 suit the layers' initial weights; those of a unit vector are far smaller.
    inputs, targets = torch.from_numpy(vectors / np.sqrt(np.square(vectors).mean())), torch.from_numpy(labels).float()
    training, validation, test = (torch.from_numpy(np.flatnonzero(part)) for part in parts)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = nn.Sequential(
            nn.Linear(inputs.shape[1], HIDDEN), nn.ReLU(), nn.Dropout(DROPOUT), nn.Linear(HIDDEN, labels.shape[1])
        )
        network[-1].bias.data = targets[training].mean(0).logit(1e-4)
        optimiser, loss = torch.optim.Adam(network.parameters(), schedule.rate, fused=True), nn.BCEWithLogitsLoss()
        epochs = []
        for _ in range(schedule.epochs):
            network.train()
            for batch in training[torch.randperm(len(training))].split(schedule.batch):
                optimiser.zero_grad()
                loss(network(inputs[batch]), targets[batch]).backward()
                optimiser.step()
            network.eval()
            with torch.no_grad():
                epochs.append((float(loss(network(inputs[validation]), targets[validation])), network(inputs[test])))
    return np.asarray(min(epochs, key=lambda epoch: epoch[0])[1])


def scores(logits: Floats, labels: Mask) -> dict[str, float]:
    """Whether any true class is among the top 1, 5 and 10, and micro-averaged precision, recall and F1 at one half."""
    from sklearn.metrics import precision_recall_fscore_support

    ranked = np.take_along_axis(labels, np.argsort(-logits, axis=1), axis=1)
    tops = {f"top_{top}": float(ranked[:, :top].any(axis=1).mean()) for top in (1, 5, 10)}
    found = precision_recall_fscore_support(labels.ravel(), logits.ravel() > 0, average="binary", zero_division=0)
    return {**tops, **dict(zip(("precision", "recall", "f1"), map(float, found[:3]), strict=True))}


def _labels(index: SearchIndex, positions: Positions, characters: int) -> Mask:
    codes = index.corpus.rows("classifications", positions, ["cpc"])
    classes = codes["cpc"].str.head(characters).rank("dense").to_numpy() - 1
    labels = np.zeros((len(positions), classes.max() + 1), np.bool_)
    labels[np.searchsorted(positions, codes["position"].to_numpy()), classes] = True
    return labels
