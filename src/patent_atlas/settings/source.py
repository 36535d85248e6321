"""Where the patents come from."""

from typing import Literal

from pydantic import Field

from patent_atlas.settings.section import Section

Role = Literal[
    "id",
    "title",
    "text",
    "date",
    "type",
    "kind",
    "inventors",
    "assignees",
    "cpc",
    "citations",
    "top_terms",
    "embedding",
]


class SourceSettings(Section):
    """Where the patents come from."""

    kind: Literal["patentsview", "table", "sample", "synthetic"] = "patentsview"
    """The kind of source."""
    path: str | None = None
    """The source's file or folder. A relative path starts at the project folder."""
    columns: dict[Role, str] = {}
    """table: the columns whose names are not recognised, such as {text = "Advert", date = "Seen on"}. The roles are
    id, title, text, date, type, kind, inventors, assignees, cpc, citations, top_terms and embedding."""
    date_format: str | None = None
    """table: how dates are written, such as "%d/%m/%Y". It is needed only where they could be read in two ways."""
    sheet: str | None = None
    """table: the workbook's sheet. By default it is the one with the most known column names."""
    cpc: list[str] = []
    """sample: keep only patents with a CPC code that starts with one of these."""
    size: int = Field(5000, ge=1)
    """synthetic: how many patents to invent."""
    span: int = Field(15, ge=1, le=100)
    """synthetic: how many years they cover, up to 2024."""
    seed: int = Field(0, ge=0)
    """synthetic: the random seed."""
