"""What is built, stale, damaged or missing, worked out from manifests alone."""

from collections.abc import Iterator
from datetime import date

import polars as pl

from patent_atlas.catalog import EDGES, STAGES, is_yearly
from patent_atlas.errors import AtlasError, DamagedError
from patent_atlas.landscapes.definition import read_definition, saved_names
from patent_atlas.landscapes.saved import landscape_fingerprint
from patent_atlas.progress import log
from patent_atlas.project import Project
from patent_atlas.report.queries import report_is_current
from patent_atlas.sources.ingest import REJECTED, ingest_recipe
from patent_atlas.store.builder import Recipe, corpus_years, needs
from patent_atlas.store.output import ALL_YEARS, Output
from patent_atlas.store.tables import TABLES

Row = tuple[str, str, str, int | None, str | None]
_SCHEMA = {"asset": pl.String, "partition": pl.String, "state": pl.String, "rows": pl.Int64, "built": pl.String}


def partition_years(project: Project) -> list[str]:
    """Every yearly partition: from `corpus.first_year` to this year."""
    return [str(year) for year in range(project.settings.corpus.first_year, date.today().year + 1)]


def newest_date(project: Project) -> date | None:
    """The date of the newest patent ingested."""
    for year in reversed(corpus_years(project)):
        if (output := project.store.intact("patents", year)) and output.meta["last_date"]:
            return date.fromisoformat(output.meta["last_date"])
    return None


def status(project: Project) -> pl.DataFrame:
    """One row for each partition of each asset, with its state: built, stale, damaged or missing."""
    if newest := newest_date(project):
        log.info(f"The newest patent is dated {newest}, {(date.today() - newest).days:,} days ago.")
    if (rejected := project.store.intact(REJECTED)) and rejected.rows:
        log.info(
            f"{sum(rejected.meta['rejected'].values()):,} source rows were rejected: {rejected.file('data.parquet')}"
        )
    return pl.DataFrame(list(_states(project)), schema=_SCHEMA, orient="row")


def _states(project: Project) -> Iterator[Row]:
    fresh: dict[tuple[str, str], Output] = {}
    years = corpus_years(project)
    for asset in EDGES:
        if asset not in STAGES and asset not in TABLES:
            continue
        for partition in partition_years(project) if is_yearly(asset) else [ALL_YEARS]:
            try:
                output = project.store.current(asset, partition)
                if output is None:
                    yield asset, partition, "missing", None, None
                    continue
                output.verify()
            except DamagedError as error:
                log.warning(str(error))
                yield asset, partition, "damaged", None, None
                continue
            recipe = _recipe(project, asset, partition, years, fresh)
            if recipe and project.store.confirmed(asset, partition, recipe):
                fresh[asset, partition] = output
            yield (
                asset,
                partition,
                "built" if (asset, partition) in fresh else "stale",
                output.rows,
                output.manifest["built"],
            )
    for name in saved_names(project):
        yield from _landscape_states(project, name, fresh)


def _landscape_states(project: Project, name: str, fresh: dict[tuple[str, str], Output]) -> Iterator[Row]:
    try:
        definition = read_definition(project, name)
    except AtlasError as error:
        log.warning(str(error))
        yield "landscape_seeds", name, "damaged", None, None
        return
    yield "landscape_seeds", name, "built", len(definition.seeds), None
    index, stored = fresh.get(("search_index", ALL_YEARS)), project.store.intact("landscapes", name)
    results = (
        project.store.confirmed("landscapes", name, landscape_fingerprint(project, definition, index))
        if index
        else None
    )
    if stored:
        yield "landscapes", name, "built" if results else "stale", stored.rows, stored.manifest["built"]
    else:
        yield "landscapes", name, "missing", None, None
    current = results and ("term_trends", ALL_YEARS) in fresh and report_is_current(project, results)
    written = (project.root / "reports" / name / "index.html").exists()
    yield "reports", name, "built" if current else "stale" if written else "missing", None, None


def _recipe(
    project: Project, asset: str, partition: str, years: list[str], fresh: dict[tuple[str, str], Output]
) -> str | None:
    """The fingerprint a build would ask for, or None if an input must be rebuilt first."""
    if asset in TABLES:
        release = fresh.get(("source_release", ALL_YEARS))
        return ingest_recipe(project, release) if release else None
    stage = STAGES[asset]
    reads = needs(STAGES, stage, partition, years)
    if any((name, key) not in fresh for name, keys in reads.items() for key in keys):
        return None
    try:
        settings = stage.settings(project)
    except AtlasError as error:
        log.warning(str(error))
        return None
    inputs = {name: {key: fresh[name, key] for key in keys} for name, keys in reads.items()}
    return Recipe(stage, partition, settings, inputs).fingerprint()
