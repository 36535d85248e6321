"""An asset for each stage of the library: families, embeddings, terms and the search index."""

import dagster as dg

from patent_atlas.assets.metadata import CHECK, column_schema, result
from patent_atlas.corpus.stages import FAMILIES
from patent_atlas.embeddings.stages import STAGES as EMBEDDINGS
from patent_atlas.retrieval.stages import STAGES as RETRIEVAL
from patent_atlas.store.builder import Builder
from patent_atlas.store.output import ALL_YEARS
from patent_atlas.store.stage import Stage
from patent_atlas.terms.stages import STAGES as TERMS

GROUPS = {"corpus": (FAMILIES,), "embeddings": EMBEDDINGS, "terms": TERMS, "retrieval": RETRIEVAL}


def assets(years: dg.PartitionsDefinition) -> list[dg.AssetsDefinition]:
    return [_asset(stage, group, years) for group, stages in GROUPS.items() for stage in stages]


def _asset(stage: Stage, group: str, years: dg.PartitionsDefinition) -> dg.AssetsDefinition:
    @dg.asset(
        name=stage.name,
        description=stage.meaning,
        group_name=group,
        deps=list(stage.reads),
        code_version=str(stage.version),
        metadata=column_schema(stage.schema),
        partitions_def=years if stage.yearly else None,
        backfill_policy=dg.BackfillPolicy.single_run() if stage.yearly else None,
        check_specs=[dg.AssetCheckSpec(CHECK, asset=stage.name, description=stage.check.__doc__)]
        if stage.check
        else [],
    )
    def asset(context: dg.AssetExecutionContext, atlas: dg.ResourceParam[Builder]) -> dg.MaterializeResult:
        partitions = context.partition_keys if stage.yearly else [ALL_YEARS]
        return result(context, atlas, atlas.ensure(stage.name, partitions), stage.check)

    return asset
