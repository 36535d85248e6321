"""Ranking."""

from pydantic import Field

from patent_atlas.settings.section import Section


class RetrievalSettings(Section):
    """Ranking."""

    text_weight: float = Field(1.0, gt=0)
    """The text facet's share of a joined vector, for the methods mean, median, min, max and snn."""
    citation_weight: float = Field(1.0, gt=0)
    """The citation facet's share."""
    inventor_weight: float = Field(0.2, gt=0)
    """The inventor facet's share."""
    seed_sample: int = Field(250, ge=1, le=50_000)
    """How many seeds are drawn from the patents that a term, CPC code, assignee or inventor chooses."""

    def weights(self, facets: list[str]) -> dict[str, float]:
        return {facet: getattr(self, f"{facet}_weight") for facet in facets}
