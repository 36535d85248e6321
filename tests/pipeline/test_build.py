"""The whole graph, run by Dagster on a real instance."""

from datetime import date

import dagster as dg
import polars as pl
import pytest

from helpers import build_directly, command, project_of, write_patentsview
from patent_atlas import AtlasError
from patent_atlas.catalog import EDGES, STAGES, is_yearly
from patent_atlas.pipelines.factory import make_definitions
from patent_atlas.store import builder
from patent_atlas.store.builder import Recipe

YEAR = date.today().year
WORDS = ["wind turbine blade", "coffee grinder burr", "lithium battery anode"]


def patents():
    """Three years, the middle one empty, with no citations or inventors."""
    return [
        {
            "id": str(9000000 + n),
            "date": f"{YEAR - 2 * (n % 2)}-01-01",
            "title": f"Widget {n}",
            "abstract": f"A {WORDS[n % 3]} of size {n}.",
        }
        for n in range(24)
    ]


def rebuilt(steps):
    return set(steps.filter(action="built").select("asset", "partition").rows())


def test_a_build_backfills_reuses_and_redoes_only_what_changed(tmp_path):
    rows = patents()
    atlas = project_of(tmp_path, rows)
    assert set(atlas.status()["state"]) == {"missing"}

    steps = atlas.build(start=f"{YEAR - 2}-06-01", end=f"{YEAR - 1}-02-01")
    assert set(steps["partition"]) == {"all", str(YEAR - 2), str(YEAR - 1)}
    assert set(atlas.status().filter(state="missing")["partition"]) == {str(YEAR)}
    found = atlas.similar("9000003", top=3)
    assert set(found["patent_id"]) == {"9000009", "9000015", "9000021"} and "from_citation" not in found

    atlas.landscape("wind", ["9000003"])
    assert atlas.status().filter(partition="wind")["state"].to_list() == ["built", "built", "missing"]
    assert {("text_vectors", str(YEAR)), ("landscapes", "wind"), ("reports", "wind")} <= rebuilt(atlas.build())
    assert (atlas.root / "reports" / "wind" / "index.html").exists()
    assert rebuilt(atlas.build()) == set() and set(atlas.status()["state"]) == {"built"}

    rows[0]["abstract"] = "A solar panel."
    write_patentsview(tmp_path / "source", rows)
    assert "stale" in atlas.status()["state"]
    changed = {(asset, year) for asset, year in rebuilt(atlas.build()) if is_yearly(asset)}
    assert changed == {(asset, str(YEAR)) for asset in ("patents", "text_vectors", "term_counts")}
    assert len(list((atlas.root / "data" / "text_vectors" / str(YEAR)).glob("*/manifest.json"))) == 1

    with dg.DagsterInstance.from_config(str(atlas.root / ".dagster")) as instance:
        assert [run.status for run in instance.get_runs()] == [dg.DagsterRunStatus.SUCCESS] * 4
        assert len(instance.get_materialized_partitions(dg.AssetKey("text_vectors"))) == 3
        event = instance.get_latest_materialization_event(dg.AssetKey("search_index"))
        assert event.asset_materialization.metadata["dagster/row_count"].value == 24


def test_a_dagster_run_of_one_year_keeps_the_other_years_consistent(copy):
    """Retraining moves every coordinate, so the index must not pair one year's new vectors with the others' old."""
    settings = copy.root / "atlas.toml"
    settings.write_text(settings.read_text().replace("# dimensions = 384", "dimensions = 64"))
    job = make_definitions(copy.root).resolve_job_def("refresh")
    assert job.execute_in_process(partition_key="2020").success
    years = copy.store.snapshot("search_index").pinned("graph_vectors").values()
    assert {year.array("citation_codes").shape[1] for year in years} == {64}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--years", "2020-2015"], "reversed"),
        (["--from", "2020-05-01", "--to", "2020-04-01"], "reversed"),
        (["--years", "2015-2999"], "outside"),
        (["--years", "1990-1995"], "outside"),
        (["--from", "2021-02-30"], "not a date"),
        (["--years", "soon"], "Cannot read"),
        (["--only", "nothing"], "no asset named"),
    ],
)
def test_impossible_requests_are_refused(ingested, arguments, message):
    result = command(ingested.root, "build", *arguments)
    assert result.exit_code == 1 and message in result.stderr


def test_a_second_build_is_refused_while_one_runs(ingested):
    with ingested.store.building(), pytest.raises(AtlasError, match="Another build"):
        ingested.build()


def test_dagsters_lineage_is_the_catalogs(ingested):
    graph = make_definitions(ingested.root).resolve_asset_graph()
    nodes = {node.key.path[0]: node for node in graph.asset_nodes}
    assert {name: {key.path[0] for key in node.parent_keys} for name, node in nodes.items()} == {
        name: set(inputs) for name, inputs in EDGES.items()
    }
    for name, node in nodes.items():
        assert node.is_partitioned == is_yearly(name)
        assert node.description and node.metadata["dagster/column_schema"].columns


def test_each_stage_reads_exactly_what_it_declares(tmp_path, monkeypatch):
    used = {name: set() for name in STAGES}

    def watched(project, recipe, retrain, build=builder._build):
        class Inputs(dict):
            def __getitem__(self, asset):
                used[recipe.stage.name].add(asset)
                return super().__getitem__(asset)

        class Watched(Recipe):
            def record(self):
                return recipe.record()

        return build(project, Watched(recipe.stage, recipe.partition, recipe.settings, Inputs(recipe.inputs)), retrain)

    monkeypatch.setattr(builder, "_build", watched)
    links = {"cites": ["5000001", "5000002"], "inventors": ["Ann", "Bo"], "assignees": ["Firm"], "cpc": ["A01B1/02"]}
    build_directly(project_of(tmp_path, [row | links for row in patents()]), *STAGES, years=range(YEAR - 2, YEAR + 1))
    assert {name: used[name] | set(stage.pins) for name, stage in STAGES.items()} == {
        name: set(stage.reads) for name, stage in STAGES.items()
    }


def test_rows_are_saved_in_each_format(ingested, tmp_path):
    for suffix, read in (("csv", pl.read_csv), ("parquet", pl.read_parquet), ("xlsx", pl.read_excel)):
        assert command(ingested.root, "status", "--out", tmp_path / f"rows.{suffix}").exit_code == 0
        assert read(tmp_path / f"rows.{suffix}")["asset"].to_list() == ingested.status()["asset"].to_list()
