"""The public API. Each method is the library function that the command of the same name calls."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import polars as pl

from patent_atlas.dates import DateLike
from patent_atlas.project import Project


class Atlas(Project):
    """A Patent Atlas project. Get one from `Atlas.open(folder)` or `Atlas.init(folder, source=...)`."""

    @classmethod
    def init(
        cls,
        folder: str | Path,
        source: str,
        path: Any = None,
        settings: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> Self:
        """Make a project that reads `source`. `settings` holds tables of atlas.toml, such as `{"text": {...}}`."""
        from patent_atlas.creation import create_project
        from patent_atlas.pipelines.home import prepare_home

        atlas = cls.open(create_project(folder, source, path, settings))
        prepare_home(atlas.root)
        return atlas

    def build(
        self,
        years: str | int | Iterable[int] | None = None,
        *,
        start: DateLike | None = None,
        end: DateLike | None = None,
        only: str | Iterable[str] | None = None,
        retrain: bool = False,
    ) -> pl.DataFrame:
        """Run the Dagster job over the years named, or touched by `start` to `end`; by default, all of them."""
        from patent_atlas.pipelines.launch import build
        from patent_atlas.pipelines.ranges import year_range

        project = Project.open(self.root)
        self.settings = project.settings
        return build(project, year_range(project, years, start, end), only, retrain)

    def status(self) -> pl.DataFrame:
        """What is built, stale, damaged or missing."""
        from patent_atlas.status import status

        return status(self)

    def ui(self, port: int = 3000) -> None:
        """Run the Dagster UI and its daemon on loopback until interrupted."""
        from patent_atlas.pipelines.home import run_ui

        run_ui(self.root, port)
