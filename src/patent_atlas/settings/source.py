"""Where the patents come from."""

from typing import Literal

from pydantic import Field

from patent_atlas.settings.section import Section


class SourceSettings(Section):
    """Where the patents come from."""

    kind: Literal["patentsview", "sample", "synthetic"] = "patentsview"
    """The kind of source."""
    path: str | None = None
    """The source's file or folder. A relative path starts at the project folder."""
    cpc: list[str] = []
    """sample: keep only patents with a CPC code that starts with one of these."""
    size: int = Field(5000, ge=1)
    """synthetic: how many patents to invent."""
    span: int = Field(15, ge=1, le=100)
    """synthetic: how many years they cover, up to 2024."""
    seed: int = Field(0, ge=0)
    """synthetic: the random seed."""
