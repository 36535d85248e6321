"""Patents folded into a kept graph model beside the same patents after a retrain, by the cosines of stored vectors.

The newest patents of each corpus, just under a tenth of its triplets, arrive after training and are the queries.
Citations are judged by recall of hidden references in the top 100, and inventors by shared CPC groups in the top 10.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.harness import measure, project
from benchmarks.transe import SEED, citation_graph
from patent_atlas import Atlas
from patent_atlas.corpus.names import full_name
from patent_atlas.sources.sample import Sample
from patent_atlas.store.vectors import Floats, dequantise

NEW_SHARE = 0.085
QUERIES = 1000
PEOPLE = ("coinventor_name_first", "coinventor_name_last")
Judge = Callable[[Floats, NDArray[np.intp]], float]
"""The quality of some queries' cosines to every patent, given the queries' rows."""


def _citations(data: Path) -> tuple[pl.DataFrame, Judge]:
    graph = citation_graph(data, "semiconductor")
    hide = np.random.default_rng(SEED).random(len(graph.edges)) < 0.2
    seen, wanted = (
        csr_array((np.ones(len(edges), np.bool_), tuple(edges.T)), shape=(graph.entities,) * 2)
        for edges in (graph.edges[~hide], graph.edges[hide])
    )
    cites = pl.Series("cites", seen.tolil().rows.tolist(), pl.List(pl.Int64)).list.eval(_number(pl.element()))

    def recall(cosines: Floats, queries: NDArray[np.intp]) -> float:
        top = np.argpartition(np.where(seen[queries].toarray(), 2, -cosines), 100, axis=1)[:, :100]
        return float(np.take_along_axis(wanted[queries].toarray(), top, axis=1).sum() / wanted[queries].sum())

    return cites.to_frame(), recall


def _inventors(work: Path) -> tuple[pl.DataFrame, Judge]:
    source = Sample(project(work / "sample", "sample"))
    source.fetch()
    patents = pl.read_parquet(source.files()[0]).unique("patent_id", keep="first").drop_nulls("cpc_group")
    patents = patents.sort("patent_date", "patent_id").tail(30_000)
    codes = patents["cpc_group"].list.eval(pl.element().str.split("/").list.first())
    groups = MultiLabelBinarizer(sparse_output=True).fit_transform(codes.to_list())
    names = patents.select(PEOPLE).with_row_index("row").explode(*PEOPLE)
    people = names.group_by("row", maintain_order=True).agg(inventors=full_name(*PEOPLE))

    def precision(cosines: Floats, queries: NDArray[np.intp]) -> float:
        top = np.argpartition(-cosines, 10, axis=1)[:, :10]
        return float(np.take_along_axis((groups[queries] @ groups.T).toarray() > 0, top, axis=1).mean())

    return people.drop("row"), precision


def _number(row: pl.Expr) -> pl.Expr:
    return (row + 20_000_000).cast(pl.String)


def _compare(facet: str, patents: pl.DataFrame, judge: Judge, folder: Path) -> dict[str, object]:
    triplets = patents.to_series().list.len().fill_null(0).cum_sum().to_numpy()
    old = int(np.searchsorted(triplets, triplets[-1] * (1 - NEW_SHARE)))
    linked = old + np.flatnonzero(np.diff(triplets)[old - 1 :])
    queries = np.random.default_rng(0).permutation(linked)[:QUERIES]
    rows = patents.with_row_index("row").with_columns(
        patent_id=_number(pl.col("row")), date=pl.lit("2020-01-07"), title="row"
    )
    rows = rows.drop("row").cast({"title": pl.String})
    source = folder / "patents.parquet"
    rows.head(old).write_parquet(source)
    atlas = Atlas.init(folder / "project", "table", source)
    atlas.build(2020, only="graph_vectors")
    rows.write_parquet(source)
    row: dict[str, object] = {"facet": facet, "patents": patents.height, "new": patents.height - old}
    qualities = []
    for name, retrain in (("folded", False), ("retrained", True)):
        built = measure(lambda retrain=retrain: atlas.build(2020, only="graph_vectors", retrain=retrain))
        if (built.value.filter(asset=f"{facet}_model")["action"].item() == "built") != retrain:
            raise RuntimeError(f"The {facet} model was not {name}.")
        output = atlas.store.snapshot("graph_vectors", "2020")
        vectors = dequantise(output.array(f"{facet}_codes"), output.array(f"{facet}_scales"))
        cosines = vectors[queries] @ vectors.T
        cosines[np.arange(len(queries)), queries] = -2
        qualities.append(judge(cosines, queries))
        row |= {name: qualities[-1], f"{name}_seconds": built.value["seconds"].sum()}
    return {**row, "share_kept": qualities[0] / qualities[1], "peak_gib": built.peak_gib}


def run(data: Path, work: Path) -> pl.DataFrame:
    rows = []
    for facet, (patents, judge) in {"citation": _citations(data), "inventor": _inventors(work)}.items():
        with tempfile.TemporaryDirectory(dir=work) as folder:
            rows.append(_compare(facet, patents, judge, Path(folder)))
    return pl.DataFrame(rows)
