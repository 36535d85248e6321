"""The yearly tables as one sequence of patents.

A patent's *position* is its row counted through all built years in order. Corpus-wide arrays are indexed by position.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from patent_atlas.arrays import by_run
from patent_atlas.corpus.names import firm_key, folded
from patent_atlas.dates import DateLike, parse_range
from patent_atlas.errors import AtlasError
from patent_atlas.store.output import Output

Positions = NDArray[np.int64]
Mask = NDArray[np.bool_]
Words = str | Sequence[str] | None


def as_list(words: Words) -> list[str]:
    """One value or several, as a list."""
    return [words] if isinstance(words, str) else list(words or ())


@dataclass(frozen=True)
class Filters:
    """Limits on which patents count. Values of one kind are alternatives; all kinds must hold."""

    start: date | None = None
    end: date | None = None
    cpc: tuple[str, ...] = ()
    assignee: tuple[str, ...] = ()

    @classmethod
    def parse(
        cls, start: DateLike | None = None, end: DateLike | None = None, cpc: Words = None, assignee: Words = None
    ) -> Self:
        """Filters from what a user typed."""
        codes = tuple(re.sub(r"\s", "", code).upper() for code in as_list(cpc))
        return cls(*parse_range(start, end), codes, tuple(as_list(assignee)))

    def __str__(self) -> str:
        parts = {
            "from": self.start,
            "to": self.end,
            "CPC": " or ".join(self.cpc),
            "assignee": " or ".join(self.assignee),
        }
        return ", ".join(f"{name} {value}" for name, value in parts.items() if value)


class Corpus:
    """Reads the five tables by position. `tables` gives a table's outputs by year, as `Output.pinned` does."""

    def __init__(self, tables: Callable[[str], Mapping[str, Output]]) -> None:
        self.tables = tables
        self.years = list(tables("patents"))
        self.starts: Positions = np.cumsum([0, *(output.rows for output in tables("patents").values())])
        self.size = int(self.starts[-1])

    def first_date(self) -> date | None:
        """The date of the oldest patent."""
        return min(self._dates("first_date"), default=None)

    def last_date(self) -> date | None:
        """The date of the newest patent."""
        return max(self._dates("last_date"), default=None)

    def has(self, table: str) -> bool:
        """Whether any year has rows of this table."""
        return any(output.rows for output in self.tables(table).values())

    def scans(self, table: str) -> Iterator[pl.LazyFrame]:
        """Each year of a table, with a `position` column."""
        return (self._scan(table, index) for index in range(len(self.years)))

    def rows(self, table: str, positions: ArrayLike, columns: Sequence[str]) -> pl.DataFrame:
        """`position` and `columns` for these patents, in the order given."""
        wanted = np.asarray(positions, dtype=np.int64)
        parts = [self._scan(table, 0).clear()]
        for index, _, rows in by_run(self.starts, wanted):
            parts.append(self._scan(table, index, np.unique(rows)))
        found = pl.concat(parts).select("position", *columns).collect()
        return pl.DataFrame({"position": wanted}).join(found, on="position", maintain_order="left_right")

    def where(self, table: str, condition: pl.Expr) -> Mask:
        """Which patents have a row of `table` that meets the condition."""
        return self._owners(pl.concat(self.scans(table)).filter(condition))

    def with_cpc(self, codes: Sequence[str]) -> Mask:
        """Patents with a code under any of these. A whole main group, such as G06N3, does not match G06N30."""
        self._require("classifications", "CPC codes")
        prefixes = [re.sub(r"^([A-Z]\d\d[A-Z]\d+)(/00)?$", r"\1/", code) for code in codes]
        return self.where("classifications", pl.any_horizontal(pl.col("cpc").str.starts_with(p) for p in prefixes))

    def with_name(self, table: str, names: Sequence[str]) -> Mask:
        """Patents of the assignees or inventors whose name has all the words of one of `names`, or whose id is one."""
        self._require(table, table)
        fold, id_column = (firm_key, "assignee_id") if table == "assignees" else (folded, "inventor_id")
        known = pl.concat([scan.select("name").unique() for scan in self.scans(table)]).unique().collect()
        words = (" " + fold(pl.col("name")) + " ").alias("words")
        wanted = pl.DataFrame({"name": names}).select(fold(pl.col("name")).str.split(" ")).to_series()
        tests = [
            pl.all_horizontal(pl.col("words").str.contains(f" {w} ", literal=True) for w in each) for each in wanted
        ]
        # A join builds its table of names once; `is_in` would build it for every row group.
        matching = known.with_columns(words).filter(pl.any_horizontal(tests)).lazy()
        named = self._owners(pl.concat(self.scans(table)).join(matching, on="name", how="semi"))
        return named | self.where(table, pl.col(id_column).is_in(list(names)))

    def mask(self, filters: Filters) -> Mask | None:
        """The patents that pass, or None if nothing is filtered. Filters that match nothing are an error."""
        masks = []
        if filters.start or filters.end:
            masks.append(
                self.where("patents", pl.col("date").is_between(filters.start or date.min, filters.end or date.max))
            )
        if filters.cpc:
            masks.append(self.with_cpc(filters.cpc))
        if filters.assignee:
            masks.append(self.with_name("assignees", filters.assignee))
        if not masks:
            return None
        mask: Mask = np.logical_and.reduce(masks)
        if not mask.any():
            raise AtlasError(f"No patent matches the filter ({filters}). Widen it.")
        return mask

    def _owners(self, rows: pl.LazyFrame) -> Mask:
        mask = np.zeros(self.size, np.bool_)
        mask[rows.select("position").collect().to_series().to_numpy()] = True
        return mask

    def _dates(self, end: str) -> list[date]:
        return [date.fromisoformat(year.meta[end]) for year in self.tables("patents").values() if year.meta[end]]

    def _require(self, table: str, what: str) -> None:
        if not self.has(table):
            raise AtlasError(f"This corpus has no {what}, so patents cannot be chosen by them.")

    def _scan(self, table: str, index: int, rows: NDArray[Any] | None = None) -> pl.LazyFrame:
        scan = self.tables(table)[self.years[index]].scan()
        if table == "patents":
            scan = scan.with_row_index("row")
        if rows is not None:
            scan = scan.filter(pl.col("row").is_in(pl.Series(rows, dtype=pl.UInt32).implode()))
        return scan.with_columns(position=pl.col("row").cast(pl.Int64) + int(self.starts[index]))
