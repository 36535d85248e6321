"""TransE on two real citation graphs: our trainer at its defaults beside DGL-KE.

DGL-KE's `dglke_train` is taken from the variable DGLKE_TRAIN, else from PATH. Without it, only ours is measured.
"""

import os
import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness import measure
from patent_atlas.embeddings.dglke import LOG
from patent_atlas.embeddings.graph import Graph, Rows
from patent_atlas.embeddings.transe import train
from patent_atlas.evaluation.links import filtered_ranks, hold_out, summary
from patent_atlas.progress import log
from patent_atlas.settings.embeddings import GraphSettings

DGLKE_OPTIONS = {"ultrasound": "--gamma 6 --max_step 800", "semiconductor": "--gamma 10 --max_step 1500"}
HELD_OUT = 1500
SEED = 2027


def citation_graph(data: Path, name: str) -> Graph:
    """Every distinct citation of one data set, with every node an entity, in order of number."""
    if name == "semiconductor":
        links = pl.read_parquet(data / "semiconductor-citations.parquet")
    else:
        links = pl.read_parquet(data / "ultrasound.parquet").select("patent_id", "cites").explode("cites")
    # Padding sorts patent numbers by age.
    links = links.drop_nulls().unique().select(pl.all().str.zfill(20)).sort(pl.all())
    ids, edges = np.unique(links.to_numpy().astype(str), return_inverse=True)
    return Graph(edges.reshape(-1, 2).astype(np.int32), len(ids))


def _trial(graph: Graph, hidden: Rows, settings: GraphSettings, work: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        scratch, ours = Path(folder), settings.trainer == "builtin"
        trained = measure(lambda: train(replace(graph, edges=graph.edges.copy()), settings, scratch), 3 if ours else 1)
        # DGL-KE's own clock leaves out its start-up and its reading of the triplets.
        seconds = (
            trained.seconds if ours else float(re.findall(r"training takes (\S+)", (scratch / LOG).read_text())[0])
        )
    scores = summary(filtered_ranks(graph, hidden, trained.value.vectors, trained.value.relation))
    return {
        "seconds": seconds,
        "mrr": scores["mrr"],
        "hits_at_100": scores["hits_at_100"],
        "peak_gib": trained.peak_gib,
    }


def run(data: Path, work: Path) -> pl.DataFrame:
    program = os.environ.get("DGLKE_TRAIN") or shutil.which("dglke_train")
    if not program:
        log.warning("dglke_train was not found: put it on PATH, or name it in DGLKE_TRAIN.")
    train(Graph(np.array([[0, 1]], np.int32), 2), GraphSettings(), work)  # Loads the compiled kernel.
    rows = []
    for name, options in DGLKE_OPTIONS.items():
        graph, hidden = hold_out(citation_graph(data, name), HELD_OUT, SEED)
        trainers = {"ours": GraphSettings()}
        if program:
            peer = GraphSettings(trainer="dglke", dglke_train=program, dglke_options=options.split())
            trainers = {"DGL-KE": peer, **trainers}
        trials = {label: _trial(graph, hidden, settings, work) for label, settings in trainers.items()}
        if program:
            for epochs in range(1, GraphSettings().epochs):
                shorter = _trial(graph, hidden, GraphSettings(epochs=epochs), work)
                if shorter["mrr"] >= trials["DGL-KE"]["mrr"]:
                    trials[f"ours to DGL-KE's MRR (epochs = {epochs})"] = shorter
                    break
        for label, trial in trials.items():
            ratio = trials["DGL-KE"]["seconds"] / trial["seconds"] if program else None
            rows.append({"graph": name, "trainer": label, "times_dglke": ratio, **trial})
    return pl.DataFrame(rows)
