"""`evaluate links`: how well a graph model finds triplets that were hidden from it."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.embeddings.directions import Directions
from patent_atlas.embeddings.graph import Graph, Rows, assemble
from patent_atlas.embeddings.transe import train
from patent_atlas.embeddings.transe_state import TransE
from patent_atlas.embeddings.triplets import RELATIONS, relation_named
from patent_atlas.errors import AtlasError
from patent_atlas.progress import progress
from patent_atlas.project import Project
from patent_atlas.store.builder import yearly_snapshots
from patent_atlas.store.vectors import Floats, unit

BLOCK = 16_384
Vectors = Callable[[Any], Floats]


def evaluate_links(project: Project, facet: str | None = None, held_out: int = 1500, seed: int = 0) -> pl.DataFrame:
    """Hide `held_out` triplets of each graph (at most a tenth), train on the rest, and rank the hidden neighbours.

    The project's own models have seen every triplet, so this trains others, with the same settings.
    """
    if held_out < 1 or seed < 0:
        raise AtlasError("Hold out at least 1 triplet, and give a seed of at least 0.")
    rows = []
    for relation in [relation_named(facet)] if facet else RELATIONS.values():
        graph, _ = assemble(relation, yearly_snapshots(project, relation.triplets))
        graph, hidden = hold_out(graph, held_out, seed)
        if len(hidden):
            with tempfile.TemporaryDirectory(prefix=".evaluate-", dir=project.root) as scratch:
                model = train(graph, project.settings.graph, Path(scratch), project.root)
            rows += [{"facet": relation.facet, **row} for row in _scores(model, graph, hidden)]
            del model  # There is memory for one table at a time.
    if not rows:
        raise AtlasError(
            f"This corpus has too few {facet or 'citation or inventor'} links to hide any. Use a source that has them."
        )
    return pl.DataFrame(rows)


def _scores(model: TransE, graph: Graph, hidden: Rows) -> list[dict[str, Any]]:
    spaces: dict[str, tuple[Vectors, Floats | None]] = {
        "translation": (model.vectors, model.relation),
        "raw cosine": (lambda rows: unit(model.vectors(rows)), None),
        "stored cosine": (Directions.fit(model, graph.first_neighbour).of, None),
    }
    return [{"method": name, **summary(filtered_ranks(graph, hidden, *space))} for name, space in spaces.items()]


def hold_out(graph: Graph, count: int, seed: int) -> tuple[Graph, Rows]:
    """The graph without some triplets, chosen at random, and those triplets."""
    size = len(graph.edges)
    chosen = np.random.default_rng(seed).choice(size, min(count, size // 10), replace=False)
    return replace(graph, edges=np.delete(graph.edges, chosen, axis=0)), graph.edges[chosen]


def filtered_ranks(graph: Graph, hidden: Rows, vectors: Vectors, shift: Floats | None = None) -> NDArray[np.int64]:
    """The rank of each hidden neighbour among all that could be one, by distance from its patent plus `shift`.

    The patent's other true neighbours are left out (Bordes et al., 2013), and so is the patent. Ties count against.
    """
    queries = vectors(hidden[:, 0]) + (0 if shift is None else shift)
    targets = vectors(hidden[:, 1])
    bar = np.einsum("ij,ij->i", queries - targets / 2, targets)[:, None]
    own = graph.edges[np.isin(graph.edges[:, 0], hidden[:, 0], kind="table")]
    true = pl.DataFrame(np.concatenate([own, hidden, hidden[:, [0, 0]]]), ["patent", "entity"], orient="row")
    left_out = pl.DataFrame({"patent": hidden[:, 0]}).with_row_index("query").join(true, on="patent")
    ranks = np.ones(len(hidden), np.int64)
    for start in progress("ranking", unit="block", items=range(graph.first_neighbour, graph.entities, BLOCK)):
        block = vectors(slice(start, start + BLOCK))
        nearer = queries @ block.T - np.einsum("ij,ij->i", block, block) / 2 >= bar
        here = left_out.filter(pl.col("entity").is_between(start, start + BLOCK, "left"))
        nearer[here["query"].to_numpy(), here["entity"].to_numpy() - start] = False
        ranks += nearer.sum(axis=1)
    return ranks


def summary(ranks: NDArray[np.int64]) -> dict[str, float]:
    """Mean reciprocal rank, and the share of links ranked within 1, 10 and 100."""
    hits = {f"hits_at_{top}": float((ranks <= top).mean()) for top in (1, 10, 100)}
    return {"mrr": float((1 / ranks).mean()), **hits, "links": len(ranks)}
