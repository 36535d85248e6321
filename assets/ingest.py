"""The source's release, and the five tables read from it in one pass."""

from collections.abc import Iterator
from datetime import date

import dagster as dg

from patent_atlas.assets.metadata import CHECK, column_schema, result
from patent_atlas.project import Project
from patent_atlas.sources.ingest import ingest
from patent_atlas.sources.registry import open_source
from patent_atlas.sources.stages import SOURCE_RELEASE
from patent_atlas.sources.yearly import table_faults
from patent_atlas.status import newest_date
from patent_atlas.store.builder import Builder
from patent_atlas.store.tables import TABLES

RECENT = "is_recent"


def assets(years: dg.PartitionsDefinition) -> list[dg.AssetsDefinition]:
    @dg.asset(group_name="ingest", description=SOURCE_RELEASE.meaning, metadata=column_schema(SOURCE_RELEASE.schema))
    def source_release(context: dg.AssetExecutionContext, atlas: dg.ResourceParam[Builder]) -> dg.MaterializeResult:
        open_source(atlas.project).fetch()
        return result(context, atlas, atlas.ensure(SOURCE_RELEASE.name), None)

    @dg.multi_asset(
        specs=[
            dg.AssetSpec(
                table.name,
                deps=[source_release],
                description=table.meaning,
                group_name="ingest",
                partitions_def=years,
                metadata=column_schema({column.name: column.meaning for column in table.columns}, table.schema),
            )
            for table in TABLES.values()
        ],
        check_specs=[
            *(dg.AssetCheckSpec(CHECK, asset=name, description=table_faults.__doc__) for name in TABLES),
            dg.AssetCheckSpec(RECENT, asset="patents", description=recency.__doc__),
        ],
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def tables(
        context: dg.AssetExecutionContext, atlas: dg.ResourceParam[Builder]
    ) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        ingest(atlas, open_source(atlas.project), context.partition_keys)
        for name in TABLES:
            yield result(context, atlas, [atlas.steps[name, year] for year in context.partition_keys], table_faults)
        yield recency(atlas.project)

    return [source_release, tables]


def recency(project: Project) -> dg.AssetCheckResult:
    """The newest patent is no older than refresh.max_age_days. A failure warns, and stops nothing."""
    newest, limit = newest_date(project), project.settings.refresh.max_age_days
    age = (date.today() - newest).days if newest else None
    return dg.AssetCheckResult(
        asset_key="patents",
        check_name=RECENT,
        passed=not limit or (age is not None and age <= limit),
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"newest": str(newest or "no dated patent"), "age_days": age, "max_age_days": limit},
    )
