"""One year of the five tables: putting rows in order, checking them and publishing them."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.arrays import run_starts
from patent_atlas.errors import AtlasError
from patent_atlas.store.draft import ROW_GROUP
from patent_atlas.store.hashing import column_digest, digest
from patent_atlas.store.output import Output
from patent_atlas.store.store import Store
from patent_atlas.store.tables import PATENTS, TABLES, Table

VERSION = 1
CHILDREN = ("citations", "inventors", "assignees", "classifications")
NO_TITLES = pl.DataFrame(schema={"cpc": pl.String, "title": pl.String})
Year = dict[str, pl.DataFrame]
"""The tables by name. `patents` comes last, because publishing it marks the year as built."""


def arranged(table: Table, rows: pl.DataFrame | None, patents: pl.DataFrame) -> pl.DataFrame:
    """Rows that know their patent's `row`, sorted by key, with the first of equal keys kept and `patent_id` added."""
    if rows is None:
        return pl.DataFrame(schema=table.schema)
    keys = rows["row"].to_numpy().astype(np.uint64) << np.uint64(32) | _ranks(rows[table.key[1]])
    if not (keys[1:] > keys[:-1]).all():
        # An unstable sort is several times faster, and the least position among equals is the first.
        order = np.argsort(keys)
        rows = rows[np.minimum.reduceat(order, run_starts(keys[order]))]
    return table.conform(rows.with_columns(patents["patent_id"].gather(rows["row"])))


def _ranks(values: pl.Series) -> NDArray[np.uint32]:
    """Integers that are ordered as the values are. Text made of digits, as most ids are, is ranked by arithmetic."""
    if values.dtype != pl.String:
        return (values.to_numpy().astype(np.int64) + 2**31).astype(np.uint32)
    numbers, lengths = values.cast(pl.UInt32, strict=False), values.str.len_bytes().to_numpy()
    others = (numbers.is_null().to_numpy() | (lengths > 8) | values.str.starts_with("+").to_numpy()).nonzero()[0]
    words = values if len(others) == len(values) else values.gather(others)
    distinct = words.unique().sort()
    if len(others) and distinct[0] < ":":  # Some would sort among the numbers.
        return values.rank("dense").to_numpy()
    padding = 10 ** np.arange(8, -1, -1, dtype=np.uint32)
    ranks = numbers.fill_null(0).to_numpy() * padding[lengths.clip(max=8)] * np.uint32(16) + lengths
    ranks[others] = words.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.uint32) + np.uint32(2**31)
    return ranks


def combined(parts: list[Year]) -> Year:
    """One year made of parts that share no patent. Rows whose patent is not in their own part are dropped."""
    patents = pl.concat(PATENTS.conform(part["patents"]) for part in parts).sort("patent_id")
    addresses = patents.select("patent_id").with_row_index("row")
    year = {}
    for name in CHILDREN:
        owned = (
            TABLES[name]
            .conform(part[name])
            .drop("row")
            .join(addresses.join(part["patents"], on="patent_id", how="semi"), on="patent_id", maintain_order="left")
            for part in parts
        )
        year[name] = arranged(TABLES[name], pl.concat(owned), patents)
    return {**year, "patents": patents}


def table_faults(output: Output) -> list[str]:
    """What is wrong with the keys or dates of one stored year of a table."""
    return _faults(TABLES[output.asset], output.scan(), output.partition)


def _faults(table: Table, rows: pl.LazyFrame, year: str) -> list[str]:
    key = [pl.col("row" if name == "patent_id" and table is not PATENTS else name) for name in table.key]
    ascending = key[-1] > key[-1].shift()
    if len(key) == 2:
        ascending = (key[0] > key[0].shift()) | ((key[0] == key[0].shift()) & ascending)
    tests = {
        "a key is null": pl.any_horizontal(column.is_null() for column in key),
        "keys repeat or are unsorted": ~ascending,
    }
    if table is PATENTS:
        tests["a date lies outside the year"] = pl.col("date").dt.year() != int(year)
    found = rows.select(test.any().alias(fault) for fault, test in tests.items()).collect()
    return [fault for fault in tests if found[fault].item()]


def publish(
    store: Store, name: str, year: str, rows: pl.DataFrame, titles: pl.DataFrame, recipe: str
) -> tuple[Output, bool]:
    """Put one table in force, and say whether it was written. If its content is unchanged, its output is kept."""
    used = None
    if name == "classifications" and not titles.is_empty():
        used = titles.join(rows.select(pl.col("cpc").str.head(4).unique()), on="cpc").sort("cpc")
    columns = {column.name: column_digest(column) for column in rows}
    fingerprint = digest([VERSION, columns, None if used is None else used.rows()])
    current = store.intact(name, year)
    if current and current.fingerprint.startswith(fingerprint):
        store.confirm(current, recipe)
        return current, False
    if faults := _faults(TABLES[name], rows.lazy(), year):
        raise AtlasError(f"{name} for {year} was not published: {'; '.join(faults)}.")
    draft = store.draft(name, year)
    draft.write_table(rows, row_group=ROW_GROUP if name == "patents" else 16 * ROW_GROUP, digests=columns)
    if used is not None:
        draft.write_table(used, "titles")
    if name == "patents":
        dates = rows["date"]
        ends = [day and str(day) for day in (dates.min(), dates.max())]
        draft.meta.update(first_date=ends[0], last_date=ends[1], undated=dates.null_count())
    return store.publish(draft, fingerprint, {"version": VERSION}, recipe=recipe), True
