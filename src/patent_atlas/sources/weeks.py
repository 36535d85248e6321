"""Weekly grant files as tables. Each file is parsed once and kept in the store, so a new week costs only itself."""

from datetime import date
from pathlib import Path

import polars as pl

from patent_atlas.corpus.names import folded
from patent_atlas.progress import log, progress
from patent_atlas.sources.rejects import Rejects
from patent_atlas.sources.yearly import CHILDREN, Year
from patent_atlas.store.builder import Builder
from patent_atlas.store.hashing import digest
from patent_atlas.store.store import Store

WEEKLY_GRANTS = "weekly_grants"
VERSION = 1


class Weeks:
    """The grants of some weekly files, given with their content hashes. Of two copies of a grant, the later wins."""

    def __init__(self, builder: Builder, files: dict[Path, str]) -> None:
        store, self._first_year = builder.project.store, builder.project.settings.corpus.first_year
        recipe = digest([VERSION])
        due = {content: path for path, content in files.items() if not store.confirmed(WEEKLY_GRANTS, content, recipe)}
        run = builder.executor.map if builder.executor and due else map
        parsed = run(_parse, [store.root] * len(due), list(due.values()), list(due), [recipe] * len(due))
        for _ in progress("parsing weekly files", items=parsed, total=len(due), unit="file") if due else ():
            pass
        for unused in set(store.partitions(WEEKLY_GRANTS)) - set(files.values()):
            store.withdraw(WEEKLY_GRANTS, unused)
        self.outputs = [output for content in files.values() if (output := store.current(WEEKLY_GRANTS, content))]
        self.early = 0
        self._chosen: dict[int, dict[int, pl.DataFrame]] = {}
        self._alone = True

    def lay_over(self, release_ids: pl.LazyFrame | None) -> None:
        """Choose the grants that count: those that the release, if there is one, does not have."""
        self._alone = release_ids is None
        if not self.outputs:
            return
        grants = pl.concat(
            output.table("patents", ["patent_id", "date"]).with_columns(week=pl.lit(week, pl.UInt32))
            for week, output in enumerate(self.outputs)
        ).unique("patent_id", keep="last")
        if release_ids is not None:
            known = release_ids.filter(pl.col("patent_id").is_in(grants["patent_id"].implode())).collect()
            grants = grants.join(known, on="patent_id", how="anti")
            log.info(f"Weekly grants: {grants.height:,} added, {known.height:,} already in the release.")
        grants = grants.select("patent_id", "week", year=pl.col("date").dt.year()).sort("week")
        self.early = int((grants["year"] < self._first_year).sum())
        for (year, week), ids in grants.partition_by("year", "week", as_dict=True, include_key=False).items():
            self._chosen.setdefault(year, {})[week] = ids

    def digest(self, year: int) -> str:
        """What the weekly files add to one year."""
        chosen = self._chosen.get(year, {})
        return digest([VERSION, [(self.outputs[week].partition, ids.height) for week, ids in chosen.items()]])

    def year(self, year: int) -> list[Year]:
        """Each file's part of one year."""
        parts = []
        for week, ids in self._chosen.get(year, {}).items():
            part = {name: self.outputs[week].table(name) for name in (*CHILDREN, "patents")}
            part["patents"] = part["patents"].join(ids, on="patent_id", how="semi")
            # Beside a release's ids, a name would make a second person of every known inventor.
            if self._alone:
                part["inventors"] = part["inventors"].with_columns(inventor_id=folded(pl.col("name")))
            parts.append(part)
        return parts


def _parse(root: Path, path: Path, content: str, recipe: str) -> None:
    """Parse one file into the store at `root`. This is what a remote worker is sent."""
    from patent_atlas.sources.grants import read_grants

    store, rejects = Store(root), Rejects()
    tables = read_grants(path, rejects)
    future = pl.col("date").dt.year() > date.today().year
    tables["patents"] = rejects.without(tables["patents"], future, path.name, "the date is in a future year")
    draft = store.draft(WEEKLY_GRANTS, content)
    rejects.save(draft)
    for name, rows in tables.items():
        draft.write_table(rows, name)
    store.publish(draft, recipe, {"version": VERSION})
