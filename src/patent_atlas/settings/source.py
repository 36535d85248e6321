"""Where the patents come from."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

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


def _kind(value: Any) -> Any:
    return re.sub(r"[ _]", "-", value.strip().lower()) if isinstance(value, str) else value


def _cpc_prefixes(value: Any) -> Any:
    codes = value.split(",") if isinstance(value, str) else value
    return [str(code).replace(" ", "").upper() for code in codes] if isinstance(codes, list | tuple) else codes


def _address(url: str) -> str:
    parts = urlsplit(url.strip())
    local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost", "::1")
    if not (local or (parts.scheme == "https" and parts.hostname)):
        raise ValueError("it must start with https://, unless it is on this machine")
    return url.strip()


Address = Annotated[str, AfterValidator(_address)]
CpcPrefixes = Annotated[list[Annotated[str, Field(pattern=r"^[A-HY][0-9A-Z/]*$")]], BeforeValidator(_cpc_prefixes)]


class SourceSettings(Section):
    """Where the patents come from."""

    kind: Annotated[
        Literal["patentsview", "uspto-xml", "bigquery", "table", "sample", "synthetic"], BeforeValidator(_kind)
    ] = "patentsview"
    """The kind of source: patentsview, uspto-xml, bigquery, table, sample or synthetic."""
    path: str | None = Field(None, min_length=1)
    """The source's file or folder. A relative path starts at the project folder. Without one, patentsview and
    uspto-xml download their files."""
    top_up: str | None = Field(None, min_length=1)
    """patentsview: add the grants that the release lacks, from a folder of weekly XML files or from "portal"."""
    columns: dict[Role, str] = {}
    """table: the columns whose names are not recognised, such as {text = "Advert", date = "Seen on"}. The roles are
    id, title, text, date, type, kind, inventors, assignees, cpc, citations, top_terms and embedding."""
    date_format: str | None = None
    """table: how dates are written, such as "%d/%m/%Y". It is needed only where they could be read in two ways."""
    sheet: str | None = None
    """table: the workbook's sheet. By default it is the one with the most known column names."""
    cpc: CpcPrefixes = []
    """bigquery, sample: keep only patents with a CPC code that starts with one of these."""
    billing_project: str | None = None
    """bigquery: the Google Cloud project that pays for the query."""
    max_gb: float = Field(500, ge=0.01)
    """bigquery: the most that one query may scan, in GB. 500 GB cost about $3."""
    research: bool = True
    """bigquery: also fetch Google's top terms and embedding_v1, which scans about 110 GB more."""
    applications: bool = False
    """bigquery: fetch published applications as well as grants."""
    bigquery_url: Address | None = None
    """bigquery: the address of an emulator. No credentials are sent to it."""
    portal_url: Address = "https://api.uspto.gov"
    """The USPTO Open Data Portal. The key in USPTO_API_KEY is sent to this host and no other."""
    zenodo_url: Address = "https://zenodo.org"
    """patentsview: where the release comes from when there is no key."""
    zenodo_record: int = Field(15058362, ge=1)
    """patentsview: the Zenodo record. The default has the grants up to 2024."""
    pause_seconds: float = Field(15, ge=0, le=3600)
    """The time between two downloads from the portal. Waits before a retry are in proportion to it."""
    size: int = Field(5000, ge=1)
    """synthetic: how many patents to invent."""
    span: int = Field(15, ge=1, le=100)
    """synthetic: how many years they cover, up to 2024."""
    seed: int = Field(0, ge=0)
    """synthetic: the random seed."""
