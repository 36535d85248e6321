"""A weekly file of invented grants, as large as a real one, for topping up an invented project."""

import zipfile

import polars as pl

from patent_atlas import Atlas
from patent_atlas.sources.world import FIRST_ID, LAST_YEAR
from tests.sources.invented_xml import grant_xml

GRANTS = 7000
WEEKS = "weeks"
DESCRIPTION = 130
"""How many abstracts make a description. It is never parsed, but it is nine tenths of a real file."""
_LISTS = {
    "citations": ("cites", "cited_id"),
    "inventors": ("inventors", "name"),
    "assignees": ("assignees", "name"),
    "classifications": ("cpc", "cpc"),
}


def write_week(atlas: Atlas, number: int) -> None:
    """Variations on patents of the year before last, granted in the last year, which is the largest."""
    tables = {name: atlas.store.snapshot(name, str(LAST_YEAR - 1)) for name in ("patents", *_LISTS)}
    rows = tables["patents"].table().sample(GRANTS, with_replacement=True, seed=number)
    for name, (key, column) in _LISTS.items():
        lists = tables[name].table().group_by("patent_id").agg(pl.col(column).alias(key))
        rows = rows.join(lists, on="patent_id", how="left", maintain_order="left")
        rows = rows.with_columns(pl.col(key).fill_null([]))
    ids = FIRST_ID + atlas.settings.source.size + number * GRANTS + pl.int_range(GRANTS)
    rows = rows.with_columns(
        id=ids.cast(pl.String),
        date=pl.lit(f"{LAST_YEAR}-12-31"),
        abstract=pl.format("Variation {}. {}", ids, "abstract"),
    )
    path = atlas.root / WEEKS / f"week-{number}.zip"
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("week.xml", "w") as file,
    ):
        for place, grant in enumerate(rows.iter_rows(named=True)):
            description = " ".join(rows["abstract"].slice(place % (GRANTS - DESCRIPTION), DESCRIPTION))
            file.write(grant_xml(grant | {"description": description}).encode())
