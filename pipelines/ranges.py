"""Checking the years a user asks for. Dagster accepts reversed and impossible ranges, so this must."""

import re
from collections.abc import Iterable

from patent_atlas.dates import DateLike, parse_range
from patent_atlas.errors import AtlasError
from patent_atlas.project import Project
from patent_atlas.status import partition_years


def year_range(
    project: Project, years: str | int | Iterable[int] | None, start: DateLike | None, end: DateLike | None
) -> tuple[str, str]:
    """The first and last partition to build. A range that overhangs the partitions is cut to fit them."""
    if years is not None:
        if start or end:
            raise AtlasError("Give either --years, or --from and --to.")
        start, end = _ends(years)
    first, last = parse_range(start, end)
    known = partition_years(project)
    if not known:
        raise AtlasError(f"corpus.first_year, {project.settings.corpus.first_year}, is in the future.")
    low, high = int(known[0]), int(known[-1])
    if (first and first.year > high) or (last and not low <= last.year <= high):
        raise AtlasError(f"The range lies outside this project's years, {low} (corpus.first_year) to {high}.")
    return str(max(first.year, low) if first else low), str(last.year if last else high)


def _ends(years: str | int | Iterable[int]) -> tuple[DateLike, DateLike]:
    if isinstance(years, str | int):
        match = re.fullmatch(r"\s*(\d{4})(?:\s*(?:-|–|:|\.\.\.?)\s*(\d{4}))?\s*", str(years))
        if match is None:
            raise AtlasError(f"Cannot read the years {years!r}. Write one year, or a range such as 2015-2020.")
        return match[1], match[2] or match[1]
    listed = list(years)
    if not listed:
        raise AtlasError("The range of years is empty.")
    return listed[0], listed[-1]
