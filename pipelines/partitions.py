"""The yearly partitions that every partitioned asset shares."""

import dagster as dg


def yearly(first_year: int) -> dg.TimeWindowPartitionsDefinition:
    """One partition a year, the current one included."""
    return dg.TimeWindowPartitionsDefinition(cron_schedule="0 0 1 1 *", start=str(first_year), fmt="%Y", end_offset=1)


def range_tags(first: str, last: str) -> dict[str, str]:
    """The tags that make one run cover a range of years."""
    return {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last}
