"""The USPTO's weekly grant XML: which files count, in a local folder or on the portal."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from patent_atlas.errors import AtlasError
from patent_atlas.settings.source import SourceSettings
from patent_atlas.sources.catalogues import Remote, portal_files
from patent_atlas.sources.mirror import Mirror
from patent_atlas.sources.source import Part, Reject, Source, ignore_rejects, unless_offline

if TYPE_CHECKING:
    from patent_atlas.sources.web import Web

PRODUCT = "PTGRXML"
_WEEK = re.compile(r"ipg(\d{6})(?:_r(\d+))?\.(?:zip|xml|xml\.gz|xml\.zip)", re.IGNORECASE)


def issue(name: str) -> tuple[date, int] | None:
    """The date and revision in a name such as `ipg260106_r2.zip`."""
    with suppress(ValueError):
        if match := _WEEK.fullmatch(name):
            return datetime.strptime(match[1], "%y%m%d").date(), int(match[2] or 0)
    return None


def latest_revisions(names: Iterable[str]) -> list[str]:
    """The files that count, oldest first: each week's last correction, then those not named after a week."""
    issues = {name: issue(name) for name in sorted(names)}
    weeks = {day: name for (day, _), name in sorted((found, name) for name, found in issues.items() if found)}
    return [*weeks.values(), *(name for name, found in issues.items() if not found)]


def local_weeks(path: Path) -> list[Path]:
    """The files that count in a folder and its subfolders, or the one file named."""
    if path.is_file():
        return [path]
    found: dict[str, Path] = {}
    for file in sorted(path.rglob("*")):
        name = file.name.lower()
        # A folder may hold PatentsView's tables too.
        if name.endswith((".xml", ".xml.gz", ".zip")) and not name.startswith(".") and not name.endswith(".tsv.zip"):
            found[file.name if issue(name) else str(file)] = file
    return [found[name] for name in latest_revisions(found)]


class PortalWeeks:
    """The portal's weekly files that are dated after some day, and the copies of them on disk."""

    def __init__(self, settings: SourceSettings, downloads: Path) -> None:
        self.settings, self.mirror = settings, Mirror(downloads / "weekly")

    def fetch(self, after: date, **notes: object) -> None:
        with unless_offline(self.mirror.is_whole()):
            web, remotes = self._offered(after)
            self.mirror.sync(web, remotes, ".xml", lambda path: None, after=str(after), **notes)

    def news(self, after: date) -> str | None:
        return self.mirror.news(self._offered(after)[1])

    def _offered(self, after: date) -> tuple["Web", list[Remote]]:
        web, remotes = portal_files(self.settings, PRODUCT)
        weeks = {remote.name: remote for remote in remotes if (found := issue(remote.name)) and found[0] > after}
        chosen = [weeks[name] for name in latest_revisions(weeks)]
        kept = {found[0] for path in self.mirror.files() if (found := issue(path.name)) and found[0] > after}
        if lost := kept - {found[0] for name in weeks if (found := issue(name))}:
            raise AtlasError(
                f"The portal no longer lists the week of {min(lost)}, so nothing was changed. Try later, or delete "
                f"{self.mirror.folder} to accept its list."
            )
        return web, chosen


class UsptoXml(Source):
    """Weekly files alone, with no release beneath them."""

    credit = "United States Patent and Trademark Office, weekly patent grant full text."
    caveats = (
        "Inventors are known by name only: equal names may be different people.",
        "CPC codes are those given at issue, and grants before 2013 have none.",
    )

    def fetch(self) -> None:
        if self.settings.path is None:
            self._portal().fetch(self._eve())

    def news(self) -> str | None:
        return self._portal().news(self._eve()) if self.settings.path is None else None

    def files(self) -> list[Path]:
        return []

    def weeks(self) -> list[Path]:
        if self.settings.path is None:
            place, weeks = "The portal", self._portal().mirror.files()
        else:
            place, weeks = self.settings.path, local_weeks(self.local_path("the folder of weekly XML files"))
        if not weeks:
            raise AtlasError(f"{place} has no weekly grant files (.zip, .xml or .xml.gz) for this project's years.")
        return weeks

    def read(self, part: Part, reject: Reject) -> Iterator[pl.DataFrame]:
        return iter(())

    def first_year(self) -> int:
        """From the portal, last year: each further year is some 8 GB of downloads."""
        if self.settings.path is None:
            return date.today().year - 1
        from patent_atlas.sources.grants import read_grants

        def first(path: Path) -> date:
            found = issue(path.name)
            return found[0] if found else min(read_grants(path, ignore_rejects)["patents"]["date"])

        return min(map(first, self.weeks())).year

    def _portal(self) -> PortalWeeks:
        return PortalWeeks(self.settings, self.downloads)

    def _eve(self) -> date:
        return date(self.project.settings.corpus.first_year - 1, 12, 31)
