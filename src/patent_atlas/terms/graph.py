"""The co-occurrence graph: listed terms, the phrases that appear with them, and files for Gephi and VOSviewer."""

import json
from collections.abc import Sequence
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.arrays import among
from patent_atlas.store.files import replacing, write_text
from patent_atlas.terms.lexicon import lemma
from patent_atlas.terms.selection import Selection
from patent_atlas.terms.variants import Variant, group_variants

NETWORK_SUFFIXES = (".gexf", ".graphml", ".json")
_SAMPLE = 400
_CANDIDATES = 6
"""For each neighbour wanted, how many terms are counted exactly."""


class Graph(NamedTuple):
    """`nodes`: term, rank (null for a neighbour), families. `edges`: source, target, families, weight (NPMI)."""

    nodes: pl.DataFrame
    edges: pl.DataFrame


def npmi(together: Any, one: Any, other: Any, total: int) -> NDArray[np.float64]:
    """Normalised pointwise mutual information: 0 for independent terms, 1 for terms that are never apart."""
    joint = np.maximum(together, 1e-9) / total
    return np.asarray(np.log(joint * total**2 / one / other) / np.maximum(-np.log(joint), 1e-9))


def term_graph(
    selection: Selection,
    terms: Sequence[str],
    *,
    start: date | None = None,
    end: date | None = None,
    neighbours: int = 10,
) -> Graph:
    """Each term linked to its closest phrases, and to any of the others that it appears with more than by chance."""
    matrix, mask = selection.index.matrix, selection.between(start, end)
    total = int(np.count_nonzero(mask))
    names = {selection.index.term_id(term): term for term in terms}
    ranks = {term: rank for rank, term in enumerate(names, start=1)}

    @cache
    def patents(term: int) -> NDArray[Any]:
        positions = matrix.postings(term)[0]
        return positions[mask[positions]]

    def candidates(term: int) -> list[int]:
        sample = patents(term)[:: len(patents(term)) // _SAMPLE + 1]
        ids, counts = np.unique(matrix.counts(sample).terms, return_counts=True)
        usable = matrix.noun_phrase[ids] & (matrix.words[ids] >= min(2, matrix.max_words)) & (counts >= 2)
        ids, together = ids[usable], counts[usable] * len(patents(term)) / max(len(sample), 1)
        rough = npmi(together, len(patents(term)), matrix.document_frequency[ids], matrix.documents)
        return list(ids[np.argsort(-rough * np.sqrt(together), kind="stable")[: _CANDIDATES * neighbours]].tolist())

    links: dict[frozenset[int], tuple[int, int, int, float]] = {}
    for term in filter(lambda term: len(patents(term)), ranks):
        others = [other for other in dict.fromkeys([*ranks, *candidates(term)]) if len(patents(other))]
        unnamed = [other for other in others if other not in names]
        names.update(zip(unnamed, matrix.spell(np.array(unnamed, int), list(map(patents, unnamed))), strict=True))
        found = []
        for other in others:
            together = int(np.count_nonzero(among(*sorted((patents(term), patents(other)), key=len))))
            weight = float(npmi(together, len(patents(term)), len(patents(other)), total))
            if (
                together >= 2 + (len(patents(term)) >= 30)
                and weight > 0
                and not _overlapping(names[term], names[other])
            ):
                found.append((term, other, together, weight))
        found.sort(key=lambda link: -link[3])
        listed, new = [link for link in found if link[1] in ranks], [link for link in found if link[1] not in ranks]
        groups = group_variants([Variant(names[link[1]], patents(link[1])) for link in new])
        closest = sorted(listed + [new[group.name] for group in groups], key=lambda link: -link[3])[:neighbours]
        for link in closest + listed:
            links.setdefault(frozenset(link[:2]), link)

    shown = dict.fromkeys([*ranks, *(link[1] for link in links.values())])
    nodes = [(names[term], ranks.get(term), len(patents(term))) for term in shown]
    edges = [(names[one], names[other], together, weight) for one, other, together, weight in links.values()]
    return Graph(
        pl.DataFrame(nodes, {"term": pl.String, "rank": pl.Int64, "families": pl.Int64}, orient="row"),
        pl.DataFrame(edges, {"source": str, "target": str, "families": int, "weight": float}, orient="row"),
    )


def _overlapping(*labels: str) -> bool:
    """Whether one of two terms lies in the other or runs on from it, so that they appear together trivially."""
    short, long = sorted(([lemma(word) for word in label.split()] for label in labels), key=len)
    return set(short) <= set(long) or short[0] in long[1:] or long[0] in short[1:]


def as_network(graph: Graph) -> Any:
    """The graph in networkx. A neighbour's rank is 0."""
    import networkx as nx

    network = nx.Graph()
    for term, rank, families in graph.nodes.iter_rows():
        network.add_node(term, label=term, rank=rank or 0, families=families)
    for source, target, families, weight in graph.edges.iter_rows():
        network.add_edge(source, target, families=families, weight=weight)
    return network


def save_network(graph: Graph, path: Path) -> None:
    """Write GEXF or GraphML for Gephi, or VOSviewer's JSON, as the file name implies."""
    import networkx as nx

    if path.suffix.lower() == ".json":
        ids = {term: number for number, term in enumerate(graph.nodes["term"], start=1)}
        items = [{"id": ids[term], "label": term, "weights": {"Families": n}} for term, _, n in graph.nodes.iter_rows()]
        links = [{"source_id": ids[a], "target_id": ids[b], "strength": w} for a, b, _, w in graph.edges.iter_rows()]
        write_text(path, json.dumps({"network": {"items": items, "links": links}}, indent=1))
        return
    with replacing(path) as temporary:
        (nx.write_gexf if path.suffix.lower() == ".gexf" else nx.write_graphml)(as_network(graph), temporary)
