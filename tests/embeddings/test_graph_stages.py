import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import build_directly, project_of, write_patentsview
from patent_atlas import Atlas, AtlasError
from patent_atlas.embeddings import generations
from patent_atlas.embeddings.graph import assemble
from patent_atlas.embeddings.triplets import CITATION, keys_of
from patent_atlas.evaluation.links import evaluate_links
from patent_atlas.store.vectors import dequantise

YEARS = (2020, 2021, 2022, 2023)
FIELDS = 8
MODELS = ["citation_model", "inventor_model"]


def corpus(size, release="a"):
    """Patent n lies in field n % 8, and takes its references and inventors from that field. 240 fill 2020-2021."""
    patents = []
    for n in range(size):
        random, field = np.random.default_rng(n), n % FIELDS
        outside = [f"{4_000_000 + FIELDS * k + field}" for k in random.choice(15, 4, replace=False)]
        inside = [f"{9_000_000 + k}" for k in random.permutation(np.arange(field, n, FIELDS))[:2]]
        people = [f"{release}-{field}-{k}" for k in random.choice(6, 2, replace=False)]
        date = f"{2020 + n // 120}-03-03"
        patents.append({"id": f"{9_000_000 + n}", "date": date, "cites": outside + inside, "inventors": people})
    return patents


def start(folder, patents, **graph):
    atlas = project_of(folder, patents, graph={"dimensions": 48, "device": "cpu", **graph})
    build_directly(atlas, "graph_vectors", years=YEARS)
    return atlas


def rebuild(atlas, patents=None, retrain=False, **graph):
    """The partitions that a build makes again, by asset."""
    if patents:
        write_patentsview(atlas.root.parent / "source", patents)
    settings = atlas.settings.model_copy(update={"graph": atlas.settings.graph.model_copy(update=graph)})
    steps = build_directly(Atlas(atlas.root, settings), "graph_vectors", years=YEARS, retrain=retrain)
    return dict(steps.filter(action="built").group_by("asset").agg("partition").iter_rows())


def trained(built):
    return [model for model in MODELS if model in built]


def vectors(atlas, facet):
    years = [atlas.store.current("graph_vectors", str(year)) for year in YEARS]
    return np.vstack([dequantise(y.array(f"{facet}_codes"), y.array(f"{facet}_scales")) for y in years if y.rows])


def precision(points, queries):
    """The share of each query's 10 nearest patents that lie in its field."""
    cosines = points[queries] @ points.T
    cosines[np.arange(len(queries)), queries] = -2
    return (np.argsort(-cosines, axis=1)[:, :10] % FIELDS == queries[:, None] % FIELDS).mean()


@given(st.lists(st.text() | st.from_regex(r"[0+D]?[0-9]{1,21}\n?", fullmatch=True), unique=True))
def test_keys_tell_ids_apart_and_do_not_depend_on_their_company(ids):
    keys = keys_of(pl.Series(ids, dtype=pl.String))
    assert len(set(keys)) == len(ids)
    assert keys.tolist() == [keys_of(pl.Series([each]))[0] for each in ids]


def test_new_patents_are_folded_in_and_older_years_are_reused(tmp_path):
    atlas = start(tmp_path, corpus(240))
    built = rebuild(atlas, corpus(256))
    assert (trained(built), built["graph_vectors"]) == ([], ["2022"])
    folded = {facet: precision(vectors(atlas, facet), np.arange(240, 256)) for facet in ("citation", "inventor")}

    assert trained(rebuild(atlas, retrain=True)) == MODELS
    for facet, quality in folded.items():
        assert precision(vectors(atlas, facet), np.arange(256)) > 0.95
        assert quality >= 0.9 * precision(vectors(atlas, facet), np.arange(240, 256))


def test_a_model_is_retrained_when_a_tenth_differs_or_its_settings_change(tmp_path):
    atlas = start(tmp_path, corpus(240))
    assert trained(rebuild(atlas, corpus(254))) == []
    assert trained(rebuild(atlas, corpus(268))) == MODELS
    assert trained(rebuild(atlas, corpus(230), retrain_share=0.5)) == []
    assert trained(rebuild(atlas)) == MODELS
    assert trained(rebuild(atlas, seed=1)) == MODELS


def test_renamed_inventors_change_nothing_and_still_place_new_patents(tmp_path):
    atlas = start(tmp_path, corpus(240))
    before = vectors(atlas, "inventor")
    assert trained(rebuild(atlas, corpus(240, release="b"))) == []
    np.testing.assert_array_equal(vectors(atlas, "inventor"), before)
    assert trained(rebuild(atlas, corpus(256, release="c"))) == []
    assert precision(vectors(atlas, "inventor"), np.arange(240, 256)) > 0.95


def test_splitting_every_inventor_in_two_retrains(tmp_path):
    atlas = start(tmp_path, corpus(240))
    split = [{**p, "inventors": [f"{name}-{p['date']}" for name in p["inventors"]]} for p in corpus(240)]
    assert trained(rebuild(atlas, split)) == ["inventor_model"]


def test_new_patents_without_known_links(tmp_path):
    patents = corpus(240)
    patents[0]["cites"].append("D111111")
    atlas = start(tmp_path, patents)
    extra = [
        {"cites": ["D111111"], "inventors": ["newcomer"]},
        {"cites": ["D222222"], "inventors": ["newcomer"]},
        {"inventors": ["stranger"]},
        {},
    ]
    rebuild(atlas, [*patents, *({"id": f"950000{n}", "date": "2023-01-03", **p} for n, p in enumerate(extra))])
    citation, inventor = vectors(atlas, "citation"), vectors(atlas, "inventor")
    assert citation[240] @ citation[0] > 0.99
    assert not citation[241:].any()
    assert inventor[240] @ inventor[241] > 0.99 > 0.5 > abs(inventor[240] @ inventor[242])
    assert not inventor[243].any()


def test_the_graph_keeps_shared_and_corpus_documents_only(tmp_path):
    cites = {"9000001": ["41", "42", "9000001"], "9000002": ["41", "9000003"], "9000003": [], "9000004": ["43"]}
    patents = [{"id": id, "date": f"{2020 + n % 2}-01-01", "cites": each} for n, (id, each) in enumerate(cites.items())]
    atlas = start(tmp_path, patents)
    graph, names = assemble(CITATION, [atlas.store.current("citation_triplets", str(year)) for year in YEARS])
    assert dict(zip(names.keys.tolist(), names.rows.tolist(), strict=True)) == {
        **{41: 0, 9000001: 1, 9000002: 2, 9000003: 3},
        **{42: 1, 43: -1},
    }
    assert sorted(graph.edges.tolist()) == [[1, 0], [2, 0], [2, 3]]
    assert vectors(atlas, "citation").any(axis=1).tolist() == [True, True, True, False]


def test_a_corpus_without_graphs_has_no_columns_until_it_gains_them(tmp_path):
    atlas = start(tmp_path, [{"id": p["id"], "date": p["date"]} for p in corpus(40)])
    assert vectors(atlas, "citation").shape == vectors(atlas, "inventor").shape == (40, 0)
    with pytest.raises(AtlasError, match="too few"):
        evaluate_links(atlas)
    assert trained(rebuild(atlas, corpus(40))) == MODELS
    assert vectors(atlas, "citation").shape == (40, 48)


def test_drift_is_estimated_from_a_sample_in_a_large_graph(tmp_path, monkeypatch):
    monkeypatch.setattr(generations, "SKETCH", 500)
    atlas = start(tmp_path, corpus(240))
    rebuild(atlas, corpus(300), retrain_share=1)
    model = atlas.store.current("citation_model")
    assert len(model.array("sketch")) == pytest.approx(500, rel=0.15)
    years = [atlas.store.current("citation_triplets", str(year)) for year in YEARS]
    assert generations.drift(CITATION, model, years) == pytest.approx(0.25, abs=0.06)


def test_evaluate_links_scores_both_graphs(tmp_path):
    atlas = start(tmp_path, corpus(240), epochs=20)
    rows = evaluate_links(atlas, held_out=40)
    assert rows.group_by("facet").len()["len"].to_list() == [3, 3]
    assert rows["links"].unique().to_list() == [40]
    assert (rows.filter(method="translation")["hits_at_100"] > 0.9).all()
    assert rows.filter(facet="inventor", method="translation")["mrr"].item() > 0.25
    with pytest.raises(AtlasError, match="not a graph"):
        evaluate_links(atlas, "text")
