"""What the Dagster UI shows about a materialisation: counts, a preview, and the check's result."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dagster as dg
import polars as pl

from patent_atlas.parallel import in_threads
from patent_atlas.store.builder import Builder, Step
from patent_atlas.store.hashing import digest
from patent_atlas.store.output import ALL_YEARS, Output
from patent_atlas.tabular import render

CHECK = "is_sound"
PREVIEW_ROWS = 5


def column_schema(columns: Mapping[str, str], types: Mapping[str, object] | None = None) -> dict[str, Any]:
    """Definition metadata that lists columns or arrays with their meanings."""
    listed = [dg.TableColumn(name, str((types or {}).get(name, "")), meaning) for name, meaning in columns.items()]
    return {"dagster/column_schema": dg.TableSchema(columns=listed)}


def preview(rows: pl.DataFrame) -> dg.MarkdownMetadataValue:
    """The first rows in an indented code block, where the UI shows users' text as text."""
    short = rows.head(PREVIEW_ROWS).with_columns(pl.col(pl.String).str.head(60), pl.col(pl.List).list.head(3))
    return dg.MetadataValue.md("".join(f"    {line}\n" for line in render(short, "table").splitlines()))


def result(
    context: dg.AssetExecutionContext,
    atlas: Builder,
    steps: Sequence[Step],
    check: Callable[[Output], list[str]] | None,
) -> dg.MaterializeResult[None]:
    """Describe the steps of one asset. Its version covers every stored year, not only this run's."""
    name, store = steps[0].asset, atlas.project.store
    outputs = {partition: output for partition in store.partitions(name) if (output := store.intact(name, partition))}
    metadata: dict[str, Any] = {"dagster/row_count": sum(output.rows for output in outputs.values())}
    previews = in_threads(_previewed, [outputs[step.partition] for step in steps])
    for step, shown in zip(steps, previews, strict=True):
        output = outputs[step.partition]
        details = {
            "action": step.action,
            "seconds": step.seconds,
            "path": dg.MetadataValue.path(output.path),
            **{key: value for key, value in output.meta.items() if len(str(value)) < 500},
            **shown,
        }
        if step.partition == ALL_YEARS:
            metadata.update(details)
        else:
            details["dagster/partition_row_count"] = output.rows
            context.add_asset_metadata(details, asset_key=name, partition_key=step.partition)
    # An output is checked before it is published and never changes, so only this run's are checked again.
    built = [step.partition for step in steps if step.action == "built"]
    found = in_threads(check, [outputs[partition] for partition in built]) if check else ()
    faults = [f"{partition}: {fault}" for partition, some in zip(built, found, strict=False) for fault in some]
    outcome = dg.AssetCheckResult(asset_key=name, check_name=CHECK, passed=not faults, metadata={"faults": faults})
    return dg.MaterializeResult(
        asset_key=name,
        metadata=metadata,
        data_version=dg.DataVersion(digest([output.fingerprint for output in outputs.values()])),
        check_results=[outcome] if check else [],
    )


def _previewed(output: Output) -> dict[str, dg.MarkdownMetadataValue]:
    return {"preview": preview(_first_rows(output))} if output.rows else {}


def _first_rows(output: Output) -> pl.DataFrame:
    if output.has("data.parquet"):
        return output.scan().head(PREVIEW_ROWS).collect()
    arrays = {name[:-4]: output.array(name[:-4]) for name in output.manifest["files"] if name.endswith(".npy")}
    rows = [(name, str(array.dtype), str(array.shape), str(array.flat[:6])) for name, array in arrays.items()]
    return pl.DataFrame(rows, schema=["array", "type", "shape", "first values"], orient="row")
