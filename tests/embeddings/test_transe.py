import os
import shutil
from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from patent_atlas.embeddings import transe, transe_cpu, transe_torch
from patent_atlas.embeddings.graph import Graph
from patent_atlas.embeddings.transe_state import MARGIN, UNIT, State
from patent_atlas.errors import AtlasError
from patent_atlas.evaluation import links
from patent_atlas.evaluation.links import filtered_ranks, hold_out, summary
from patent_atlas.settings.embeddings import GraphSettings

SMALL = GraphSettings(dimensions=32, device="cpu")
DGLKE = os.environ.get("DGLKE_TRAIN") or shutil.which("dglke_train")


def communities(groups=30, size=20, edges=5000):
    """Citations that stay within groups."""
    random = np.random.default_rng(0)
    pairs = np.unique(random.integers(size, size=(edges, 2)) + size * random.integers(groups, size=(edges, 1)), axis=0)
    return Graph(pairs[pairs[:, 0] != pairs[:, 1]].astype(np.int32), groups * size)


def hits(settings, scratch):
    graph, hidden = hold_out(communities(), 200, 0)
    model = transe.train(graph, settings, scratch)
    return summary(filtered_ranks(graph, hidden, model.vectors, model.relation))["hits_at_10"]


def plain_step(state, edges, negatives, rate):
    """One Adagrad step on the softmax loss, written out a triplet at a time."""
    vectors = state.table * UNIT
    gradient = np.zeros_like(vectors)
    for head, tail in edges:
        candidates = [tail, *(each for each in negatives if each not in (head, tail))]
        true = np.arange(len(candidates)) == 0
        gaps = vectors[head] + state.relation - vectors[candidates]
        distances = np.linalg.norm(gaps, axis=1)
        odds = np.exp(-distances - MARGIN * true)
        slopes = (true - odds / odds.sum())[:, None] * gaps / distances[:, None]
        gradient[head] += slopes.sum(axis=0)
        gradient[candidates] -= slopes
    return vectors - rate * gradient / np.sqrt(state.squares + (gradient**2).sum(axis=1))[:, None]


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 20), st.sampled_from([8, 19, 64]), st.booleans())
def test_a_step_follows_the_plain_formula(seed, triplets, count, width, on_torch):
    random = np.random.default_rng(seed)
    rows = random.permutation(100).astype(np.int32)
    edges, negatives = rows[: 2 * triplets].reshape(-1, 2), rows[-count:]
    if on_torch:  # It sums a row's gradients before it steps, so a row may appear twice.
        negatives = np.append(negatives, edges[0])
    state = State(
        random.integers(-2000, 2000, (100, width), np.int16),
        random.uniform(1, 3, 100).astype(np.float32),
        random.normal(0, 0.3, width).astype(np.float32),
    )
    vectors = plain_step(state, edges, negatives, 2.0)
    if on_torch:
        batches = (edges[None].astype(np.int64), negatives[None].astype(np.int64))
        transe_torch.descend(*map(torch.from_numpy, (*vars(state).values(), *batches)), 2.0)
    else:
        transe_cpu.train_batches(*vars(state).values(), edges, np.append(negatives, np.int32(-1))[None], 2.0)
    np.testing.assert_allclose(state.table * UNIT, vectors, atol=2e-3)


@pytest.mark.parametrize("lanes", [2, 8])
def test_every_triplet_has_one_turn_and_lanes_share_no_row(lanes, monkeypatch, tmp_path):
    assert sorted(map(sorted, transe_cpu.tournament(lanes).reshape(-1, 2).tolist())) == [
        list(pair) for pair in combinations(range(2 * lanes), 2)
    ]
    graph, turns = replace(communities(), first_neighbour=3), []
    monkeypatch.setattr(transe_cpu, "lanes_for", lambda graph: lanes)
    monkeypatch.setattr(transe_cpu, "CORES", 1)
    monkeypatch.setattr(transe_cpu, "train_batches", lambda *arguments: turns.append(arguments[-3:-1]))
    transe.train(graph, SMALL.model_copy(update={"epochs": 1}), tmp_path)
    np.testing.assert_array_equal(np.unique(np.concatenate([edges for edges, _ in turns]), axis=0), communities().edges)
    assert sum(len(edges) for edges, _ in turns) == len(graph.edges)
    assert all(((drawn == -1) | ((drawn >= 3) & (drawn < graph.entities))).all() for _, drawn in turns)
    assert all(len({*edges[:, 1] % (2 * lanes), *drawn[drawn >= 0] % (2 * lanes)}) <= 1 for edges, drawn in turns)
    touched = [{*edges.ravel(), *drawn.ravel()} - {-1} for edges, drawn in turns]
    for start in range(0, len(turns), 2 * lanes):
        rows = [touched[half] | touched[half + 1] for half in range(start, start + 2 * lanes, 2)]
        assert sum(map(len, rows)) == len(set().union(*rows))


@pytest.mark.parametrize("device", ["cpu", "cpu:0"])  # Any name but "cpu" selects the torch trainer.
def test_training_finds_hidden_links(device, tmp_path):
    assert hits(SMALL.model_copy(update={"device": device, "epochs": 15}), tmp_path) > 0.6


@pytest.mark.parametrize("device", ["cpu", "cpu:0"])
def test_a_resumed_run_on_other_cores_equals_an_undisturbed_one(device, monkeypatch, tmp_path):
    settings = SMALL.model_copy(update={"device": device, "epochs": 2})
    monkeypatch.setattr(transe_cpu, "TURN", 300)
    expected = transe.train(communities(), settings, tmp_path)

    saves, save = [], np.savez

    def record(path, **arrays):
        saves.append(arrays["done"])
        save(path, **arrays)

    def clock():
        if len(saves) == 2:
            saves.append("killed")
            raise KeyboardInterrupt
        return 0

    monkeypatch.setattr(transe, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(transe, "time", SimpleNamespace(monotonic=clock))
    monkeypatch.setattr(np, "savez", record)
    monkeypatch.setattr(transe_cpu, "CORES", 1)
    with pytest.raises(KeyboardInterrupt):
        transe.train(communities(), settings, tmp_path)
    resumed = transe.train(communities(), settings, tmp_path)
    assert saves == [1, 2, "killed", 3, 4, 5]
    np.testing.assert_array_equal(resumed.table, expected.table)
    assert not list(tmp_path.iterdir())


def test_a_model_that_cannot_fit_is_refused_before_training(tmp_path):
    with pytest.raises(AtlasError, match=r"GiB of memory.*lower graph\.dimensions"):
        transe.train(replace(communities(), entities=2_000_000_000), GraphSettings(dimensions=2048), tmp_path)


@given(st.integers(0, 10**6), st.integers(0, 10))
def test_filtered_ranks_follow_the_plain_definition(seed, first):
    random = np.random.default_rng(seed)
    edges = np.unique(np.stack([random.integers(0, 30, 150), random.integers(first, 30, 150)], axis=1), axis=0)
    graph, hidden = hold_out(Graph(edges.astype(np.int32), 30, first), 10, seed)
    points, shift = random.integers(-3, 4, (30, 3)).astype(np.float32), np.array([1, 0, -1], np.float32)
    expected = []
    for head, tail in hidden:
        distances = np.linalg.norm(points[head] + shift - points, axis=1)
        rivals = set(range(first, 30)) - {head, *edges[edges[:, 0] == head, 1]}
        expected.append(1 + sum(distances[rival] <= distances[tail] for rival in rivals))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(links, "BLOCK", 7)
        assert filtered_ranks(graph, hidden, points.__getitem__, shift).tolist() == expected


def test_a_missing_or_failing_dglke_is_explained(tmp_path):
    settings = GraphSettings(trainer="dglke", dglke_train="bin/dglke_train")
    with pytest.raises(AtlasError, match=r"not found.*dglke-environment\.yml"):
        transe.train(communities(), settings, tmp_path / "scratch", tmp_path)
    (program := tmp_path / "bin" / "dglke_train").parent.mkdir()
    program.write_text("#!/bin/sh\necho 'No module named dgl'\nexit 1\n")
    program.chmod(0o755)
    with pytest.raises(AtlasError, match="No module named dgl"):
        transe.train(communities(), settings, tmp_path / "scratch", tmp_path)


@pytest.mark.skipif(not DGLKE, reason="dglke_train is neither on PATH nor in DGLKE_TRAIN")
def test_the_real_dglke_trains_a_model(tmp_path):
    options = {"trainer": "dglke", "dglke_train": DGLKE}
    assert hits(SMALL.model_copy(update=options), tmp_path) > 0.5
