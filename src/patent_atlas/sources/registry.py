"""Which class reads each kind of source."""

from patent_atlas.project import Project
from patent_atlas.sources.bigquery import BigQuery
from patent_atlas.sources.patentsview import PatentsView
from patent_atlas.sources.sample import Sample
from patent_atlas.sources.source import Source
from patent_atlas.sources.synthetic import Synthetic
from patent_atlas.sources.table import TableFile
from patent_atlas.sources.uspto_xml import UsptoXml

SOURCES: dict[str, type[Source]] = {
    "patentsview": PatentsView,
    "uspto-xml": UsptoXml,
    "bigquery": BigQuery,
    "table": TableFile,
    "sample": Sample,
    "synthetic": Synthetic,
}


def open_source(project: Project) -> Source:
    """The project's source."""
    return SOURCES[project.settings.source.kind](project)
