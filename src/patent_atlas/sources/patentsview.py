"""PatentsView's bulk tables: from a folder of zipped or plain TSV files, from Zenodo, or from the USPTO portal."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from patent_atlas.corpus.names import full_name
from patent_atlas.errors import AtlasError
from patent_atlas.progress import log
from patent_atlas.sources.catalogues import Remote, portal_files, portal_key, zenodo_files
from patent_atlas.sources.mirror import Mirror
from patent_atlas.sources.numbers import stored_ids
from patent_atlas.sources.source import KEY_VARIABLE, Part, Reject, Source, as_lines, ignore_rejects, unless_offline
from patent_atlas.sources.tsv import check_header, read_tsv
from patent_atlas.sources.uspto_xml import PortalWeeks, local_weeks

if TYPE_CHECKING:
    from patent_atlas.sources.web import Web

PRODUCT = "PVGPATDIS"
PORTAL = "portal"
FILES: dict[Part, str] = {
    "patents": "g_patent",
    "abstracts": "g_patent_abstract",
    "citations": "g_us_patent_citation",
    "inventors": "g_inventor_disambiguated",
    "assignees": "g_assignee_disambiguated",
    "classifications": "g_cpc_current",
    "cpc_titles": "g_cpc_title",
}


def _sequence(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.Int32, strict=False).alias("sequence")


_COLUMNS: dict[Part, list[pl.Expr]] = {
    "patents": [
        pl.col("patent_id"),
        pl.col("patent_date").alias("date"),
        pl.col("patent_type").str.to_lowercase().alias("type"),
        pl.col("wipo_kind").alias("kind"),
        pl.col("patent_title").alias("title"),
        pl.col("patent_abstract").alias("abstract"),
        pl.col("withdrawn").str.to_lowercase().is_in(["1", "1.0", "true"]),
    ],
    "abstracts": [pl.col("patent_id"), pl.col("patent_abstract").alias("abstract")],
    "citations": [pl.col("patent_id"), pl.col("citation_patent_id").alias("cited_id")],
    "inventors": [
        pl.col("patent_id"),
        _sequence("inventor_sequence"),
        pl.col("inventor_id"),
        full_name("disambig_inventor_name_first", "disambig_inventor_name_last").alias("name"),
    ],
    "assignees": [
        pl.col("patent_id"),
        _sequence("assignee_sequence"),
        pl.col("assignee_id"),
        pl.coalesce(
            "disambig_assignee_organization",
            full_name("disambig_assignee_individual_name_first", "disambig_assignee_individual_name_last"),
        ).alias("name"),
    ],
    "classifications": [
        pl.col("patent_id"),
        _sequence("cpc_sequence"),
        pl.col("cpc_group").str.replace_all(" ", "", literal=True).alias("cpc"),
    ],
    "cpc_titles": [pl.col("cpc_subclass").alias("cpc"), pl.col("cpc_subclass_title").alias("title")],
}
# Releases up to early 2024 keep the abstract in g_patent; later ones do not.
_OPTIONAL = {"patents": {"patent_abstract", "wipo_kind"}}
_ZIPS = {f"{stem}.tsv.zip": part for part, stem in FILES.items()}


class PatentsView(Source):
    """g_patent and any of the other tables, perhaps topped up with weekly XML."""

    credit = "PatentsView, United States Patent and Trademark Office (CC BY 4.0), reshaped and filtered."

    def folder(self) -> Path | None:
        """Where the bulk files lie, unless they are downloaded."""
        return None if self.settings.path is None else self.local_path("the folder that holds g_patent.tsv.zip")

    def first_year(self) -> int | None:
        return 1976 if self.settings.path is None else super().first_year()

    def fetch(self) -> None:
        if self.settings.path is None:
            with unless_offline(self._mirror.is_whole()):
                if offer := self._offered():
                    self._mirror.sync(*offer, ".tsv", _check_columns, origin=self._origin())
        if self.settings.top_up == PORTAL:
            self._portal_weeks.fetch(self._newest_grant(), release=self._stamp())

    def news(self) -> str | None:
        if self.settings.path is None and (offer := self._offered()) and (name := self._mirror.news(offer[1])):
            return name
        return self._portal_weeks.news(self._newest_grant()) if self.settings.top_up == PORTAL else None

    def files(self) -> list[Path]:
        return list(self._tables().values())

    def weeks(self) -> list[Path]:
        if self.settings.top_up is None:
            return []
        if self.settings.top_up == PORTAL:
            return self._portal_weeks.mirror.files()
        folder = self.project.resolve(self.settings.top_up)
        if not folder.exists():
            raise AtlasError(f'{folder} does not exist. Set source.top_up to a folder of weekly XML, or "{PORTAL}".')
        return local_weeks(folder)

    def read(self, part: Part, reject: Reject) -> Iterator[pl.DataFrame]:
        path = self._tables().get(part)
        if path is None:
            return
        for raw in read_tsv(path, _required(part), _OPTIONAL.get(part, set()), reject):
            rows = raw.select(_COLUMNS[part])
            rows = rows.with_columns(stored_ids(rows[name]) for name in ("patent_id", "cited_id") if name in rows)
            if part == "patents":
                text = rows["date"].str.strip_chars()
                dates = text.str.to_date("%Y-%m-%d", strict=False)
                # %Y would take 01-02-03 for a date in the year 1.
                unreadable = (dates.is_null() | (text.str.find("-", literal=True) != 4)) & text.is_not_null()
                reject(path.name, "the date cannot be read", as_lines(raw.filter(unreadable)))
                rows = rows.with_columns(dates).filter(~unreadable)
            yield rows

    @property
    def _mirror(self) -> Mirror:
        return Mirror(self.downloads / "patentsview")

    @property
    def _portal_weeks(self) -> PortalWeeks:
        return PortalWeeks(self.settings, self.downloads)

    def _origin(self) -> str:
        return PORTAL if portal_key() else f"Zenodo record {self.settings.zenodo_record}"

    def _offered(self) -> tuple["Web", list[Remote]] | None:
        """The release to use, or None if that on disk stands. A Zenodo record never changes."""
        held = self._mirror.notes().get("origin")
        if portal_key():
            web, remotes = portal_files(self.settings, PRODUCT)
        elif held == PORTAL:  # Zenodo's release is older, so it would take patents away.
            log.warning(f"{KEY_VARIABLE} is not set, so the portal was not asked for a newer release.")
            return None
        elif held == self._origin() and self._mirror.is_whole():
            return None
        else:
            web, remotes = zenodo_files(self.settings)
        offered = {remote.name: remote for remote in remotes}
        if missing := {"g_patent.tsv.zip", *(path.name for path in self._mirror.files())} - set(offered):
            raise AtlasError(f"{web.base} lists no {', '.join(sorted(missing))}, so nothing was changed. Try later.")
        return web, [offered[name] for name in _ZIPS if name in offered]

    def _stamp(self) -> list[int]:
        found = self._tables()["patents"].stat()
        return [found.st_size, found.st_mtime_ns]

    def _newest_grant(self) -> date:
        """Where the release ends. It is noted beside the weekly files, so that it is read once."""
        notes, today = self._portal_weeks.mirror.notes(), date.today()
        if notes.get("release") == self._stamp():
            return date.fromisoformat(notes["after"])
        newest = pl.col("date").filter(pl.col("date") <= today).max()
        found = (rows.select(newest).item() for rows in self.read("patents", ignore_rejects))
        return max(filter(None, found), default=today)

    def _tables(self) -> dict[Part, Path]:
        folder = self.folder()
        if folder is None:
            if not self._mirror.is_whole():
                raise AtlasError(
                    f"PatentsView's files are not all in {self._mirror.folder}. Run `patent-atlas build`, with "
                    f"{KEY_VARIABLE} set if they came from the portal."
                )
            return {_ZIPS[path.name]: path for path in self._mirror.files()}
        if not folder.is_dir():
            raise AtlasError(f"{folder} is not a folder. source.path must name the one that holds g_patent.tsv.zip.")
        present = {path.name.lower(): path for path in folder.iterdir()}
        tables = {}
        for part, stem in FILES.items():
            forms = [present[name] for name in (f"{stem}.tsv", f"{stem}.tsv.zip") if name in present]
            if forms:
                tables[part] = max(forms, key=lambda path: path.stat().st_mtime_ns)
        if "patents" not in tables:
            raise AtlasError(f"{folder} has no g_patent.tsv or g_patent.tsv.zip, which every PatentsView source needs.")
        return tables


def _required(part: Part) -> set[str]:
    return {name for column in _COLUMNS[part] for name in column.meta.root_names()} - _OPTIONAL.get(part, set())


def _check_columns(path: Path) -> None:
    check_header(path, _required(_ZIPS[path.name]))
