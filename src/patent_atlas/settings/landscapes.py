"""Landscapes."""

from pydantic import Field

from patent_atlas.settings.section import Section


class LandscapeSettings(Section):
    """Landscapes."""

    min_confidence: float = Field(0.15, gt=0, lt=1)
    """auto: the list ends at this confidence, or at half its first confidence if that is lower."""
    max_results: int = Field(20_000, ge=1, le=200_000)
    """auto: the most results a landscape holds."""
    snn_spread: float = Field(8.0, ge=0)
    """snn: a cluster is searched out to its mean distance plus this many standard deviations."""
    snn_results_per_seed: int = Field(20, ge=1, le=1000)
    """snn: the most results for each member of a cluster."""
