"""Building the graph models, by keeping the generation in force or training the next, and `inventor_matches`."""

import shutil
from collections.abc import Sequence

import numpy as np

from patent_atlas.embeddings import generations
from patent_atlas.embeddings.directions import Directions
from patent_atlas.embeddings.graph import assemble, pairs
from patent_atlas.embeddings.triplets import INVENTOR, Relation, look_up
from patent_atlas.progress import log
from patent_atlas.store.output import Output
from patent_atlas.store.stage import Task
from patent_atlas.store.vectors import quantise

BLOCK = 4096


def build(relation: Relation, task: Task) -> None:
    """Write the directions of the model's neighbour entities, their keys, and the record of what it was trained on."""
    years = list(task.inputs[relation.triplets].values())
    if _still_serves(relation, task, years):
        task.keep()
        return
    settings, out = task.project.settings.graph, task.out
    out.meta["triplets"] = sum(year.rows for year in years)
    out.write_array("sketch", generations.sketch(pairs(years), out.meta["triplets"]))
    if relation.bipartite:
        out.write_table(generations.mentions(years), "mentions")
    graph, names = assemble(relation, years)
    out.write_array("keys", names.keys)
    out.write_array("rows", names.rows)
    out.rows = graph.entities - graph.first_neighbour
    if not relation.bipartite:
        out.write_array("degrees", np.bincount(graph.edges[:, 1], minlength=graph.entities).astype(np.int32))
    out.meta.update(entities=graph.entities, trained_triplets=len(graph.edges))
    if not len(graph.edges):
        out.write_array("codes", np.zeros((0, 0), np.int8))
        out.write_array("scales", np.zeros(0, np.float32))
        return

    from patent_atlas.embeddings.transe import train

    for abandoned in set(task.checkpoint.parent.glob("checkpoint-*")) - {task.checkpoint}:
        shutil.rmtree(abandoned)
    first = graph.first_neighbour
    directions = Directions.fit(train(graph, settings, task.checkpoint, task.project.root), first)
    codes = out.new_array("codes", (out.rows, settings.dimensions), np.int8)
    scales = out.new_array("scales", (out.rows,), np.float32)
    for start in range(0, out.rows, BLOCK):
        block = directions.of(slice(first + start, first + start + BLOCK))
        codes[start : start + BLOCK], scales[start : start + BLOCK] = quantise(block)


def _still_serves(relation: Relation, task: Task, years: Sequence[Output]) -> bool:
    previous, settings = task.previous, task.stage.settings(task.project)
    limit = settings["retrain_share"]
    if task.retrain or not previous or previous.manifest["version"] != task.stage.version:
        return False
    if {**previous.settings, "retrain_share": limit} != settings:
        return False
    share = generations.drift(relation, previous, years)
    serves = share < limit or share == 0
    if share and previous.rows:
        verdict = "it is kept, and new patents are folded in" if serves else "it is trained afresh"
        log.info(f"{share:.1%} of the {relation.facet} model's triplets differ, so {verdict}.")
    return serves


def build_matches(task: Task) -> None:
    """Write the model's row for each of today's inventors that it knows, whatever their id was then."""
    model = task.read("inventor_model").output
    matches = generations.match_inventors(model, list(task.inputs[INVENTOR.triplets].values()))
    rows = look_up(model.array("keys"), model.array("rows"), matches["trained"].to_numpy())
    task.out.write_table(matches.select(key="neighbour").with_columns(row=rows))
