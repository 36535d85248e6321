"""The resource every asset uses: the project, locked for one build."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
from pydantic import Field

from patent_atlas.catalog import EDGES, STAGES
from patent_atlas.project import Project
from patent_atlas.resources.executor import open_executor
from patent_atlas.sources.ingest import RECORDS
from patent_atlas.store.builder import Builder


@contextmanager
def open_build(project: Project, *, retrain: bool, wait: bool) -> Iterator[Builder]:
    """Hold the build lock, and afterwards delete the outputs that nothing needs any longer."""
    with project.store.building(wait=wait):
        try:
            with open_executor(project) as executor:
                yield Builder(project, STAGES, retrain=retrain, executor=executor)
        finally:
            project.store.sweep([*EDGES, *RECORDS])


class ProjectResource(dg.ConfigurableResource[Builder]):
    """A project's settings and store. A run waits here until any other build of the project has ended."""

    folder: str = Field(description="The folder that holds atlas.toml.")
    retrain: bool = Field(False, description="Train the graph models afresh.")

    def create_resource(self, context: dg.InitResourceContext) -> Iterator[Builder]:  # type: ignore[override]
        with open_build(Project.open(self.folder), retrain=self.retrain, wait=True) as builder:
            yield builder
