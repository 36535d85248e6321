"""The one definitions factory, so that the command line, the UI and the tests load the same graph."""

import warnings
from pathlib import Path

import dagster as dg

from patent_atlas.assets import derived, ingest, landscapes
from patent_atlas.pipelines.automation import automation
from patent_atlas.pipelines.partitions import yearly
from patent_atlas.project import SETTINGS_FILE, Project
from patent_atlas.resources.project import ProjectResource
from patent_atlas.settings import Settings
from patent_atlas.store.builder import Builder

JOB = "refresh"


def make_definitions(root: Path, builder: Builder | None = None) -> dg.Definitions:
    """Assets, job and automation for the project in `root`. Outside a project the lineage still loads.

    A caller that already holds the build lock passes its `builder`; otherwise each run opens its own.
    """
    settings = Project.open(root).settings if (root / SETTINGS_FILE).exists() else Settings()
    years = yearly(settings.corpus.first_year)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*backfill_policy.*", category=dg.BetaWarning)
        assets = [*ingest.assets(years), *derived.assets(years), *landscapes.assets()]
    job = dg.define_asset_job(JOB, description="Brings every asset up to date, reusing what has not changed.")
    schedules, sensors = automation(job, root, settings)
    return dg.Definitions(
        assets=assets,
        jobs=[job],
        schedules=schedules,
        sensors=sensors,
        resources={"atlas": builder or ProjectResource(folder=str(root), retrain=False)},
        executor=dg.in_process_executor,
    )
