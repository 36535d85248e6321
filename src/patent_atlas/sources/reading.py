"""One pass over a source, which gives each patent its address and splits every part by year."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing
from datetime import date
from pathlib import Path
from threading import Event

import numpy as np
import polars as pl

from patent_atlas.arrays import run_starts
from patent_atlas.errors import AtlasError
from patent_atlas.progress import progress
from patent_atlas.sources import limits
from patent_atlas.sources.rejects import Rejects
from patent_atlas.sources.source import Part, Source
from patent_atlas.sources.spill import Room, Spill
from patent_atlas.sources.yearly import CHILDREN, NO_TITLES, Year, arranged
from patent_atlas.store.tables import PATENTS, TABLES

_LEFT_OUT = 0
"""The year given to withdrawn patents, so that their other rows are dropped without being called orphans."""
_NO_IDS = pl.DataFrame(schema={"patent_id": pl.String, "year": pl.Int16, "arrival": pl.UInt32})
_BYTES_PER_CHUNK_ROW = 20_000
"""By default, 4 GB of rows wait in memory and the others on disk."""
_LARGEST_FIRST: tuple[Part, ...] = ("citations", "abstracts", "classifications", "inventors", "assignees")


class Reading:
    """The whole source, read once. Nothing is published until all of it has been read."""

    def __init__(self, source: Source, first_year: int, years: set[int], scratch: Path, threads: Executor) -> None:
        self._source, self._first_year, self._stopped = source, first_year, Event()
        room = Room(source.project.settings.build.chunk_rows * _BYTES_PER_CHUNK_ROW)
        self._spills: dict[str, Spill] = {
            part: Spill(scratch / part, years, room) for part in ("patents", *_LARGEST_FIRST)
        }
        self.rejects = Rejects()
        with closing(self._spills["patents"]):
            self._index(pl.concat([_NO_IDS, *self._spill_patents()]))
        try:
            for rejects in threads.map(self._spill_children, _LARGEST_FIRST):
                self.rejects.extend(rejects)
        finally:
            self._stopped.set()
        titles = [rows.unique("cpc", keep="first") for rows in self._batches("cpc_titles", self.rejects)]
        self.titles = pl.concat([NO_TITLES, *titles]).drop_nulls().unique("cpc", keep="first").sort("cpc")

    def year(self, year: int) -> Year:
        """One year's tables. It can be taken once."""
        patents, arrivals = self._spills["patents"].take(year), self._arrivals.get((year,))
        if patents is None or arrivals is None:
            patents = pl.DataFrame(schema=PATENTS.schema)
        else:
            patents = PATENTS.conform(patents[patents["arrival"].search_sorted(arrivals["arrival"])])
        if (abstracts := self._spills["abstracts"].take(year)) is not None:
            abstracts = abstracts.drop_nulls().filter(pl.col("row").is_first_distinct())
            places = pl.repeat(None, patents.height, dtype=pl.UInt32, eager=True)
            places = places.scatter(abstracts["row"], np.arange(abstracts.height, dtype=np.uint32))
            patents = patents.with_columns(abstracts["abstract"].gather(places).fill_null(patents["abstract"]))
        children = {name: arranged(TABLES[name], self._spills[name].take(year), patents) for name in CHILDREN}
        return {**children, "patents": patents}

    def _batches(self, part: Part, rejects: Rejects) -> Iterator[pl.DataFrame]:
        with progress(f"reading {part}", unit="row") as bar:
            for rows in self._source.read(part, rejects):
                if self._stopped.is_set() and part in _LARGEST_FIRST:
                    return
                if rows.height:
                    limits.check_texts(rows)
                    yield rows
                    bar.update(rows.height)

    def _spill_patents(self) -> Iterator[pl.DataFrame]:
        seen, without = 0, self.rejects.without
        for batch in self._batches("patents", self.rejects):
            withdrawn = batch["withdrawn"] if "withdrawn" in batch else pl.lit(False)
            year = pl.col("date").dt.year().fill_null(self._first_year)
            rows = batch.select(name for name in PATENTS.schema if name in batch)
            rows = rows.with_columns(year=pl.when(withdrawn).then(_LEFT_OUT).otherwise(year.clip(_LEFT_OUT + 1)))
            rows = without(rows, pl.col("patent_id").is_null(), "patents", "the id is missing")
            rows = without(rows, pl.col("year") > date.today().year, "patents", "the date is in a future year")
            rows = rows.with_row_index("arrival", seen)
            seen += rows.height
            self._spills["patents"].add(rows)
            yield rows.select(_NO_IDS.columns).cast(_NO_IDS.schema)

    def _index(self, ids: pl.DataFrame) -> None:
        """Give each patent its address, (year, row), and prepare to look addresses up by id."""
        if not (ids["year"] != _LEFT_OUT).any():
            raise AtlasError(
                f"The source has no usable patents, so nothing was changed. Rejected: {self.rejects.summary()}."
            )
        ids = ids.sort(pl.col("year") == _LEFT_OUT, maintain_order=True)
        repeats = ~pl.col("patent_id").is_first_distinct()
        ids = self.rejects.without(ids, repeats, "patents", "the id repeats an earlier row")
        self.withdrawn = int((ids["year"] == _LEFT_OUT).sum())
        self.early = int(ids["year"].is_between(_LEFT_OUT + 1, self._first_year - 1).sum())
        ids = ids.sort("year", "patent_id").with_columns(row=pl.int_range(pl.len(), dtype=pl.UInt32).over("year"))
        self.ids = ids.select("patent_id")
        self._arrivals = ids.select("year", "arrival").partition_by("year", as_dict=True)
        ids = ids.select("year", "row", key=pl.col("patent_id").hash()).sort("key")
        self._keys, self._addresses = ids["key"].to_numpy(), ids.select("year", "row")

    def _spill_children(self, part: Part) -> Rejects:
        rejects = Rejects()
        with closing(self._spills[part]) as spill:
            for rows in self._batches(part, rejects):
                spill.add(self._addressed(part, rows, rejects))
        return rejects

    def _addressed(self, part: Part, rows: pl.DataFrame, rejects: Rejects) -> pl.DataFrame:
        keys = rows["patent_id"].hash().to_numpy()
        # A patent's rows usually lie together, so each run of equal ids is looked up once.
        starts = run_starts(keys)
        order = np.argsort(keys[starts])
        found = np.empty(len(starts), np.int64)
        found[order] = np.searchsorted(self._keys, keys[starts][order]).clip(max=len(self._keys) - 1)
        lengths = np.diff(starts, append=len(keys))
        rows = rows.hstack([pl.Series(c.name, c.to_numpy().repeat(lengths)) for c in self._addresses[found]])
        if (orphans := self._keys[found] != keys[starts]).any():
            rows = rejects.without(rows, pl.Series(orphans.repeat(lengths)), part, "its patent is not in the source")
        if part == "abstracts":
            return rows.select("year", "row", "abstract")
        table = TABLES[part]
        if rows[table.key[1]].has_nulls():
            rows = rejects.without(rows, pl.col(table.key[1]).is_null(), part, f"{table.key[1]} is missing")
        return table.conform(rows).drop("patent_id").with_columns(rows["year"])
