"""Training TransE on processor cores, in parallel yet deterministically.

Entities are dealt into twice as many parts as there are *lanes*. In each round every lane owns two parts, and trains
on triplets and negatives that lie wholly within them, so no two lanes touch one row. Rounds pair the parts as in a
round-robin tournament, which gives every triplet its turn (after PyTorch-BigGraph, Lerer et al., 2019).
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np
import scipy.linalg  # noqa: F401 - loads the BLAS that numba calls, so that its threads can be limited.
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from patent_atlas.embeddings.graph import Graph, Rows
from patent_atlas.embeddings.transe_state import BATCH, LIMIT, MARGIN, NEGATIVES, UNIT, State, TrainOn
from patent_atlas.parallel import CORES
from patent_atlas.store.vectors import Floats

TURN = 1500
"""About how many triplets a lane trains on in one round."""
FAR = 1e3
f32 = np.float32
_compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
# A helper compiled on its own is optimised, and so rounds, differently before and after its caller is cached.
_inlined = numba.njit(inline="always")


def lanes_for(graph: Graph) -> int:
    """The graph alone decides this, so results do not depend on the number of cores."""
    return 2 if len(graph.edges) < 2_000_000 else 8


def slab_size(graph: Graph) -> int:
    """How many triplets make one full set of rounds."""
    lanes = lanes_for(graph)
    return TURN * lanes * (2 * lanes - 1)


def tournament(lanes: int) -> NDArray[np.int64]:
    """For each round and lane, its two parts."""
    last = 2 * lanes - 1
    return np.array(
        [[((r + k) % last, (r - k) % last if k else last) for k in range(lanes)] for r in range(last)], np.int64
    )


@contextmanager
def trainer(graph: Graph, state: State) -> Iterator[TrainOn]:
    """Yield a function that trains `state` on one slab of triplets."""
    lanes = lanes_for(graph)
    parts, rounds = 2 * lanes, tournament(lanes)
    # Two parts meet once. A triplet within one part can go wherever that part meets any other.
    turn_of = np.zeros((parts, parts), np.uint8)
    turn_of[rounds[..., 0], rounds[..., 1]] = np.arange(rounds.size // 2).reshape(-1, lanes)
    turn_of += turn_of.T

    def negatives(edges: Rows, random: np.random.Generator) -> Rows:
        """Drawn from the true neighbours' part. From any other, the model would learn which part an entity is in."""
        drawn = random.integers(graph.first_neighbour, graph.entities, (-(-len(edges) // BATCH), NEGATIVES))
        drawn += (edges[::BATCH, 1:] % parts) - drawn % parts
        return np.where((drawn >= graph.first_neighbour) & (drawn < graph.entities), drawn, -1).astype(np.int32)

    def take_turn(halves: list[tuple[Rows, Rows]], rate: float) -> None:
        for edges, drawn in halves:
            train_batches(state.table, state.squares, state.relation, edges, drawn, rate)

    def train(slab: Rows, rate: float, random: np.random.Generator) -> None:
        first, second = (slab % parts).T
        first = np.where(first == second, (first + random.integers(1, parts, len(slab))) % parts, first)
        half = 2 * turn_of[first, second] + (first < second)
        ends = np.cumsum(np.bincount(half, minlength=rounds.size))
        halves = [
            (edges, negatives(edges, random)) for edges in np.split(slab[np.argsort(half, kind="stable")], ends[:-1])
        ]
        turns = [halves[start : start + 2] for start in range(0, len(halves), 2)]
        for start in range(0, len(turns), lanes):
            list(pool.map(take_turn, turns[start : start + lanes], [rate] * lanes))

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(min(lanes, CORES)) as pool:
        yield train


@_inlined
def _exp(x: Any) -> Any:
    """e to a power of at most 0, in a form that the compiler vectorises."""
    small = max(x, f32(-30)) * f32(1 / 64)
    power = f32(1) + small * (f32(1) + small * (f32(1 / 2) + small * f32(1 / 6)))
    for _ in range(6):
        power *= power
    return power


@_inlined
def _descend(table: NDArray[np.int16], squares: Floats, entity: int, gradient: Floats, rate: Any) -> None:
    """One row-wise Adagrad step against the gradient."""
    total = f32(0)
    for d in range(len(gradient)):
        total += gradient[d] * gradient[d]
    squares[entity] += total
    step, row = rate / np.sqrt(squares[entity]), table[entity]
    for d in range(len(gradient)):
        row[d] = np.int32(np.rint(min(max(f32(row[d]) - step * gradient[d], f32(-LIMIT)), f32(LIMIT))))


@_compiled
def train_batches(
    table: NDArray[np.int16], squares: Floats, relation: Floats, edges: Rows, negatives: Rows, rate: float
) -> None:
    """Descend the softmax loss of each true neighbour's distance against its batch's negatives; -1 is no negative."""
    width, count, unit, stride = table.shape[1], negatives.shape[1], f32(UNIT), f32(rate / UNIT)
    all_queries, gaps, all_pulls = (
        np.empty((BATCH, width), f32),
        np.empty((BATCH, width), f32),
        np.empty((BATCH, width), f32),
    )
    others, pushes, all_weights = (
        np.empty((count, width), f32),
        np.empty((count, width), f32),
        np.empty((BATCH, count), f32),
    )
    query_norms, distances, row_sums = np.empty(BATCH, f32), np.empty(BATCH, f32), np.empty(BATCH, f32)
    other_norms, column_sums, odds = np.empty(count, f32), np.empty(count, f32), np.empty(count, f32)
    for batch in range(len(negatives)):
        triplets, drawn = edges[batch * BATCH : (batch + 1) * BATCH], negatives[batch]
        size = len(triplets)
        queries, pulls, weights = all_queries[:size], all_pulls[:size], all_weights[:size]
        for j in range(count):
            norm, column_sums[j] = f32(0), 0
            if drawn[j] < 0:
                others[j] = 0
            else:
                row = table[drawn[j]]
                for d in range(width):
                    value = f32(row[d]) * unit
                    others[j, d] = value
                    norm += value * value
            other_norms[j] = norm
        for i in range(size):
            patent, neighbour, norm, squared = table[triplets[i, 0]], table[triplets[i, 1]], f32(0), f32(0)
            for d in range(width):
                value = f32(patent[d]) * unit + relation[d]
                gap = value - f32(neighbour[d]) * unit
                queries[i, d], gaps[i, d] = value, gap
                norm += value * value
                squared += gap * gap
            query_norms[i], distances[i] = norm, np.sqrt(max(squared, f32(1e-4)))

        # Products become distances, and then each negative's share of the softmax over its distance.
        np.dot(queries, others.T, weights)
        for i in range(size):
            head, tail, own = triplets[i, 0], triplets[i, 1], query_norms[i]
            nearest = true = distances[i] + f32(MARGIN)
            for j in range(count):
                apart = np.sqrt(max(own + other_norms[j] - f32(2) * weights[i, j], f32(1e-4)))
                weights[i, j] = f32(FAR) if (drawn[j] < 0) | (drawn[j] == head) | (drawn[j] == tail) else apart
            for j in range(count):
                nearest = min(nearest, weights[i, j])
            against, row_sum = f32(0), f32(0)
            for j in range(count):
                odds[j] = _exp(nearest - weights[i, j])
                against += odds[j]
            share = f32(1) / (against + _exp(nearest - true))
            for j in range(count):
                weight = share * odds[j] / weights[i, j]
                weights[i, j] = weight
                row_sum += weight
                column_sums[j] += weight
            row_sums[i], distances[i] = row_sum, share * against / distances[i]
        np.dot(weights, others, pulls)
        np.dot(weights.T, queries, pushes)

        for i in range(size):
            attraction, repulsion = distances[i], row_sums[i]
            for d in range(width):
                gaps[i, d] *= attraction
                pulls[i, d] += gaps[i, d] - repulsion * queries[i, d]
            _descend(table, squares, triplets[i, 0], pulls[i], stride)
            _descend(table, squares, triplets[i, 1], gaps[i], -stride)
        for j in range(count):
            if drawn[j] >= 0:
                repulsion = column_sums[j]
                for d in range(width):
                    pushes[j, d] -= repulsion * others[j, d]
                _descend(table, squares, drawn[j], pushes[j], stride)
