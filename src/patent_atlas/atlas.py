"""The public API. Each method is the library function that the command of the same name calls."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import polars as pl

from patent_atlas import export as exports
from patent_atlas import trends
from patent_atlas.dates import DateLike
from patent_atlas.demo import Tour, run_demo
from patent_atlas.errors import AtlasError
from patent_atlas.landscapes import queries as landscapes
from patent_atlas.project import Project
from patent_atlas.report import queries as reports
from patent_atlas.retrieval import queries as retrieval

EVALUATIONS = ("retrieval", "classification", "links", "forecasts")


class Atlas(Project):
    """A Patent Atlas project. Get one from `Atlas.open(folder)` or `Atlas.init(folder, source=...)`."""

    similar = retrieval.similar
    collaborators = retrieval.collaborators
    landscape = landscapes.landscape
    concepts = landscapes.concepts
    terms = trends.terms
    term_patents = trends.term_patents
    term_assignees = trends.term_assignees
    forecast = trends.forecast
    export = exports.export
    report = reports.report

    @classmethod
    def demo(cls, folder: str | Path = "demo", *, synthetic: bool = False, full: bool = False) -> Tour:
        """Make and build a project of real or invented patents, with one landscape and its report."""
        return run_demo(cls, Path(folder), synthetic=synthetic, full=full)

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

    def evaluate(self, what: str, *arguments: Any, **options: Any) -> pl.DataFrame:
        """Measure `retrieval`, `classification`, `links` or `forecasts` on this corpus."""
        if what not in EVALUATIONS:
            raise AtlasError(f"There is no evaluation named {what!r}. Choose {', '.join(EVALUATIONS)}.")
        measure = getattr(import_module(f"patent_atlas.evaluation.{what}"), f"evaluate_{what}")
        return pl.DataFrame(measure(self, *arguments, **options))

    def serve(self, port: int = 8000) -> None:
        """Run the explorer on loopback until interrupted."""
        from patent_atlas.web.app import serve

        serve(self, port)

    def ui(self, port: int = 3000) -> None:
        """Run the Dagster UI and its daemon on loopback until interrupted."""
        from patent_atlas.pipelines.home import run_ui

        run_ui(self.root, port)
