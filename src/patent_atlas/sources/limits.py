"""How large any input may be. Each limit lies well above what real files hold."""

import zipfile
from pathlib import Path

import polars as pl

from patent_atlas.errors import AtlasError

MIB = 1 << 20
SEEDS = 100_000
SEED_CHARACTERS = 10_000
SEED_FILE_BYTES = 512 * MIB
"""A Lens export of 50,000 rows, the most it allows, takes about 400 MiB."""
SEED_TEXT_CHARACTERS = 10_000_000
TABLE_BYTES = 2048 * MIB
"""For CSV, JSON Lines and the unzipped content of a workbook. Parquet has no limit."""
COLUMNS = 2000
SHEET_CELLS = 100_000_000
TEXT_CHARACTERS = 1_000_000
HEADER_ROWS = 100
"""How far down a file its header may lie."""
TSV_ROW_BYTES = 16 * MIB
XML_FRONT_PAGE_BYTES = 32 * MIB
"""The part of a grant that is parsed: its bibliographic data and abstract. lxml limits its nesting to 256 levels."""
ZIP_EXPANSION = 200
"""Real bulk files expand 3 to 20 times."""


def check_size(path: Path, size: int, limit: int, remedy: str) -> None:
    """Refuse a file that holds more than `limit` bytes."""
    if size > limit:
        raise AtlasError(f"{path} holds {size / MIB:,.0f} MiB, and the limit is {limit // MIB:,} MiB. {remedy}")


def check_expansion(path: Path, expanded: int) -> None:
    """Refuse a compressed file that grows out of all proportion. Small ones may grow freely."""
    if expanded > max(64 * MIB, ZIP_EXPANSION * path.stat().st_size):
        raise AtlasError(
            f"{path} expands to more than {ZIP_EXPANSION} times its size, which no real data file does. "
            "Get it again from its publisher."
        )


def unzipped_size(path: Path, archive: zipfile.ZipFile) -> int:
    """The checked size of an archive's content, from its directory."""
    size = sum(member.file_size for member in archive.infolist())
    check_expansion(path, size)
    return size


def check_texts(rows: pl.DataFrame) -> None:
    """Refuse documents whose title or abstract is too long to be one."""
    for name in {"title", "abstract"} & set(rows.columns):
        if rows[name].dtype == pl.String and (rows[name].str.len_bytes() > TEXT_CHARACTERS).any():
            long = rows.filter(pl.col(name).str.len_chars() > TEXT_CHARACTERS)
            if long.height:
                raise AtlasError(
                    f"The {name} of {long[0, 0]} has over {TEXT_CHARACTERS:,} characters. Shorten or split it."
                )
