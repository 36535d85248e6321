"""Making and building small projects without Dagster."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from patent_atlas import Atlas
from patent_atlas.catalog import STAGES, is_yearly, with_inputs
from patent_atlas.cli.main import main
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.sources.ingest import ingest
from patent_atlas.sources.registry import open_source
from patent_atlas.store.builder import Builder

SHARED = Path(__file__).parents[2] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the real data folder is absent")


def build_directly(project, *assets, years=None, retrain=False):
    """Build `assets` and their inputs as the Dagster job would, and return the steps."""
    source = open_source(project)
    years = [str(year) for year in years or range(project.settings.corpus.first_year, 2025)]
    builder = Builder(project, STAGES, retrain=retrain)
    with project.store.building():
        source.fetch()
        ingest(builder, source, years)
        for asset in with_inputs(list(assets)):
            if asset in STAGES:
                builder.ensure(asset, years if is_yearly(asset) else ["all"])
    return pl.DataFrame(list(builder.steps.values()))


def topic(atlas, subclass):
    """The ids of the invented patents of one planted topic, in order of position."""
    index = SearchIndex.open(atlas)
    return index.ids(np.flatnonzero(index.corpus.with_cpc([subclass])))


def command(folder, *arguments):
    """Run the command line in this process."""
    return CliRunner().invoke(main, ["-C", str(folder), *map(str, arguments)], catch_exceptions=False)


def write_patentsview(folder, patents):
    """Write PatentsView files from dicts of id, date, title, abstract, and lists cites, inventors, assignees, cpc."""
    folder.mkdir(parents=True, exist_ok=True)

    def write(name, columns, rows):
        frame = pl.DataFrame(rows, schema=dict.fromkeys(columns.split(), pl.String), orient="row")
        frame.write_csv(folder / f"{name}.tsv", separator="\t", quote_style="non_numeric")

    def each(key):
        return [(p["id"], str(place), value) for p in patents for place, value in enumerate(p.get(key, ()))]

    write(
        "g_patent",
        "patent_id patent_type patent_date patent_title withdrawn",
        [(p["id"], p.get("type", "utility"), p.get("date"), p.get("title"), p.get("withdrawn", "0")) for p in patents],
    )
    write("g_patent_abstract", "patent_id patent_abstract", [(p["id"], p.get("abstract")) for p in patents])
    write("g_us_patent_citation", "patent_id citation_sequence citation_patent_id", each("cites"))
    write("g_cpc_current", "patent_id cpc_sequence cpc_group", each("cpc"))
    write(
        "g_inventor_disambiguated",
        "patent_id inventor_sequence inventor_id disambig_inventor_name_first disambig_inventor_name_last",
        [(*row, None, row[2]) for row in each("inventors")],
    )
    write(
        "g_assignee_disambiguated",
        "patent_id assignee_sequence assignee_id disambig_assignee_organization "
        "disambig_assignee_individual_name_first disambig_assignee_individual_name_last",
        [(*row, row[2], None, None) for row in each("assignees")],
    )
    return folder


def project_of(folder, patents, **settings):
    """An unbuilt project in `folder/project` whose source, `folder/source`, holds these patents."""
    source = write_patentsview(folder / "source", patents)
    return Atlas.init(folder / "project", source="patentsview", path=source, settings=settings)
