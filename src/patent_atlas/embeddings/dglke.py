"""DGL-KE's `udd_hrt` files, and training with the user's own `dglke_train`."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.embeddings.graph import Graph
from patent_atlas.embeddings.transe_state import LIMIT, TransE
from patent_atlas.errors import AtlasError
from patent_atlas.parallel import CORES
from patent_atlas.progress import log
from patent_atlas.settings.embeddings import GraphSettings
from patent_atlas.store.files import replacing

FILES = ("entities.tsv", "relations.tsv", "train.tsv")
ENVIRONMENT = files(__package__) / "data" / "dglke-environment.yml"
LOG = "dglke.log"
FEWEST_STEPS = 500
BLOCK = 100_000


def write_files(folder: Path, entities: pl.Series, relation: str, edges: Iterable[NDArray[np.integer]]) -> None:
    """Write the names of the entities, the relation, and each block of (head, tail) numbers."""
    names = entities.cast(pl.String).str.replace_all(r"\p{Cc}", " ").to_frame("name").with_row_index()
    with ExitStack() as stack:
        paths = [stack.enter_context(replacing(folder / name)) for name in FILES]
        names.select("name", "index").write_csv(paths[0], separator="\t", include_header=False, quote_style="never")
        paths[1].write_text(f"{relation}\t0\n", encoding="utf-8")
        file = stack.enter_context(paths[2].open("wb"))
        for block in edges:
            rows = pl.DataFrame({"head": block[:, 0], "relation": np.zeros(len(block), np.int8), "tail": block[:, 1]})
            rows.write_csv(file, separator="\t", include_header=False)


def train(graph: Graph, settings: GraphSettings, scratch: Path, root: Path) -> TransE:
    """Run `dglke_train` in `scratch` and read the vectors it saves."""
    program = shutil.which(settings.dglke_train) or shutil.which(root / Path(settings.dglke_train).expanduser())
    if not program:
        raise AtlasError(
            f"{settings.dglke_train} was not found. Make its environment with `conda env create -f {ENVIRONMENT}` "
            'and set graph.dglke_train to the program\'s path, or set graph.trainer to "builtin".'
        )
    shutil.rmtree(scratch / "saved", ignore_errors=True)
    write_files(scratch, pl.int_range(graph.entities, eager=True), "link", np.array_split(graph.edges, 64))
    log.info(f"Training with {program}.")
    ended = subprocess.run(
        [Path(program).absolute(), *_arguments(graph, settings), *settings.dglke_options],
        cwd=scratch,
        env={**os.environ, "DGLBACKEND": "pytorch"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    (scratch / LOG).write_text(ended.stdout, encoding="utf-8")
    saved = [next(scratch.glob(f"saved/*/*_{part}.npy"), None) for part in ("entity", "relation")]
    # A worker of DGL-KE can die without failing the program, which then saves untrained vectors.
    if ended.returncode or "Traceback" in ended.stdout or None in saved:
        last = " | ".join(ended.stdout.strip().splitlines()[-3:])
        raise AtlasError(f"{program} trained no model ({last}). Check graph.dglke_options and its environment.")
    entities, relation = (np.load(str(path), mmap_mode="r") for path in saved)
    peak = max(float(entities.max()), -float(entities.min()))
    if entities.shape != (graph.entities, settings.dimensions) or not 0 < peak < np.inf:
        raise AtlasError(f"{program} saved vectors of the wrong shape or not finite. Check graph.dglke_options.")
    table = np.empty(entities.shape, np.int16)
    for start in range(0, len(table), BLOCK):
        table[start : start + BLOCK] = np.rint(entities[start : start + BLOCK] * (LIMIT / peak))
    return TransE(table, np.array(relation[0], np.float32), peak / LIMIT)


def _arguments(graph: Graph, settings: GraphSettings) -> list[str]:
    processes = min(CORES, 1 + len(graph.edges) // 10_000)
    negatives = max(1, min(200, len(graph.edges) // 5, graph.entities // 2))
    batch = negatives * min(5, len(graph.edges))
    options = {
        "model_name": "TransE_l2",
        "dataset": "atlas",
        "data_path": ".",
        "format": "udd_hrt",
        "save_path": "saved",
        "hidden_dim": settings.dimensions,
        "batch_size": batch,
        "neg_sample_size": negatives,
        "batch_size_eval": 1,
        "neg_sample_size_eval": 1,
        "gamma": 10,
        "lr": 0.1,
        # DGL-KE corrupts heads and tails in turn, so two of its passes make one of ours.
        "max_step": max(FEWEST_STEPS, 2 * settings.epochs * len(graph.edges) // (batch * processes)),
        "num_proc": processes,
        "num_thread": 1,
    }
    return [
        "-adv",
        "--data_files",
        *FILES,
        *(text for name, value in options.items() for text in (f"--{name}", str(value))),
    ]
