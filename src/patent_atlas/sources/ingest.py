"""One pass over a source that splits its rows into the five yearly tables."""

import shutil
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from patent_atlas.errors import AtlasError
from patent_atlas.progress import log, progress
from patent_atlas.project import Project
from patent_atlas.sources.source import Part, Source, as_lines
from patent_atlas.store.builder import Builder, Step
from patent_atlas.store.draft import ROW_GROUP, Draft
from patent_atlas.store.hashing import column_digest, digest
from patent_atlas.store.output import ALL_YEARS, Output
from patent_atlas.store.tables import PATENTS, TABLES, Table

if TYPE_CHECKING:
    from patent_atlas.sources.spill import Spill

VERSION = 1
REJECTED = "rejected"
"""Where the store keeps the rows that the last reading of the source could not use."""
KEPT_REJECTS = 100_000
_CHILDREN: tuple[Part, ...] = ("abstracts", "citations", "inventors", "assignees", "classifications")
_LEFT_OUT = 0
"""The year given to withdrawn patents, so that their other rows are dropped without being called orphans."""


def ingest_recipe(project: Project, release: Output) -> str:
    """What the tables depend on. A release that was only touched or moved gives the same recipe."""
    read = (release.settings["kind"], release.settings["options"], release.content(("file", "hash")))
    return digest([VERSION, read, project.settings.corpus.first_year])


def ingest(builder: Builder, source: Source, years: Sequence[str]) -> None:
    """Bring the five tables up to date for `years`. A table whose content is unchanged keeps its output."""
    project, store = builder.project, builder.project.store
    builder.ensure("source_release")
    release = store.snapshot("source_release")
    recipe = ingest_recipe(project, release)
    due = []
    for year in years:
        outputs = [output for name in TABLES if (output := store.confirmed(name, year, recipe))]
        if len(outputs) < len(TABLES):
            due.append(int(year))
            continue
        for output in outputs:
            builder.record(Step(output.asset, year, "reused", output.rows, 0.0))
    if not due:
        return
    scratch = store.root / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        started = time.perf_counter()
        reading = _Reading(source, project.settings.corpus.first_year, set(due), scratch)
        reading_share = (time.perf_counter() - started) / len(due) / len(TABLES)
        for number in progress("writing years", items=due, total=len(due), unit="year"):
            started = time.perf_counter()
            for table, rows, titles in reading.tables(number):
                output, built = _publish(project, table, str(number), rows, titles, recipe)
                seconds = round(time.perf_counter() - started + reading_share, 3)
                builder.record(Step(table.name, str(number), "built" if built else "reused", output.rows, seconds))
                started = time.perf_counter()
        reading.report(project, recipe)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def table_faults(output: Output) -> list[str]:
    """What is wrong with the keys or dates of one stored year of a table."""
    table = TABLES[output.asset]
    key = [pl.col("row" if name == "patent_id" and table is not PATENTS else name) for name in table.key]
    ascending = key[-1] > key[-1].shift()
    if len(key) == 2:
        ascending = (key[0] > key[0].shift()) | ((key[0] == key[0].shift()) & ascending)
    tests = {
        "a key is null": pl.any_horizontal(column.is_null() for column in key),
        "keys repeat or are unsorted": ~ascending,
    }
    if table is PATENTS:
        tests["a date lies outside the year"] = pl.col("date").dt.year() != int(output.partition)
    found = output.scan().select(test.any().alias(fault) for fault, test in tests.items()).collect()
    return [fault for fault in tests if found[fault].item()]


def _publish(
    project: Project, table: Table, year: str, rows: pl.DataFrame, titles: pl.DataFrame | None, recipe: str
) -> tuple[Output, bool]:
    store = project.store
    columns = {column.name: column_digest(column) for column in rows}
    fingerprint = digest([VERSION, columns, None if titles is None else titles.rows()])
    current = store.intact(table.name, year)
    if current and current.fingerprint.startswith(fingerprint):
        store.confirm(current, recipe)
        return current, False
    draft = store.draft(table.name, year)
    draft.write_table(rows, row_group=ROW_GROUP if table is PATENTS else 16 * ROW_GROUP, digests=columns)
    if titles is not None:
        draft.write_table(titles, "titles")
    if table is PATENTS:
        _describe(draft, rows)
    return store.publish(draft, fingerprint, {"version": VERSION}, recipe=recipe, check=table_faults), True


def _describe(draft: Draft, patents: pl.DataFrame) -> None:
    dates = patents["date"].cast(pl.String)
    draft.meta.update(first_date=dates.min(), last_date=dates.max(), undated=dates.null_count())


class _Reading:
    """The whole source, read once and spilled by year. Nothing is published until all of it has been read."""

    def __init__(self, source: Source, first_year: int, years: set[int], scratch: Path) -> None:
        from patent_atlas.sources.spill import Spill

        self.source, self.first_year = source, first_year
        self.counts: Counter[str] = Counter()
        self.rejected: list[tuple[str, str, str]] = []
        self.spills: dict[Part, Spill] = {part: Spill(scratch / part, years) for part in ("patents", *_CHILDREN)}
        with closing(self.spills["patents"]) as spill:
            self._index(pl.concat([_NO_IDS, *self._spill_patents(spill)]))
        for part in _CHILDREN:
            with closing(self.spills[part]) as spill:
                for rows in self._batches(part):
                    spill.add(self._addressed(part, rows))
        titles = [pl.DataFrame(schema={"cpc": pl.String, "title": pl.String}), *self._batches("cpc_titles")]
        self.titles = pl.concat(titles).drop_nulls().unique("cpc", keep="first").sort("cpc")

    def reject(self, origin: str, reason: str, rows: Sequence[str]) -> None:
        if rows:
            self.counts[f"{origin}: {reason}"] += len(rows)
            self.rejected += [(origin, reason, row[:2000]) for row in rows[: KEPT_REJECTS - len(self.rejected)]]

    def _without(self, rows: pl.DataFrame, bad: pl.Expr | pl.Series, origin: str, reason: str) -> pl.DataFrame:
        dropped = rows.filter(bad)
        if dropped.is_empty():
            return rows
        self.reject(origin, reason, as_lines(dropped.head(KEPT_REJECTS)))
        self.counts[f"{origin}: {reason}"] += max(0, dropped.height - KEPT_REJECTS)
        return rows.remove(bad)

    def _batches(self, part: Part) -> Iterator[pl.DataFrame]:
        with progress(f"reading {part}", unit="row") as bar:
            for rows in self.source.read(part, self.reject):
                yield rows
                bar.update(rows.height)

    def _spill_patents(self, spill: "Spill") -> Iterator[pl.DataFrame]:
        seen = 0
        for batch in self._batches("patents"):
            withdrawn = batch["withdrawn"] if "withdrawn" in batch else pl.lit(False)
            year = pl.col("date").dt.year().fill_null(self.first_year)
            rows = PATENTS.conform(batch).with_columns(year=pl.when(withdrawn).then(_LEFT_OUT).otherwise(year))
            rows = self._without(rows, pl.col("patent_id").is_null(), "patents", "the id is missing")
            rows = self._without(rows, pl.col("year") > date.today().year, "patents", "the date is in a future year")
            rows = rows.with_row_index("arrival", seen)
            seen += rows.height
            spill.add(rows)
            yield rows.select(_NO_IDS.columns).cast(_NO_IDS.schema)

    def _index(self, ids: pl.DataFrame) -> None:
        """Give each patent its address, (year, row), and prepare to look addresses up by id."""
        if ids.is_empty():
            reasons = "; ".join(f"{count:,} in {reason}" for reason, count in self.counts.items())
            raise AtlasError(
                f"The source has no usable patents, so nothing was changed. Rejected: {reasons or 'none'}."
            )
        ids = ids.sort(pl.col("year") == _LEFT_OUT, maintain_order=True)
        ids = self._without(ids, ~pl.col("patent_id").is_first_distinct(), "patents", "the id repeats an earlier row")
        self.withdrawn = int((ids["year"] == _LEFT_OUT).sum())
        self.early = int(ids["year"].is_between(_LEFT_OUT + 1, self.first_year - 1).sum())
        ids = ids.sort("year", "patent_id").with_columns(row=pl.int_range(pl.len(), dtype=pl.UInt32).over("year"))
        self.arrivals = ids.select("year", "arrival").partition_by("year", as_dict=True)
        ids = ids.with_columns(key=pl.col("patent_id").hash()).sort("key")
        self.keys, self.addresses = ids["key"].to_numpy(), ids.select("year", "row")

    def _addressed(self, part: Part, rows: pl.DataFrame) -> pl.DataFrame:
        keys = rows["patent_id"].hash().to_numpy()
        # A patent's rows usually lie together, so each run of equal ids is looked up once.
        starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)])
        order = np.argsort(keys[starts])
        found = np.empty(len(starts), np.int64)
        found[order] = np.searchsorted(self.keys, keys[starts][order]).clip(max=len(self.keys) - 1)
        lengths = np.diff(starts, append=len(keys))
        orphan = pl.Series(np.repeat(self.keys[found] != keys[starts], lengths))
        rows = rows.hstack(self.addresses[found][np.repeat(np.arange(len(starts)), lengths)])
        rows = self._without(rows, orphan, part, "its patent is not in the source")
        if part == "abstracts":
            return rows.select("year", "row", "abstract")
        table = TABLES[part]
        rows = self._without(rows, pl.col(table.key[1]).is_null(), part, f"{table.key[1]} is missing")
        return table.conform(rows).drop("patent_id").with_columns(rows["year"])

    def tables(self, year: int) -> Iterator[tuple[Table, pl.DataFrame, pl.DataFrame | None]]:
        """One year's tables with any CPC titles. `patents` comes last, because it marks the year as built."""
        patents, arrivals = self.spills["patents"].take(year), self.arrivals.get((year,))
        if patents is None or arrivals is None:
            patents = pl.DataFrame(schema=PATENTS.schema)
        else:
            patents = patents[patents["arrival"].search_sorted(arrivals["arrival"])].drop("arrival")
        if (abstracts := self.spills["abstracts"].take(year)) is not None:
            abstracts = abstracts.drop_nulls().unique("row", keep="first")
            patents = patents.with_columns(patents["abstract"].scatter(abstracts["row"], abstracts["abstract"]))
        for part in _CHILDREN[1:]:
            table, rows = TABLES[part], self.spills[part].take(year)
            rows = pl.DataFrame(schema=table.schema) if rows is None else rows
            key = ["row", table.key[1]]
            changed = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in key)
            rows = rows.sort(key, maintain_order=True).filter(changed)
            rows = table.conform(rows.with_columns(patents["patent_id"].gather(rows["row"])))
            titles = None
            if part == "classifications" and not self.titles.is_empty():
                titles = self.titles.join(rows.select(pl.col("cpc").str.head(4).unique()), on="cpc").sort("cpc")
            yield table, rows, titles
        yield PATENTS, patents, None

    def report(self, project: Project, recipe: str) -> None:
        """Keep the rejected rows for inspection, and say what was left out."""
        draft = project.store.draft(REJECTED, ALL_YEARS)
        schema = dict.fromkeys(("origin", "reason", "row"), pl.String)
        draft.write_table(pl.DataFrame(self.rejected, schema=schema, orient="row"))
        draft.meta.update(rejected=dict(self.counts), withdrawn=self.withdrawn, before_first_year=self.early)
        output = project.store.publish(draft, recipe, {"version": VERSION})
        for reason, count in self.counts.items():
            log.warning(f"Rejected {count:,} rows of {reason}.")
        if self.counts:
            log.warning(f"The rejected rows are in {output.file('data.parquet')}.")
        if self.withdrawn:
            log.info(f"Left out {self.withdrawn:,} withdrawn patents.")
        if self.early:
            log.warning(f"Left out {self.early:,} patents dated before corpus.first_year, {self.first_year}.")


_NO_IDS = pl.DataFrame(schema={"patent_id": pl.String, "year": pl.Int32, "arrival": pl.UInt32})
