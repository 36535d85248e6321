"""Training TransE on any torch device. The loss is that of `transe_cpu`, with many batches in each step."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from patent_atlas.embeddings.graph import Graph, Rows
from patent_atlas.embeddings.transe_state import BATCH, LIMIT, MARGIN, NEGATIVES, UNIT, State, TrainOn

WORKING_BYTES = 2**30


def has_room(device: str, model_bytes: int) -> bool:
    """Whether a model fits the device's own memory. Other devices than CUDA's share the machine's."""
    return not device.startswith("cuda") or torch.cuda.mem_get_info(device)[0] >= model_bytes + WORKING_BYTES


@contextmanager
def trainer(graph: Graph, state: State, device: str) -> Iterator[TrainOn]:
    """Yield a function that trains on one slab of triplets. `state` is up to date once the block ends."""
    arrays = [torch.from_numpy(array) for array in vars(state).values()]
    tensors = table, squares, relation = [array.to(device) for array in arrays]
    batches = min(256, 1 + len(graph.edges) // 10_000)

    def train(slab: Rows, rate: float, random: np.random.Generator) -> None:
        edges = torch.from_numpy(slab).to(device).long()
        whole = len(slab) // BATCH * BATCH
        for step in (*edges[:whole].view(-1, BATCH, 2).split(batches), edges[None, whole:]):
            if step.numel():
                drawn = random.integers(graph.first_neighbour, graph.entities, (len(step), NEGATIVES))
                descend(table, squares, relation, step, torch.from_numpy(drawn).to(device), rate)

    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS is deterministic only with this.
    before = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield train
    finally:
        torch.use_deterministic_algorithms(before)
    for array, tensor in zip(arrays, tensors, strict=True):
        array.copy_(tensor)


def descend(
    table: torch.Tensor,
    squares: torch.Tensor,
    relation: torch.Tensor,
    edges: torch.Tensor,
    negatives: torch.Tensor,
    rate: float,
) -> None:
    """One row-wise Adagrad step on batches of `edges` (batch, triplet, 2) and their `negatives` (batch, negative)."""
    rows = torch.cat([edges[..., 0], edges[..., 1], negatives], dim=1)
    vectors = (table[rows].float() * UNIT).requires_grad_()
    patents, neighbours, others = vectors.split([edges.shape[1], edges.shape[1], negatives.shape[1]], dim=1)
    queries = patents + relation
    true = (queries - neighbours).square().sum(-1, keepdim=True)
    false = queries.square().sum(-1, keepdim=True) + others.square().sum(-1)[:, None] - 2 * queries @ others.mT
    false = false.masked_fill((negatives[:, None, :, None] == edges[:, :, None]).any(-1), 1e6)
    true, false = (squared.clamp(min=1e-4).sqrt() for squared in (true, false))
    loss = -torch.cat([-true - MARGIN, -false], dim=-1).log_softmax(-1)[..., 0].sum()

    gradient = torch.autograd.grad(loss, vectors)[0].flatten(0, 1)
    touched, place = rows.flatten().unique(return_inverse=True)
    summed = gradient.new_zeros(len(touched), gradient.shape[1]).index_add_(0, place, gradient)
    squares[touched] += summed.square().sum(-1)
    moved = table[touched] - summed * (rate / UNIT * squares[touched].rsqrt())[:, None]
    table[touched] = moved.round().clamp(-LIMIT, LIMIT).to(table.dtype)
