"""Bringing the five yearly tables up to date with a source's release and its weekly files.

A release is read in one pass, and only when it has changed. Weekly files are laid over it: a new week changes just
the years it touches, whose rows from the release are taken from the store.
"""

import json
import shutil
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from patent_atlas.parallel import THREADS
from patent_atlas.progress import log, progress
from patent_atlas.project import Project
from patent_atlas.sources import yearly
from patent_atlas.sources.rejects import Rejects
from patent_atlas.sources.source import Source
from patent_atlas.sources.weeks import WEEKLY_GRANTS, Weeks
from patent_atlas.store.builder import Builder, Step
from patent_atlas.store.files import read_notes, write_text
from patent_atlas.store.hashing import digest
from patent_atlas.store.output import ALL_YEARS, Output
from patent_atlas.store.tables import TABLES

if TYPE_CHECKING:
    from patent_atlas.sources.reading import Reading

REJECTED = "rejected"
"""Where the store keeps the rows that the last reading of the source could not use."""
RELEASE_IDS = "release_ids"
"""Where it keeps every id of the release, withdrawn ones too, which weekly files may not add again."""
RECORDS = (REJECTED, RELEASE_IDS, WEEKLY_GRANTS)
"""What ingest stores besides its assets."""
_ORIGINS = "origins.json"
"""For each year, the release and weeks that its outputs were made from. Losing this costs one reading."""


def ingest_recipe(project: Project, release: Output) -> str:
    """What the tables depend on. A release that was only touched or moved gives the same recipe."""
    return _recipe(project, release.settings["options"], release.content(("file", "hash")))


def _recipe(project: Project, options: dict[str, Any], content: object) -> str:
    return digest([yearly.VERSION, project.settings.source.kind, options, content, project.settings.corpus.first_year])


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
            due.append(year)
            continue
        for output in outputs:
            builder.record(Step(output.asset, year, "reused", output.rows, 0.0))
    if not due:
        return
    with _workspace(store.root / "scratch") as (scratch, threads):
        started = time.perf_counter()
        run = _Run(builder, source, release, due, scratch, threads)
        share = (time.perf_counter() - started) / len(due) / len(TABLES)
        written = threads.map(run.write, due, [share] * len(due))
        for steps in progress("writing years", items=written, total=len(due), unit="year"):
            for step in steps:
                builder.record(step)
        run.finish()


@contextmanager
def _workspace(scratch: Path) -> Iterator[tuple[Path, Executor]]:
    shutil.rmtree(scratch, ignore_errors=True)
    threads = ThreadPoolExecutor(THREADS)
    try:
        yield scratch, threads
    finally:
        threads.shutdown(cancel_futures=True)
        shutil.rmtree(scratch, ignore_errors=True)


class _Run:
    """Reads what is new when it is made, and then writes years."""

    def __init__(
        self, builder: Builder, source: Source, release: Output, due: list[str], scratch: Path, threads: Executor
    ) -> None:
        self.project, self.store = builder.project, builder.project.store
        self.recipe = ingest_recipe(self.project, release)
        files, hashes = source.files(), release.table()["hash"].to_list()
        self.base = _recipe(self.project, source.options(), list(zip((f.name for f in files), hashes, strict=False)))
        self.origins = read_notes(self.store.root / _ORIGINS)
        self.release = self.store.confirmed(RELEASE_IDS, ALL_YEARS, self.base) if files else None
        self.stored = {year: outputs for year in due if (self.release or not files) and (outputs := self._stored(year))}
        self.weeks = Weeks(builder, dict(zip(source.weeks(), hashes[len(files) :], strict=True)))
        self.reading = None
        if files and (unread := {int(year) for year in due if year not in self.stored}):
            from patent_atlas.sources.reading import Reading

            self.reading = Reading(source, self.project.settings.corpus.first_year, unread, scratch, threads)
            self.release = self._remember(self.reading)
        self.titles = self.release.table("titles") if self.release else yearly.NO_TITLES
        self.weeks.lay_over(self.release.scan("ids") if self.release else None)

    def write(self, year: str, share: float) -> list[Step]:
        """Publish one year. `share` is each table's part of the time spent reading."""
        started, weeks = time.perf_counter(), self.weeks.digest(int(year))
        if year in self.stored and self.origins[year]["weeks"] == weeks:
            results = [(output, False) for output in self.stored[year].values()]
            for output, _ in results:
                self.store.confirm(output, self.recipe)
        else:
            tables = self._tables(year).items()
            results = [yearly.publish(self.store, name, year, rows, self.titles, self.recipe) for name, rows in tables]
        fingerprints = {output.asset: output.fingerprint for output, _ in results}
        self.origins[year] = {"release": self.base, "weeks": weeks, "outputs": fingerprints}
        seconds = round((time.perf_counter() - started) / len(TABLES) + share, 3)
        return [Step(out.asset, year, "built" if built else "reused", out.rows, seconds) for out, built in results]

    def finish(self) -> None:
        """Record where each year came from, keep the rejected rows for inspection, and say what was left out."""
        write_text(self.store.root / _ORIGINS, json.dumps(self.origins, sort_keys=True))
        rejects, counts = Rejects(), self.release.meta if self.release else {}
        for output in filter(None, (self.release, *self.weeks.outputs)):
            rejects.include(output)
        withdrawn, early = counts.get("withdrawn", 0), counts.get("before_first_year", 0) + self.weeks.early
        draft = self.store.draft(REJECTED, ALL_YEARS)
        rejects.save(draft)
        draft.meta.update(withdrawn=withdrawn, before_first_year=early)
        output = self.store.publish(draft, self.recipe, {"version": yearly.VERSION})
        if rejects.counts:
            log.warning(f"Rejected rows: {rejects.summary()}. They are in {output.file('data.parquet')}.")
        if withdrawn:
            log.info(f"Left out {withdrawn:,} withdrawn patents.")
        if early:
            first_year = self.project.settings.corpus.first_year
            log.warning(f"Left out {early:,} patents dated before corpus.first_year, {first_year}.")

    def _tables(self, year: str) -> yearly.Year:
        weekly = self.weeks.year(int(year))
        if self.release and year in self.stored:
            tables = {name: output.table() for name, output in self.stored[year].items()}
            own = self.release.scan("ids").filter(pl.col("patent_id").is_in(tables["patents"]["patent_id"].implode()))
            tables["patents"] = tables["patents"].join(own.collect(), on="patent_id", how="semi")
        elif self.reading:
            tables = self.reading.year(int(year))
            if not weekly:
                return tables
        else:
            tables = {name: pl.DataFrame(schema=table.schema) for name, table in TABLES.items()}
        return yearly.combined([tables, *weekly])

    def _stored(self, year: str) -> dict[str, Output] | None:
        """A year's tables, if they are intact and were made from this release."""
        outputs = {name: output for name in TABLES if (output := self.store.intact(name, year))}
        origin = self.origins.get(year, {})
        found = {name: output.fingerprint for name, output in outputs.items()}
        return outputs if (origin.get("release"), origin.get("outputs")) == (self.base, found) else None

    def _remember(self, reading: "Reading") -> Output:
        draft = self.store.draft(RELEASE_IDS, ALL_YEARS)
        reading.rejects.save(draft)
        draft.write_table(reading.ids, "ids")
        draft.write_table(reading.titles, "titles")
        draft.meta.update(withdrawn=reading.withdrawn, before_first_year=reading.early)
        return self.store.publish(draft, self.base, {"version": yearly.VERSION})
