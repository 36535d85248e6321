"""The one definitions factory, so that the command line, the UI and the tests load the same graph."""

import warnings
from pathlib import Path

import dagster as dg

from patent_atlas.assets import derived, ingest
from patent_atlas.pipelines.partitions import yearly
from patent_atlas.project import SETTINGS_FILE, Project
from patent_atlas.resources.project import ProjectResource
from patent_atlas.settings import Settings

JOB = "refresh"


def make_definitions(root: Path) -> dg.Definitions:
    """Assets, job and automation for the project in `root`. Outside a project the lineage still loads."""
    settings = Project.open(root).settings if (root / SETTINGS_FILE).exists() else Settings()
    years = yearly(settings.corpus.first_year)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*backfill_policy.*", category=dg.BetaWarning)
        assets = [*ingest.assets(years), *derived.assets(years)]
    job = dg.define_asset_job(JOB, description="Brings every asset up to date, reusing what has not changed.")
    return dg.Definitions(
        assets=assets,
        jobs=[job],
        resources={"atlas": ProjectResource(folder=str(root))},
        executor=dg.in_process_executor,
    )
