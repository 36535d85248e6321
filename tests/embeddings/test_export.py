import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from patent_atlas import AtlasError
from patent_atlas import export as exports
from patent_atlas.cli import export as command
from patent_atlas.export import export
from patent_atlas.retrieval.index import SearchIndex


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(exports, "BLOCK", 110)


def test_patents_carry_their_lists(indexed):
    rows = export(indexed, "patents")
    assert rows["patent_id"].to_list() == [f"{9_000_000 + n}" for n in range(300)]
    assert rows["cpc"][1].to_list() == ["G06N3/08"]
    assert (rows["inventors"].list.len() == 2).all()
    assert rows["assignees"][0].to_list() == []


def test_vectors_are_those_that_search_uses(indexed):
    index = SearchIndex.open(indexed)
    rows = export(indexed, "vectors", "citation")
    assert rows["patent_id"].to_list() == index.ids(range(1, 300))
    np.testing.assert_array_equal(rows["vector"].to_numpy(), index.vectors("citation", np.arange(1, 300)))
    assert export(indexed, "vectors", "all")["vector"].to_numpy().shape == (300, 48)


def test_triplets_point_the_way_the_paper_has_them(indexed):
    rows = export(indexed, "triplets")
    cites, writes = rows.filter(relation="cite"), rows.filter(relation="write")
    assert (cites.height, writes.height) == (299 * 4, 300 * 2)
    assert cites["head"].str.starts_with("9000").all() and cites["tail"].str.starts_with("4000").all()
    assert (writes["head"].n_unique(), writes["tail"].n_unique()) == (10, 300)


@pytest.mark.parametrize("what", ["patents", "vectors", "triplets"])
def test_every_file_format_holds_every_row(indexed, what, tmp_path):
    expected = export(indexed, what)
    readers = {"parquet": pl.read_parquet, "csv": pl.read_csv, "json": pl.read_json, "xlsx": pl.read_excel}
    for suffix, read in readers.items():
        path = tmp_path / f"rows.{suffix}"
        assert export(indexed, what, out=path)["rows"].item() == expected.height
        options = {"infer_schema": False} if suffix == "csv" else {}
        assert read(path, **options)[:, 0].to_list() == expected[:, 0].to_list()
    assert pl.read_parquet(tmp_path / "rows.parquet").equals(expected)


@pytest.mark.parametrize("facet", ["citation", "inventor"])
def test_dglke_files_spell_the_same_triplets(indexed, facet, tmp_path):
    export(indexed, "triplets", facet, tmp_path / "graph", dglke=True)
    entities, relations, train = (
        [line.split("\t") for line in (tmp_path / "graph" / f"{name}.tsv").read_text().splitlines()]
        for name in ("entities", "relations", "train")
    )
    assert [int(number) for _, number in entities] == list(range(len(entities)))
    names = [name.removeprefix("inventor:") for name, _ in entities]
    spelled = [(names[int(head)], relations[int(verb)][0], names[int(tail)]) for head, verb, tail in train]
    assert spelled == export(indexed, "triplets", facet).rows()


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"what": "claims"}, "Choose patents"),
        ({"what": "patents", "facet": "text"}, "Leave it out"),
        ({"what": "vectors", "facet": "colour"}, "no facet named"),
        ({"what": "triplets", "facet": "text"}, "not a graph"),
        ({"what": "triplets", "dglke": True}, "--out DIR"),
        ({"what": "patents", "out": "rows.txt"}, "Cannot tell a format"),
    ],
)
def test_bad_requests_are_explained(indexed, request_, message):
    with pytest.raises(AtlasError, match=message):
        export(indexed, **request_)


def test_the_command_prints_each_format(indexed, monkeypatch):
    monkeypatch.setattr(command, "open_atlas", lambda: indexed)
    monkeypatch.setattr(command, "SHOWN", 200)

    def run(*arguments):
        return CliRunner().invoke(command.export, arguments, catch_exceptions=False)

    assert [set(row) for row in json.loads(run("vectors", "--format", "json").stdout)] == [
        {"patent_id", "vector"}
    ] * 300
    assert ",'=1+1," in run("patents", "--format", "csv").stdout
    table = run("patents")
    assert len(table.stdout.splitlines()) == 1 + 200
    assert "first 200 rows" in table.stderr
