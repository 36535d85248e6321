"""Which class reads each kind of source."""

from patent_atlas.project import Project
from patent_atlas.sources.patentsview import PatentsView
from patent_atlas.sources.sample import Sample
from patent_atlas.sources.source import Source
from patent_atlas.sources.synthetic import Synthetic
from patent_atlas.sources.table import TableFile

SOURCES: dict[str, type[Source]] = {
    "patentsview": PatentsView,
    "sample": Sample,
    "synthetic": Synthetic,
    "table": TableFile,
}


def open_source(project: Project) -> Source:
    """The project's source."""
    return SOURCES[project.settings.source.kind](project)
