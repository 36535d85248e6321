"""Which class reads each kind of source."""

from patent_atlas.errors import AtlasError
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
    # An emptied atlas.toml must not start a download that replaces the corpus.
    if "kind" not in project.settings.source.model_fields_set:
        raise AtlasError(f"atlas.toml names no source. Under [source], set kind to one of: {', '.join(SOURCES)}.")
    return SOURCES[project.settings.source.kind](project)
