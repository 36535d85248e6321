import gzip
import json
import sys
import types
from datetime import date, timedelta

import networkx as nx
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import chi2_contingency, false_discovery_control, norm

from helpers import command
from patent_atlas import Atlas, trends
from patent_atlas.errors import AtlasError
from patent_atlas.terms import emergence
from patent_atlas.terms.graph import npmi, term_graph
from patent_atlas.terms.history import forecast_terms
from patent_atlas.terms.plots import plot_graph, plot_series
from patent_atlas.terms.variants import Variant, group_variants

DECOYS = {"steady lantern", "copied widget", "private gizmo", "shared ladder"}


def listed(rows):
    return {*rows["term"], *rows["variants"].explode().drop_nulls()}


@pytest.mark.parametrize(
    ("index", "period"),
    [("share", None), ("share", "month"), ("share", "year"), ("porter", None), ("net-growth", None)],
)
def test_decoys_raise_no_alarm(planted, index, period):
    for kind in ("emerging", "declining"):
        assert not listed(trends.terms(planted, kind, index=index, period=period, top=60)) & DECOYS


@pytest.mark.parametrize(("index", "period"), [("share", None), ("share", "month"), ("net-growth", "year")])
def test_planted_trends_lead(planted, index, period):
    emerging = trends.terms(planted, "emerging", index=index, period=period).filter("significant")
    assert set(emerging["term"]) == {"quantum teapot", "gravity zipper"}
    assert {"teapot", "zipper"} <= listed(emerging)
    assert trends.terms(planted, "declining", index=index, period=period)["term"][0] == "clockwork abacus"


def test_porter_admits_a_new_term_and_refuses_a_flat_one(planted):
    assert "gravity zipper" in trends.terms(planted, index="porter", end="2018-09-30")["term"]
    counts = np.array([[0, 0, 0, 1, 5, 20, 50, 100, 200, 400], [30] * 10, [0] * 9 + [50]]).T
    windows = emergence.Windows(counts[:3].sum(axis=0), counts[3:].sum(axis=0), 3000, 7000)
    assert emergence.porter_criteria(counts, windows, rising=True).tolist() == [True, False, False]


def test_scores_follow_the_formula(planted, corpora):
    rows = pl.DataFrame(corpora.planted_rows()).filter(~pl.col("id").str.contains(r"copy-[1-9]"))
    rows = rows.with_columns(
        recent=pl.col("date").dt.year() >= 2017, firm=pl.col("assignees").str.replace(r"(?i).*acme.*", "acme")
    )
    totals = rows.group_by("recent").len().sort("recent")["len"].to_numpy()
    firms = rows.filter(pl.col("text").str.contains("quantum teapot")).group_by("firm")
    base, recent = firms.agg(base=(~pl.col("recent")).sum(), recent=pl.sum("recent")).drop("firm").to_numpy().T
    error = np.sqrt(((base**2).sum() + 1) / (base.sum() + 1) ** 2 + (recent**2).sum() / recent.sum() ** 2)
    bound = np.log(recent.sum() / totals[1] / ((base.sum() + 1) / totals[0])) - 2 * error
    row = trends.terms(planted, min_words=2).filter(term="quantum teapot").row(0, named=True)
    assert (row["base"], row["recent"]) == (base.sum(), recent.sum())
    assert row["recent_percent"] == pytest.approx(100 * recent.sum() / totals[1])
    assert row["assignees"] == pytest.approx(recent.sum() ** 2 / (recent**2).sum())
    assert bound - 0.05 < row["score"] <= bound + 1e-9


def test_evidence_agrees_with_scipy():
    z = emergence.evidence(emergence.Windows(np.array([10]), np.array([30]), 10**7, 2 * 10**7))[0]
    table = [[10, 10**7], [30, 2 * 10**7]]
    assert z**2 == pytest.approx(chi2_contingency(table, correction=True, lambda_=0)[0], rel=1e-4)
    scores = np.r_[np.random.default_rng(0).normal(size=2000), np.linspace(2, 6, 60)]
    expected = (false_discovery_control(norm.sf(scores)) <= 0.05).sum()
    assert abs((scores >= emergence.evidence_needed(scores[scores > 1], len(scores))).sum() - expected) <= 1


def test_later_documents_change_no_earlier_result(planted, corpora, tmp_path):
    end = date(2018, 6, 30)
    earlier = corpora.build_table(tmp_path / "earlier", [row for row in corpora.planted_rows() if row["date"] <= end])
    for options in ({}, {"index": "porter"}, {"index": "net-growth"}, {"cpc": "H01M", "period": "month"}):
        for kind in ("emerging", "declining"):
            assert_frame_equal(trends.terms(earlier, kind, **options), trends.terms(planted, kind, end=end, **options))
    terms = ["quantum teapot", "clockwork abacus"]
    assert_frame_equal(trends.forecast(earlier, terms), trends.forecast(planted, terms, end=end))


def test_an_unfinished_period_is_left_out(corpora, tmp_path):
    rows = corpora.plant(corpora.invent(2016, 2019), "steady lantern", lambda row: 0.2)
    atlas = corpora.build_table(tmp_path / "p", [row for row in rows if row["date"] < date(2019, 10, 20)])
    for index in ("share", "porter", "net-growth"):
        assert not trends.terms(atlas, "declining", index=index, end=2030)["significant"].any()
    series = trends.forecast(atlas, "steady lantern")
    assert series.drop_nulls("observed")["period"].max() == date(2019, 7, 1)
    assert series["forecast"].drop_nulls()[0] == pytest.approx(10, rel=0.3)


def test_one_firm_crowding_a_window_moves_no_other_term(corpora, tmp_path):
    rows = corpora.invent(2016, 2019)
    for number in range(600):
        flood = {"id": f"flood-{number}", "assignees": "Acme", "text": f"A private gizmo, model x{number}."}
        rows.append({**rows[number // 3 + 400], **flood})
    atlas = corpora.build_table(tmp_path / "p", rows)
    for kind, start in (("declining", None), ("emerging", 2018)):
        assert not trends.terms(atlas, kind, start=start, min_words=1)["significant"].any()


def test_one_inventors_run_without_an_assignee_raises_no_alarm(corpora, tmp_path):
    rows = [{**row, "assignees": None} for row in corpora.invent(2016, 2019)]
    corpora.plant(rows, "gravity zipper", lambda row: 0.2 * (row["date"].year == 2019))
    for row in rows[-40:]:
        row.update(inventors="Lone Hand", text=row["text"] + " It has a private gizmo.")
    atlas = corpora.build_table(tmp_path / "p", rows)
    assert trends.terms(atlas).filter("significant")["term"].to_list() == ["gravity zipper"]
    with pytest.raises(AtlasError, match="no assignees"):
        trends.term_assignees(atlas, "gravity zipper")


def test_plain_dated_text_works_and_undated_text_has_popular_terms(corpora, tmp_path):
    rows = corpora.plant(
        corpora.invent(2019, 2019, lambda _: 400), "data wizard", lambda r: 0.3 * (r["date"].month > 9)
    )
    adverts = corpora.build_table(tmp_path / "a", [{"date": row["date"], "text": row["text"]} for row in rows])
    assert trends.terms(adverts).select("term", "assignees").row(0) == ("data wizard", None)
    undated = corpora.build_table(tmp_path / "u", [{"text": row["text"]} for row in rows])
    assert trends.terms(undated, "popular")["term"][0] == "data wizard"
    with pytest.raises(AtlasError, match="date"):
        trends.terms(undated, "emerging")


def test_a_corpus_without_terms(of_texts):
    atlas = of_texts(["The one.", "A lonely pump."])
    assert trends.terms(atlas, "popular").is_empty()
    with pytest.raises(AtlasError, match="whole periods"):
        trends.terms(atlas, "emerging")


def test_stored_lists_equal_fresh_ones_and_yield_to_new_settings(planted):
    for kind in ("popular", "emerging", "declining"):
        assert_frame_equal(trends.terms(planted, kind), trends.terms(planted, kind, end=2030), rel_tol=1e-5)
    cautious = planted.settings.terms.model_copy(update={"caution": 30})
    assert trends.terms(Atlas(planted.root, planted.settings.model_copy(update={"terms": cautious}))).is_empty()


def test_filters(planted):
    assert "gravity zipper" in trends.terms(planted, cpc="H01M")["term"]
    assert "gravity zipper" not in trends.terms(planted, cpc="F16K")["term"]
    assert trends.terms(planted, assignee="firm")["assignees"].is_null().all()
    assert trends.forecast(planted, "shared ladder", assignee="acme", period="month")["observed"].sum() == 100
    assert "quantum teapot" not in trends.terms(planted, "popular", end=2015, top=3)["term"]
    assert "quantum teapot" in trends.terms(planted, "popular", start=2017, top=3)["term"]
    each = trends.terms(planted, "popular", each=True, start=2014, top=1)
    assert each["period"].to_list() == [date(year, 1, 1) for year in range(2014, 2020)]


def test_a_family_counts_once_even_if_only_its_later_members_are_chosen(planted):
    selection = trends.select(planted, patent_ids={"copy-5", "copy-6", "d2015-1"})
    assert selection.counted.sum() == 2
    assert forecast_terms(selection, ["copied widget"])["observed"].sum() == 1
    assert trends.forecast(planted, "copied widget")["observed"].sum() == 1


def test_a_landscape_is_a_filter(planted, monkeypatch):
    saved = types.SimpleNamespace(member_ids=lambda project, name: [f"acme-{n}" for n in range(50)])
    monkeypatch.setitem(sys.modules, "patent_atlas.landscapes.saved", saved)
    assert trends.term_assignees(planted, "shared ladder", landscape="ours")["families"].to_list() == [50]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "rising"}, "Choose popular"),
        ({"index": "magic"}, "Choose share"),
        ({"period": "week"}, "Choose month"),
        ({"top": 0}, "at least 1"),
        ({"cpc": "Z99"}, "No patent matches"),
        ({"assignee": "nobody"}, "No patent matches"),
        ({"kind": "popular", "start": 2030}, "No patent matches"),
        ({"end": 1990}, "whole periods"),
        ({"index": "porter", "period": "year"}, "10 whole periods"),
        ({"plot": "a.docx"}, "End the name with"),
        ({"likeness": 0.5}, "--like"),
        ({"like": "tea", "vectors": "absent.txt"}, "Cannot read word vectors"),
    ],
)
def test_mistakes_are_named(planted, options, message):
    with pytest.raises(AtlasError, match=message):
        trends.terms(planted, **options)


def test_a_term_leads_to_its_patents_and_assignees(planted, corpora):
    having = {row["id"] for row in corpora.planted_rows() if "quantum teapot" in row["text"]}
    assert set(trends.term_patents(planted, "Quantum teapots", top=1000)["patent_id"]) == having
    assert trends.term_assignees(planted, "private gizmo").select("families", "percent").rows() == [(100, 100.0)]
    with pytest.raises(AtlasError, match="Widen"):
        trends.term_patents(planted, "gravity zipper", end=2015)


@pytest.mark.parametrize("name", ["glove.txt", "glove.txt.gz", "fasttext.vec", "word2vec.bin"])
def test_like_by_word_vectors(planted, tmp_path, name):
    models = pytest.importorskip("gensim.models")
    vectors = models.KeyedVectors(3)
    vectors.add_vectors(["kettle", "teapot", "zipper"], [[1, 0.1, 0], [1, 0, 0], [0, 0, 1]])
    vectors.save_word2vec_format(str(tmp_path / name), binary="bin" in name, write_header="glove" not in name)
    assert not name.endswith(".gz") or gzip.decompress((tmp_path / name).read_bytes())
    assert trends.terms(planted, like="Kettles", vectors=tmp_path / name)["term"].to_list() == ["quantum teapot"]
    with pytest.raises(AtlasError, match="know no word"):
        trends.terms(planted, like="qwerty", vectors=tmp_path / name)


def test_like_by_a_fasttext_model(planted, tmp_path):
    models = pytest.importorskip("gensim.models")
    model = models.FastText([["teapot", "zipper"]], vector_size=40, min_count=1, bucket=5000, epochs=1, workers=1)
    models.fasttext.save_facebook_model(model, str(tmp_path / "model.bin"))
    found = trends.terms(planted, like="gravity zippers", vectors=tmp_path / "model.bin")
    assert found["term"].to_list() == ["gravity zipper"]


def test_like_by_the_encoder(planted, monkeypatch):
    def encode(texts):
        return np.array([[1.0, 0] if "zip" in text else [0, 1.0] for text in texts])

    encoder = types.SimpleNamespace(load_encoder=lambda settings, root: types.SimpleNamespace(encode=encode))
    monkeypatch.setitem(sys.modules, "patent_atlas.embeddings.encoder", encoder)
    assert trends.terms(planted, like="zip fastener")["term"].to_list() == ["gravity zipper"]


def test_fragments_share_a_row():
    def group(**terms):
        variants = [Variant(label.replace("_", " "), np.arange(*ends)) for label, ends in terms.items()]
        return [(variants[each.name].label, len(each.members)) for each in group_variants(variants)]

    assert group(crystal_display=(0, 50), liquid_crystal_display=(0, 48), lcd=(10, 30), head_display=(60, 90)) == [
        ("liquid crystal display", 3),
        ("head display", 1),
    ]
    assert group(deep_neural_network=(0, 10), neural_networks=(0, 90)) == [("neural networks", 2)]
    assert group(learning=(0, 100), deep_learning=(0, 40), machine_learning=(40, 90)) == [
        ("deep learning", 2),
        ("machine learning", 1),
    ]


def test_common_terms_of_a_large_corpus_do_not_overflow():
    stored = np.array([900_000, 90_000], np.int32)
    assert npmi(np.array([90_000, 90_000]), 900_000, stored, 9_000_000) == pytest.approx([0, 0.5])


def test_the_graph_links_terms_that_appear_together(planted, tmp_path):
    graph = term_graph(trends.select(planted), ["private gizmo", "quantum teapot"])
    source, target, families, weight = graph.edges.row(0)
    counts, total = dict(graph.nodes.select("term", "families").rows()), trends.select(planted).counted.sum()
    assert (source, target, families) == ("private gizmo", "shared ladder", 100)
    assert weight == pytest.approx(np.log(total / counts["shared ladder"]) / np.log(total / 100))

    files = [tmp_path / name for name in ("g.gexf", "g.graphml", "g.json", "g.svg")]
    options = [part for file in files for part in ("--graph", file)]
    done = command(
        planted.root, "terms", "emerging", "--top", 2, "--plot", tmp_path / "p.png", "--format", "json", *options
    )
    assert [row["rank"] for row in json.loads(done.stdout)] == [1, 2]
    nodes = set(nx.read_gexf(files[0]))
    assert "quantum teapot" in nodes
    assert nodes == set(nx.read_graphml(files[1]))
    assert nodes == {item["label"] for item in json.loads(files[2].read_text())["network"]["items"]}
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_charts_draw_text_as_text_and_survive_emptiness(planted, tmp_path):
    series = trends.forecast(planted, "quantum teapot").with_columns(term=pl.lit(r"$\broken{$"))
    nothing = term_graph(trends.select(planted), [])
    for figure in (plot_series(series, r"$\x$"), plot_series(series.clear()), plot_graph(nothing)):
        figure.savefig(tmp_path / "chart.png", dpi=20)


def test_monthly_dates_finish_their_period(corpora, tmp_path):
    rows = [{**row, "date": row["date"] - timedelta(row["date"].day - 1)} for row in corpora.invent(2018, 2019)]
    series = trends.forecast(corpora.build_table(tmp_path / "p", rows), "valve", period="month")
    assert series.drop_nulls("observed")["period"].max() == date(2019, 12, 1)
