"""The user's seed files, the landscapes expanded from them, and their reports."""

from typing import Any

import dagster as dg

from patent_atlas.assets.metadata import CHECK, column_schema, preview
from patent_atlas.catalog import EDGES
from patent_atlas.store.builder import Builder

_MEANINGS = {
    "landscape_seeds": (
        "The seed sets and marks saved in the project's landscapes folder.",
        {"seeds": "Patent numbers.", "texts": "Descriptions.", "relevant": "Marks.", "irrelevant": "Marks."},
    ),
    "landscapes": (
        "Each saved seed set, expanded against the current index, with what entered and left.",
        {
            "patent_id": "A result.",
            "cluster": "Its cluster, from 1.",
            "confidence": "From 0 to 1: how surely it belongs.",
            "title": "Its title.",
            "date": "Its date.",
            "reason": "Why it was found.",
        },
    ),
    "reports": (
        "A report for each landscape, in the project's reports folder.",
        {"index.html": "The report.", "tables.xlsx": "Its tables.", "charts": "Its charts as images."},
    ),
}


def assets() -> list[dg.AssetsDefinition]:
    return [_asset(name, *described) for name, described in _MEANINGS.items()]


def _asset(name: str, meaning: str, columns: dict[str, str]) -> dg.AssetsDefinition:
    @dg.asset(
        name=name,
        description=meaning,
        group_name="landscapes",
        deps=list(EDGES[name]),
        metadata=column_schema(columns),
        check_specs=[dg.AssetCheckSpec(CHECK, asset=name, description="Every saved landscape could be worked out.")],
    )
    def asset(atlas: dg.ResourceParam[Builder]) -> dg.MaterializeResult:
        from patent_atlas.refresh import each_landscape

        steps, faults = each_landscape(atlas, name)
        metadata: dict[str, Any] = (
            {"dagster/row_count": int(steps["rows"].sum()), "preview": preview(steps)} if steps.height else {}
        )
        outcome = dg.AssetCheckResult(
            passed=not faults, severity=dg.AssetCheckSeverity.WARN, metadata={"faults": faults}
        )
        return dg.MaterializeResult(metadata=metadata, check_results=[outcome])

    return asset
