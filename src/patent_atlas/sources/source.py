"""What ingest asks of a source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import polars as pl

from patent_atlas.corpus.names import folded
from patent_atlas.errors import AtlasError
from patent_atlas.progress import log
from patent_atlas.project import Project
from patent_atlas.sources.numbers import stored_ids

KEY_VARIABLE = "USPTO_API_KEY"

Part = Literal["patents", "abstracts", "citations", "inventors", "assignees", "classifications", "cpc_titles"]
"""What a source may yield. Five parts are the stored tables, less `row`; absent columns become null.

`patents` may have a boolean `withdrawn`. `abstracts` (patent_id, abstract) serves sources that keep them apart.
`cpc_titles` has `cpc` and `title`.
"""

Reject = Callable[[str, str, Sequence[str]], None]
"""Records rows that cannot be used: where they came from, why, and the text of each."""


class UnreachableError(AtlasError):
    """A service cannot be reached just now."""


class Source(ABC):
    """One kind of outside data. Making one is cheap and touches no network."""

    credit: str = ""
    """Who made the data, and its licence, for reports."""
    caveats: tuple[str, ...] = ()
    """What the data lacks, for reports and the demo."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.settings = project.settings.source
        self.downloads = project.root / "downloads"

    def options(self) -> dict[str, Any]:
        """The settings that change what is read from the same files."""
        return {}

    def local_path(self, what: str) -> Path:
        """`source.path`, which must be set and exist."""
        if self.settings.path is None:
            raise AtlasError(f"Name {what} with --path, or as source.path in atlas.toml.")
        path = self.project.resolve(self.settings.path)
        if not path.exists():
            raise AtlasError(f"{path} does not exist. Set source.path in atlas.toml to {what}.")
        return path

    def fetch(self) -> None:  # noqa: B027
        """Download or generate whatever `files` needs. Local sources have nothing to do."""

    def news(self) -> str | None:
        """Ask the publisher for a release that `fetch` would download, and name it. The sensor calls this."""
        return None

    def weeks(self) -> list[Path]:
        """The weekly XML files on disk that are laid over the release, oldest first."""
        return []

    @abstractmethod
    def files(self) -> list[Path]:
        """The files of the release now on disk. Their content identifies the release."""

    @abstractmethod
    def read(self, part: Part, reject: Reject) -> Iterator[pl.DataFrame]:
        """Stream one part in batches, with ids in their stored spelling. A part the source lacks yields nothing."""

    def first_year(self) -> int | None:
        """The year of the earliest document, for `init`."""
        earliest = [rows.select(pl.col("date").min().dt.year()).item() for rows in self.read("patents", ignore_rejects)]
        return min((year for year in earliest if year is not None), default=None)


def ignore_rejects(origin: str, reason: str, rows: Sequence[str]) -> None:
    """Ingest reports the same rows later."""


@contextmanager
def unless_offline(have_copy: bool) -> Iterator[None]:
    """Let a build go on with the copy on disk, if there is one, when its publisher cannot be reached."""
    try:
        yield
    except UnreachableError as error:
        if not have_copy:
            raise
        log.warning(f"{error} Going on with the data already downloaded.")


def as_lines(rows: pl.DataFrame) -> list[str]:
    """Rows as JSON text, the form in which rejected ones are kept."""
    return rows.write_ndjson().split("\n")[:-1]


def listed(rows: pl.DataFrame, column: str, name: str) -> pl.DataFrame:
    """One row for each element of a list column, as patent_id, sequence and `name`."""
    rows = rows.filter(pl.col(column).list.len() > 0)
    sequence = pl.int_ranges(pl.col(column).list.len(), dtype=pl.Int32)
    return rows.select("patent_id", pl.col(column).alias(name), sequence=sequence).explode(name, "sequence")


def from_lists(rows: pl.DataFrame, part: Part) -> Iterator[pl.DataFrame]:
    """One part of rows that have a list each of inventors, assignees, cpc and citations, where they have it."""
    if part == "inventors" and part in rows:
        yield listed(rows, part, "name").with_columns(inventor_id=folded(pl.col("name")))
    elif part == "assignees" and part in rows:
        yield listed(rows, part, "name")
    elif part == "classifications" and "cpc" in rows:
        yield listed(rows, "cpc", "cpc")
    elif part == "citations" and part in rows:
        cited = listed(rows, part, "cited_id")
        yield cited.with_columns(stored_ids(cited["cited_id"]))
