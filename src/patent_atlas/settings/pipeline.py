"""What the corpus spans, and how builds run."""

from pydantic import Field

from patent_atlas.settings.section import Section


class CorpusSettings(Section):
    """What the corpus spans."""

    first_year: int = Field(1976, ge=1700, le=2200)
    """The first yearly partition. Earlier documents are counted and left out; undated ones are kept in this year."""
    types: list[str] = ["utility"]
    """The patent types that ranking and terms use where the type is known; [] means all. Every type is ingested."""


class BuildSettings(Section):
    """How builds run."""

    chunk_rows: int = Field(200_000, ge=100)
    """How many patents a stage handles at a time. Lower it to use less memory."""
