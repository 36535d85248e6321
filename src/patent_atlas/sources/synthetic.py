"""The source `synthetic`: an invented corpus of any size, written as PatentsView's files."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from patent_atlas.parallel import in_threads
from patent_atlas.progress import progress
from patent_atlas.sources.patentsview import FILES, PatentsView
from patent_atlas.sources.source import Part
from patent_atlas.sources.world import LAST_YEAR, World

_CHUNK = 50_000


class Synthetic(PatentsView):
    """Writes the invented files once, then reads them as PatentsView's."""

    credit = "Invented by Patent Atlas. No patent, person or firm in it exists."
    caveats = ("Every patent, inventor and assignee in this corpus is invented.",)

    def folder(self) -> Path:
        return self.downloads / f"synthetic-{self.settings.size}-{self.settings.span}-{self.settings.seed}"

    def first_year(self) -> int:
        return LAST_YEAR - self.settings.span + 1

    def fetch(self) -> None:
        if not self.folder().exists():
            unfinished = self.folder().with_suffix(".part")
            write_corpus(unfinished, self.settings.size, self.settings.span, self.settings.seed)
            unfinished.rename(self.folder())

    def news(self) -> None:
        """Nothing is ever published."""


def write_corpus(folder: Path, size: int, span: int, seed: int, *, wide: bool = False) -> None:
    """Write `size` patents, granted over `span` years, as zipped TSV files."""
    world = World(size, span, seed)
    for part in FILES:
        if part != "cpc_titles":
            write_part(folder, world, part, wide=wide)


def write_part(folder: Path, world: World, part: Part, *, wide: bool = False) -> None:
    """Write one table. `wide` adds the columns of the real files that ingest skips, which are half of their bytes."""

    def text(start: int) -> bytes:
        rows = getattr(world, part)(np.arange(start, min(start + _CHUNK, world.size)))
        rows = rows.with_columns(**_skipped_columns(part)) if wide else rows
        return str(rows.write_csv(separator="\t", quote_style="non_numeric", include_header=start == 0)).encode()

    name, starts = f"{FILES[part]}.tsv", range(0, world.size, _CHUNK)
    folder.mkdir(parents=True, exist_ok=True)
    with (
        zipfile.ZipFile(folder / f"{name}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(name, "w", force_zip64=True) as file,
    ):
        file.writelines(progress(f"inventing {part}", total=len(starts), unit="chunk", items=in_threads(text, starts)))


def _skipped_columns(part: Part) -> dict[str, Any]:
    def noise(values: int) -> pl.Expr:
        return pl.struct(pl.nth(0, 1)).hash() % values

    place = pl.format("00000000-16c8-11ed-9b5f-{}", noise(100_000) + 10**11)
    return {
        "patents": {
            "num_claims": noise(40),
            "filename": pl.format("ipg{}.xml", pl.col("patent_date").dt.strftime("%y%m%d")),
        },
        "citations": {
            "citation_date": pl.date(1950 + noise(70), 1 + noise(11), 1),
            "record_name": pl.format("Name{}", noise(50_000)),
            "wipo_kind": pl.lit("B2"),
            "citation_category": pl.lit("cited by applicant"),
        },
        "inventors": {"gender_code": pl.lit("U"), "location_id": place},
        "assignees": {"assignee_type": pl.lit(2), "location_id": place},
        "classifications": {
            **{
                f"cpc_{level}": pl.col("cpc_group").str.head(size)
                for level, size in (("section", 1), ("class", 3), ("subclass", 4))
            },
            "cpc_type": pl.lit("inventional"),
        },
    }.get(part, {})
