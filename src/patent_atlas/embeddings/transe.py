"""Training a TransE model: the check that it fits, the order of the triplets, and checkpoints."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import psutil

from patent_atlas.embeddings import dglke, transe_cpu
from patent_atlas.embeddings.devices import CPU, choose_device
from patent_atlas.embeddings.graph import Graph
from patent_atlas.embeddings.transe_state import UNIT, State, TransE
from patent_atlas.errors import AtlasError
from patent_atlas.progress import log, progress
from patent_atlas.settings.embeddings import GraphSettings
from patent_atlas.store.files import replacing

CHECKPOINT_SECONDS = 600
FIRST_LENGTH = 0.2
"""The length of an entity's random first vector."""
RELATION_LENGTH = 6.5
"""With one relation, its direction is arbitrary. Its length is fixed too: a learned one shrinks, and ranks worse."""
FIRST_RATE, LAST_RATE = 3.0, 0.2
FIRST_SQUARES = 0.1
GIB = 2**30


def train(graph: Graph, settings: GraphSettings, scratch: Path, root: Path = Path()) -> TransE:
    """Train a model, shuffling `graph.edges` in place.

    The folder `scratch` holds checkpoints, from which a later call resumes. A relative path in the settings starts
    at `root`.
    """
    scratch.mkdir(parents=True, exist_ok=True)
    values = graph.entities * settings.dimensions
    if settings.trainer == "dglke":
        _require_room(graph, 4 * values + 100 * len(graph.edges), 4 * values + 20 * len(graph.edges), scratch)
        return dglke.train(graph, settings, scratch, root)
    model_bytes = 2 * values + 4 * graph.entities
    _require_room(graph, model_bytes, model_bytes, scratch)
    trainer = _trainer(settings.device, model_bytes)
    checkpoint = scratch / "state.npz"
    state, done = _resume(checkpoint) or (_start(graph, settings), 0)

    random = np.random.default_rng([settings.seed, 1])
    random.shuffle(graph.edges.view(np.uint64)[:, 0])
    slabs = np.array_split(graph.edges, -(-len(graph.edges) // transe_cpu.slab_size(graph)))
    order = np.concatenate([random.permutation(len(slabs)) for _ in range(settings.epochs)])
    rates = np.linspace(FIRST_RATE, LAST_RATE, len(order), endpoint=False).tolist()
    with progress("training TransE", total=settings.epochs * len(graph.edges), unit="triplet") as bar:
        bar.update(sum(len(slabs[index]) for index in order[:done]))
        while done < len(order):
            deadline = time.monotonic() + CHECKPOINT_SECONDS
            with trainer(graph, state) as train_on:
                for index in order[done:]:
                    random, slab = np.random.default_rng([settings.seed, 2, done]), slabs[index]
                    train_on(slab[random.permutation(len(slab))], rates[done], random)
                    bar.update(len(slab))
                    done += 1
                    if time.monotonic() >= deadline:
                        break
            # The old checkpoint goes first: at full size there is no room for two.
            checkpoint.unlink(missing_ok=True)
            if done < len(order):
                with replacing(checkpoint) as temporary:
                    np.savez(temporary, done=done, **vars(state))
    return TransE(state.table, state.relation)


def _trainer(wanted: str, model_bytes: int) -> Callable[..., Any]:
    device = choose_device(wanted)
    if device == CPU:
        return transe_cpu.trainer
    from patent_atlas.embeddings import transe_torch

    if transe_torch.has_room(device, model_bytes):
        return partial(transe_torch.trainer, device=device)
    fault = f"The graph model needs {model_bytes / GIB:.1f} GiB, more than is free on {device}."
    if wanted != "auto":
        raise AtlasError(f'{fault} Set graph.device to "cpu", or lower graph.dimensions.')
    log.info(f"{fault} It is trained on the processor.")
    return transe_cpu.trainer


def _require_room(graph: Graph, memory: int, disk: int, scratch: Path) -> None:
    for unfinished in scratch.glob(".*.npz"):
        unfinished.unlink()
    held = sum(path.stat().st_size for path in scratch.rglob("*"))
    for what, needed, free in (
        ("memory", memory + GIB // 4, psutil.virtual_memory().available),
        ("disk", disk, shutil.disk_usage(scratch).free + held),
    ):
        if needed > free:
            raise AtlasError(
                f"Training {graph.entities:,} entities needs {needed / GIB:.1f} GiB of {what}, and "
                f"{free / GIB:.1f} GiB is free. Free some, lower graph.dimensions, or build fewer years."
            )


def _start(graph: Graph, settings: GraphSettings) -> State:
    reach = round(FIRST_LENGTH * (3 / settings.dimensions) ** 0.5 / UNIT)
    random = np.random.default_rng([settings.seed, 0])
    table = random.integers(-reach, reach, (graph.entities, settings.dimensions), np.int16, endpoint=True)
    relation = np.full(settings.dimensions, RELATION_LENGTH / settings.dimensions**0.5, np.float32)
    return State(table, np.full(graph.entities, FIRST_SQUARES, np.float32), relation)


def _resume(checkpoint: Path) -> tuple[State, int] | None:
    with suppress(FileNotFoundError, BadZipFile, ValueError, EOFError), checkpoint.open("rb") as file:
        saved = dict(np.load(file))
        done = int(saved.pop("done"))
        return State(**saved), done
    return None
